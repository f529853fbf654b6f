/* The stream from a leader, once terms are agreed: batches go to the log, and acks go back. */
#pragma once

#include "net/io/loop.h"
#include "net/replication/replication_protocol.h"
#include "shm/base/buffer.h"

struct server;

struct inflow {
    struct stream *stream;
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
bool inflow_open(struct inflow *inflow, struct server *server, int fd);
void inflow_close(struct inflow *inflow);

/* Each turn. After an error it is to be closed. */
int inflow_advance(struct inflow *inflow, struct server *server);
