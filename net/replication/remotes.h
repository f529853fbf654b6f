/*
 * The remote followers that this node feeds. They are kept apart from struct followers, so that
 * nothing which commits, counts or chooses a follower can see them.
 */
#pragma once

#include "net/protocol/replication_protocol.h"
#include "net/replication/relay_messages.h"

struct remote {
    uint64_t node, sender;
    struct address address;
    uint64_t synced; /* zero while it loads a checkpoint */
    int64_t heard_ms;
};

struct remotes {
    struct remote each[REPL_REMOTES_MAX];
    size_t count;
};

void remotes_take_report(struct remotes *remotes, const struct relay_report *report);

/* Its `state` in INFO. */
const char *remote_state(const struct remote *remote, int64_t now_ms);
