/* A follower's connection to its leader: it comes to terms, takes batches, and acks them. */
#pragma once

#include "net/replication/handshake.h"
#include "net/replication/wal_receiver.h"

struct upstream {
    struct address leader; /* as it is dialled; none if its port is zero */
    uint16_t client_port;  /* the leader's, once that is known */
    enum { UPSTREAM_RESTING, UPSTREAM_SHAKING, UPSTREAM_ACCEPTED, UPSTREAM_FLOWING } stage;
    int64_t rest_until_ms;
    bool wants_checkpoint;
    struct failure problem; /* the last that a notice has named; empty while all is well */
    struct handshake handshake;
    struct wal_receiver receiver;
};

/* With null, it follows nobody. */
void upstream_point(struct server *server, const struct address *leader);

/* Each turn, while no reload is under way. An error is final. */
int upstream_advance(struct server *server, struct failure *failure);

/* Drops any connection, to try again later. */
void upstream_drop(struct server *server);

void upstream_close(struct server *server);
