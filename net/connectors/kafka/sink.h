/* The server's side of `kafka in`: sends backlogs as pipelined requests, and acts on the replies.
 */
#pragma once

#include "net/connectors/kafka/backlog.h"
#include "net/connectors/kafka/connector.h"

struct sink {
    struct connector *connector;
    GPtrArray *backlogs; /* of the partitions that are assigned to this process */
    struct backlog_totals totals;
    GQueue requests; /* in flight, oldest first */
    hotshelf_value *values;
    GArray *scratch;  /* of values too, for pending_route() */
    bool is_in_doubt; /* a request has failed, so the server's offsets have to be read */
};

void sink_open(struct sink *sink, struct connector *connector);
void sink_close(struct sink *sink);

/* Whether some backlog has anything that is not confirmed, and is not waiting for a retry or a
 * letter. */
bool sink_has_work(const struct sink *sink);

/* Sends what may be sent now. Returns how many requests that made. */
size_t sink_send(struct sink *sink);

/* Waits until no more than so many are in flight or, after a failure, none. */
void sink_receive(struct sink *sink, size_t in_flight);
