/* The stream from a leader, once terms are agreed: batches go to the log, and acks go back. */
#pragma once

#include "net/io/loop.h"
#include "net/replication/replication_protocol.h"
#include "shm/base/buffer.h"

struct server;

struct wal_receiver {
    struct transport *transport;
    struct buffer in;
    size_t in_used;
    int error;
    bool has_news; /* bytes have come since the last turn */
    int64_t heard_ms, acked_ms;
    uint64_t acked;
    struct wire_note oldest, newest; /* of those whose batches have not all been applied */
    bool is_handed_over;
};

/* Takes over the socket, unless it fails. */
bool wal_receiver_open(struct wal_receiver *receiver, struct server *server, int fd);
void wal_receiver_close(struct wal_receiver *receiver);

/* Each turn. After an error it is to be closed. */
int wal_receiver_advance(struct wal_receiver *receiver, struct server *server);
