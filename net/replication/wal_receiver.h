/* A follower's side of the stream, after the handshake: batches go to the log, and acks go back. */
#pragma once

#include "net/io/loop.h"
#include "net/protocol/replication_protocol.h"
#include "net/replication/staleness.h"
#include "net/tls/channel.h"

struct engine;

struct wal_receiver {
    struct transport *transport;
    struct buffer in;
    size_t in_used;
    int error;
    bool has_received; /* since the last turn */
    int64_t heard_ms, acked_ms;
    uint64_t acked;
    struct repl_keepalive oldest, newest; /* of those whose batches have not all been applied */
    bool is_handed_over;                  /* the leader has told this node to take over */
};

/* Takes over the socket, unless it fails. */
bool wal_receiver_open(struct wal_receiver *receiver, struct loop *loop,
                       const struct channel *channel);
void wal_receiver_close(struct wal_receiver *receiver);

/* Each turn. After an error it is to be closed. */
int wal_receiver_advance(struct wal_receiver *receiver, struct engine *engine,
                         struct staleness *staleness, int64_t now_ms);
