/*
 * FAILOVER: the leader stops taking writes, waits until a follower has all of its log, steps down,
 * and only then lets that follower take over. So there may be no leader for a moment, but never
 * two.
 */
#pragma once

#include "engine/command/command.h"
#include "net/io/address.h"
#include "shm/base/failure.h"

struct server;

struct switchover {
    enum { SWITCHOVER_NONE, SWITCHOVER_DRAINING, SWITCHOVER_HANDING } stage;
    uint64_t successor;
    struct address address; /* the successor's */
    int64_t until_ms;
    uint64_t session_id; /* that asked */
    hotshelf_status status;
    struct refusal refusal;
};

extern const struct command switchover_failover;

int switchover_advance(struct server *server, struct failure *failure);

/* The node that is to take over now, or zero. */
uint64_t switchover_successor(const struct server *server);
