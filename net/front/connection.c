#include "net/front/connection.h"

#include "net/io/time.h"
#include "net/tls/tls_transport.h"

#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#define BUFFER_KEPT_MAX (32 * KIB)
#define HOLDS_TOLD_AFTER_MS 20 /* so a client that keeps up costs the writer nothing */

void connection_tell(struct connection *connection, enum message_type type, int64_t number,
                     struct bytes text)
{
    outbox_add(&connection->front->outbox, &(struct message){type, connection->link, number, text});
}

void connection_break(struct connection *connection, int error)
{
    if (connection->state == CONNECTION_BROKEN)
        return;
    connection->state = CONNECTION_BROKEN;
    connection->permit_state = PERMIT_NONE;
    connection->in_used = connection->in.size;
    connection_tell(connection, MESSAGE_ENDED, error, BYTES(""));
    connection_mark_dirty(connection);
}

/* Input */

static void forward_bytes(struct connection *connection, struct bytes bytes)
{
    int64_t passed_on = connection->output_given - (int64_t)connection_unsent_bytes(connection);
    connection->forwarded += (int64_t)bytes.size;
    if (!outbox_try_add(&connection->front->outbox,
                        &(struct message){MESSAGE_INPUT, connection->link, passed_on, bytes}))
        connection_break(connection, -ENOMEM);
}

void connection_forward(struct connection *connection)
{
    struct bytes rest = buffer_from(&connection->in, connection->in_used);
    connection->permit_state = PERMIT_NONE;
    connection->in_used = connection->in.size;
    queue_remove(&connection->front->backlogged, &connection->in_backlogged);
    connection_mark_dirty(connection);
    if (rest.size > 0)
        forward_bytes(connection, rest);
}

static void on_received(void *owner, struct bytes bytes)
{
    struct connection *connection = owner;
    if (connection->state != CONNECTION_OPEN)
        return;
    connection_mark_dirty(connection);
    connection->front->served_ms = connection->front->now_ms;
    if (connection->permit_state == PERMIT_NONE && !connection->in_handshakes.queued &&
        connection->in_used == connection->in.size) {
        forward_bytes(connection, bytes);
        return;
    }
    connection->received_ns = time_ns(CLOCK_MONOTONIC);
    buffer_append(&connection->in, bytes.data, bytes.size);
    queue_add(&connection->front->ready, &connection->in_ready);
    if (connection->in.failed)
        connection_break(connection, -ENOMEM);
}

static void on_sent(void *owner)
{
    connection_mark_dirty(owner);
}

static void on_ended(void *owner, int error)
{
    struct connection *connection = owner;
    if (error || connection->state == CONNECTION_REFUSED) {
        connection_break(connection, error ? error : -ECONNRESET);
    } else if (connection->state == CONNECTION_OPEN) {
        connection->state = CONNECTION_AT_EOF;
        queue_add(&connection->front->ready, &connection->in_ready);
    }
}

static void manage_input(struct connection *connection)
{
    struct buffer *in = &connection->in;
    if (connection->in_used > in->size / 2) {
        buffer_drop(in, connection->in_used);
        connection->in_used = 0;
    }
    if (in->size == 0 && in->capacity > BUFFER_KEPT_MAX)
        buffer_free(in);
    if (connection->state == CONNECTION_AT_EOF && in->size == 0) {
        connection->state = CONNECTION_ENDED;
        connection_tell(connection, MESSAGE_ENDED, 0, BYTES(""));
    }
    int64_t room =
        connection->credit - connection->forwarded - (int64_t)(in->size - connection->in_used);
    transport_set_flow(connection->transport, room > (int64_t)TRANSPORT_READ_ONCE_SIZE ||
                                                      connection->state == CONNECTION_REFUSED
                                                  ? TRANSPORT_FLOWING
                                              : room > 0 ? TRANSPORT_READ_ONCE
                                                         : TRANSPORT_PAUSED);
}

/* Output */

static size_t send_bytes(struct connection *connection, struct bytes bytes)
{
    int64_t sent = transport_send(connection->transport, bytes);
    if (sent < 0)
        connection_break(connection, (int)sent);
    return (size_t)MAX(sent, 0);
}

static void take_output(struct connection *connection, struct bytes bytes)
{
    connection->output_given += (int64_t)bytes.size;
    connection->front->served_ms = connection->front->now_ms;
    size_t sent = connection_unsent_bytes(connection) == 0 ? send_bytes(connection, bytes) : 0;
    buffer_append(&connection->out, bytes.data + sent, bytes.size - sent);
    if (connection->out.failed)
        connection_break(connection, -ENOMEM);
}

static void send_output(struct connection *connection)
{
    struct buffer *out = &connection->out;
    for (size_t sent = 1; sent > 0 && connection_unsent_bytes(connection) > 0;)
        connection->out_sent += sent =
            send_bytes(connection, buffer_from(out, connection->out_sent));
    if (connection->out_sent > out->size / 2) {
        connection->out_usual = out->size;
        buffer_drop(out, connection->out_sent);
        connection->out_sent = 0;
    }
    if (out->size == 0 && out->capacity > BUFFER_KEPT_MAX)
        buffer_free(out);
    if (connection->owes_drained && out->size == 0 && !transport_sending(connection->transport)) {
        connection->owes_drained = false;
        connection_tell(connection, MESSAGE_DRAINED, 0, BYTES(""));
    }
}

static void time_reads(struct connection *connection)
{
    struct read_counts *counts = &connection->front->counts;
    int64_t duration_ns = time_ns(CLOCK_MONOTONIC) - connection->received_ns;
    count_up(&counts->latencies[histogram_bucket(duration_ns)], connection->untimed);
    count_up(&counts->latency_sum_us, histogram_sum_us(duration_ns, connection->untimed));
    atomic_store_explicit(&connection->last_read_ns, connection->received_ns, memory_order_relaxed);
    connection->untimed = 0;
}

static void tell_holds(struct connection *connection)
{
    queue_remove(&connection->front->holding, &connection->in_holding);
    connection->holds_told = connection->out.size;
    connection_tell(connection, MESSAGE_HOLDS, (int64_t)connection->out.size, BYTES(""));
}

/* The writer counts all clients' memory against one limit. */
static void track_holds(struct connection *connection)
{
    struct front *front = connection->front;
    if (connection->out.size == connection->holds_told) {
        queue_remove(&front->holding, &connection->in_holding);
    } else if (connection->out.size == 0) {
        tell_holds(connection);
    } else if (!connection->in_holding.queued) {
        connection->holding_ms = front->now_ms;
        queue_add(&front->holding, &connection->in_holding);
    }
}

int64_t connections_due_ms(const struct front *front)
{
    const struct queue_link *oldest = TAILQ_FIRST(&front->holding);
    return oldest ? OWNER_OF(oldest, const struct connection, in_holding)->holding_ms +
                        HOLDS_TOLD_AFTER_MS
                  : UNSET;
}

static void flush(struct connection *connection)
{
    struct front *front = connection->front;
    if (connection->untimed > 0)
        time_reads(connection);
    if (connection->state == CONNECTION_BROKEN) {
        if (connection->transport)
            transport_set_flow(connection->transport, TRANSPORT_PAUSED);
        return;
    }
    send_output(connection);
    track_holds(connection);
    manage_input(connection);
    if (connection->in_backlogged.queued &&
        connection_unsent_bytes(connection) < CONNECTION_OUTPUT_FULL) {
        queue_remove(&front->backlogged, &connection->in_backlogged);
        queue_add(&front->ready, &connection->in_ready);
    }
}

void connections_flush(struct front *front)
{
    for (struct queue_link *link; (link = TAILQ_FIRST(&front->dirty));) {
        queue_remove(&front->dirty, link);
        flush(CONNECTION_OF(link, in_dirty));
    }
    while (connections_due_ms(front) <= front->now_ms)
        tell_holds(CONNECTION_OF(TAILQ_FIRST(&front->holding), in_holding));
}

/* The writer's messages */

bool connection_open(struct front *front, struct connection *connection,
                     void (*has_step)(void *connection))
{
    static const struct transport_events events = {on_received, on_sent, on_ended};
    connection->front = front;
    connection->opened_ms = front->now_ms;
    queue_add(&front->connections, &connection->in_connections);
    if (!connection->tls_context)
        connection->transport = transport_open(front->loop, connection->fd, &events, connection);
    else if ((connection->tls = tls_new_server(connection->tls_context, -1)))
        connection->transport = tls_transport_open(front->loop, connection->fd, connection->tls,
                                                   &events, has_step, connection);
    SSL_CTX_free(connection->tls_context);
    if (connection->transport)
        return true;
    tls_free(connection->tls);
    connection_break(connection, -ENOMEM);
    return false;
}

static void take_permit(struct connection *connection, const struct message *message)
{
    if (message->number != connection->forwarded) {
        if (connection->permit_state == PERMIT_NONE)
            connection_tell(connection, MESSAGE_ASK, 0, BYTES(""));
        connection->permit_state = PERMIT_ASKED;
        return;
    }
    struct read_permit *permit = &connection->permit;
    memcpy(permit, message->payload.data, message->payload.size);
    connection->tenant = (struct tenant){{permit->tenant, permit->tenant_size}, permit->rights};
    connection->permit_state = PERMIT_HELD;
    if (connection->in_used < connection->in.size)
        queue_add(&connection->front->ready, &connection->in_ready);
}

void connection_obey(struct connection *connection, const struct message *message)
{
    if (connection->state == CONNECTION_BROKEN)
        return;
    connection_mark_dirty(connection);
    if (message->type == MESSAGE_OUTPUT) {
        take_output(connection, message->payload);
    } else if (message->type == MESSAGE_CREDIT) {
        connection->credit = message->number;
    } else if (message->type == MESSAGE_PERMIT) {
        take_permit(connection, message);
    } else if (message->type == MESSAGE_NO_PERMIT) {
        connection_forward(connection);
    } else if (message->type == MESSAGE_DRAIN) {
        connection_forward(connection);
        connection->owes_drained = true;
    } else {
        INVARIANT(message->type == MESSAGE_FINISH);
        transport_finish(connection->transport);
    }
}

void connection_close(struct connection *connection)
{
    struct front *front = connection->front;
    queue_remove(&front->connections, &connection->in_connections);
    queue_remove(&front->ready, &connection->in_ready);
    queue_remove(&front->dirty, &connection->in_dirty);
    queue_remove(&front->backlogged, &connection->in_backlogged);
    queue_remove(&front->holding, &connection->in_holding);
    if (connection->transport)
        transport_close(connection->transport);
    else
        close(connection->fd);
    buffer_free(&connection->in);
    buffer_free(&connection->out);
    connection_tell(connection, MESSAGE_CLOSED, 0, BYTES(""));
}

static void freeze(struct connection *connection)
{
    if (connection->tls || connection->state == CONNECTION_BROKEN) {
        connection_break(connection, -ECONNABORTED); /* its keys cannot be handed over */
        return;
    }
    connection_forward(connection);
    struct buffer unsent = {0};
    const struct bytes parts[] = {transport_unsent(connection->transport),
                                  buffer_from(&connection->out, connection->out_sent)};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_append(&unsent, parts[i].data, parts[i].size);
    buffer_free(&connection->out);
    connection->out = unsent;
    connection->out_sent = 0;
    if (unsent.failed)
        connection_break(connection, -ENOMEM);
}

void connections_freeze(struct front *front)
{
    struct queue_link *link;
    TAILQ_FOREACH (link, &front->connections, entry)
        freeze(CONNECTION_OF(link, in_connections));
}
