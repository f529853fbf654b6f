/* A front thread's side of one TCP connection. */
#pragma once

#include "net/front/front_state.h"
#include "net/tls/tls.h"

#define CONNECTION_OUTPUT_FULL                                                                     \
    (64 * KIB) /* no further read is answered while so much is unsent                              \
                */

/* The writer allocates it and fills in the first three fields. It is then the front thread's. */
struct connection {
    struct front_link *link;
    int fd;
    SSL_CTX *tls_context; /* a reference, which opening gives up; or null */

    /* For CLIENT LIST: the last read that was answered here, and when it came. */
    const struct command *_Atomic last_command;
    _Atomic int64_t last_read_ns;

    struct front *front;
    struct queue_link in_connections, in_ready, in_dirty, in_backlogged, in_holding;
    struct transport *transport; /* null if it could not be opened */
    enum {
        CONNECTION_OPEN,
        CONNECTION_AT_EOF,  /* and the writer is to be told, once all input is dealt with */
        CONNECTION_ENDED,   /* it has been told */
        CONNECTION_REFUSED, /* its handshake has failed */
        CONNECTION_BROKEN,
    } state;

    struct buffer in, out;
    size_t in_used, out_sent;
    size_t out_usual;          /* how much `out` had at the last send */
    int64_t forwarded, credit; /* counts of bytes of input: see MESSAGE_CREDIT */
    int64_t output_given;      /* by the writer */
    bool owes_drained;
    int64_t holding_ms; /* since when it is in that queue */
    size_t holds_told;  /* by the last MESSAGE_HOLDS */

    enum { PERMIT_NONE, PERMIT_ASKED, PERMIT_HELD } permit_state;
    struct read_permit permit;
    struct tenant tenant; /* the permit's */
    int64_t received_ns;  /* of its latest input */
    uint32_t untimed;     /* reads that have been answered since the last flush */
    int64_t backlogged_ms;

    struct tls *tls; /* the transport's, or null */
    struct queue_link in_handshakes, in_begun, in_waiting;
    int64_t opened_ms, begun_ms;
};

#define CONNECTION_OF(link, member) OWNER_OF(link, struct connection, member)

static inline void connection_mark_dirty(struct connection *connection)
{
    queue_add(&connection->front->dirty, &connection->in_dirty);
}

static inline size_t connection_unsent_bytes(const struct connection *connection)
{
    return connection->out.size - connection->out_sent;
}

/* With TLS, `has_step` is as for tls_transport_open(). False if it has broken at once. */
bool connection_open(struct front *front, struct connection *connection,
                     void (*has_step)(void *connection));

/* For one of the writer's messages about it, other than to open or close it. */
void connection_obey(struct connection *connection, const struct message *message);

/* The writer may free it at any time after this. */
void connection_close(struct connection *connection);

void connection_tell(struct connection *connection, enum message_type type, int64_t number,
                     struct bytes text);

/* Gives up its permit, and passes all its unanswered input to the writer. */
void connection_forward(struct connection *connection);

void connection_break(struct connection *connection, int error);

/* At the end of each turn, and by the time that the second gives, which may be UNSET. */
void connections_flush(struct front *front);
int64_t connections_due_ms(const struct front *front);

/* After loop_freeze(): forwards all input, and leaves in each one's `out` just what is unsent. */
void connections_freeze(struct front *front);
