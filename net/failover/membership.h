/* The server's side of a cluster: it says how it stands, and leads or follows as etcd has it. */
#pragma once

#include "net/failover/mailbox.h"
#include "net/failover/sentinel.h"
#include "shm/base/buffer.h"
#include "shm/base/failure.h"

struct server;

struct membership {
    struct cluster_wish wish;
    struct cluster_news news;
    bool has_mail;
    int64_t lease_until_ms; /* of its lead, as far as etcd has said */
    uint64_t granted_epoch; /* the last in which it was told to lead */
    struct address leader;  /* the last that was known, for clients */
    struct topology announced;
    uint64_t seen_syncs;
    int64_t syncing_since_ms;
};

void membership_open(struct server *server);
void membership_close(struct server *server);

/* Each turn. An error is final. */
int membership_advance(struct server *server, bool ticks, struct failure *failure);

/* Has etcd name this follower, or none. Until that is known to be done, it may name the old one. */
void membership_list(struct server *server, uint64_t follower);
bool membership_is_listing(const struct server *server);

/* For a leader: whether etcd is there to store a handover. Without etcd, none is needed. */
bool membership_can_resign(const struct server *server);

/* For a leader that will write no more, and whose successor has all of its log. */
void membership_resign(struct server *server, uint64_t successor);

/* The leader, if etcd has lately said that it has its lease, or this node is in touch with it. */
const struct member *membership_live_leader(const struct server *server);

void membership_describe(struct buffer *out, const struct server *server);
