/* A connected socket: one multishot receive, and one send at a time. */
#include "net/io/uring.h"
#include "shm/base/buffer.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

struct uring_transport {
    struct transport base;
    struct uring *uring;
    const struct transport_events *events; /* null once closed */
    void *owner;
    struct uring_operation receive, send;
    struct buffer outgoing; /* stays put while the kernel reads it */
    size_t sent;
    enum transport_flow flow;
    bool ended;
    LIST_ENTRY(uring_transport) link;
};

/* close() cancels nothing, so the transport lives until its last completion. */
static void free_if_finished(struct uring_transport *transport)
{
    if (transport->receive.running || transport->send.running)
        return;
    LIST_REMOVE(transport, link);
    close(transport->base.fd);
    buffer_free(&transport->outgoing);
    free(transport);
}

static void start_receiving(struct uring_transport *transport)
{
    if (transport->receive.running || transport->flow == TRANSPORT_PAUSED || transport->ended ||
        transport->uring->is_frozen)
        return;
    struct io_uring_sqe *entry = uring_entry(transport->uring);
    if (transport->flow == TRANSPORT_READ_ONCE)
        io_uring_prep_recv(entry, transport->base.fd, NULL, TRANSPORT_READ_ONCE_SIZE, 0);
    else
        io_uring_prep_recv_multishot(entry, transport->base.fd, NULL, 0, 0);
    entry->flags |= IOSQE_BUFFER_SELECT;
    entry->buf_group = URING_BUFFER_GROUP;
    uring_start(transport->uring, entry, &transport->receive);
}

static void on_receive(struct uring_operation *operation, const struct io_uring_cqe *completion)
{
    struct uring_transport *transport = OWNER_OF(operation, struct uring_transport, receive);
    int result = completion->res;
    if (result > 0 && transport->flow == TRANSPORT_READ_ONCE)
        transport->flow = TRANSPORT_PAUSED;
    if (completion->flags & IORING_CQE_F_BUFFER) {
        uint16_t id = (uint16_t)(completion->flags >> IORING_CQE_BUFFER_SHIFT);
        if (transport->events && result > 0)
            transport->events->received(
                transport->owner,
                (struct bytes){uring_buffer(transport->uring, id), (size_t)result});
        uring_recycle(transport->uring, id);
    }
    if (!transport->events) {
        free_if_finished(transport);
    } else if (result > 0 || result == -ENOBUFS || result == -ECANCELED) {
        start_receiving(transport);
    } else {
        transport->ended = true;
        transport->events->ended(transport->owner, result);
    }
}

static void start_sending(struct uring_transport *transport)
{
    struct bytes rest = buffer_from(&transport->outgoing, transport->sent);
    struct io_uring_sqe *entry = uring_entry(transport->uring);
    io_uring_prep_send(entry, transport->base.fd, rest.data, rest.size, MSG_NOSIGNAL);
    uring_start(transport->uring, entry, &transport->send);
}

static void on_send(struct uring_operation *operation, const struct io_uring_cqe *completion)
{
    struct uring_transport *transport = OWNER_OF(operation, struct uring_transport, send);
    transport->sent += (size_t)MAX(completion->res, 0);
    if (!transport->events)
        free_if_finished(transport);
    else if (transport->uring->is_frozen)
        return; /* whoever sends the rest meets any error again */
    else if (completion->res < 0)
        transport->events->ended(transport->owner, completion->res);
    else if (transport->sent < transport->outgoing.size)
        start_sending(transport);
    else
        transport->events->sent(transport->owner);
}

static void set_flow(struct transport *base, enum transport_flow flow)
{
    struct uring_transport *transport = OWNER_OF(base, struct uring_transport, base);
    if (flow != TRANSPORT_FLOWING && transport->flow == TRANSPORT_FLOWING)
        uring_cancel(transport->uring, &transport->receive);
    transport->flow = flow;
    start_receiving(transport);
}

static int64_t send_bytes(struct transport *base, struct bytes bytes)
{
    struct uring_transport *transport = OWNER_OF(base, struct uring_transport, base);
    transport->outgoing.size = transport->sent = 0;
    buffer_append(&transport->outgoing, bytes.data, MIN(bytes.size, TRANSPORT_SEND_MAX));
    if (transport->outgoing.failed)
        return -ENOMEM;
    start_sending(transport);
    return (int64_t)transport->outgoing.size;
}

static bool is_sending(const struct transport *base)
{
    return OWNER_OF(base, const struct uring_transport, base)->send.running;
}

static struct bytes unsent_bytes(const struct transport *base)
{
    const struct uring_transport *transport = OWNER_OF(base, const struct uring_transport, base);
    return buffer_from(&transport->outgoing, transport->sent);
}

static void close_transport(struct transport *base)
{
    struct uring_transport *transport = OWNER_OF(base, struct uring_transport, base);
    transport->events = NULL;
    uring_cancel(transport->uring, &transport->receive);
    uring_cancel(transport->uring, &transport->send);
    free_if_finished(transport);
}

struct transport *uring_open_transport(struct loop *loop, int fd,
                                       const struct transport_events *events, void *owner)
{
    static const struct transport_methods methods = {set_flow, send_bytes, is_sending,
                                                     close_transport, unsent_bytes};
    struct uring_transport *transport = malloc(sizeof *transport);
    if (!transport)
        return NULL;
    *transport = (struct uring_transport){{&methods, fd}, uring_of(loop), events,
                                          owner,          {on_receive},   {on_send}};
    LIST_INSERT_HEAD(&transport->uring->transports, transport, link);
    return &transport->base;
}

void uring_cancel_transports(struct uring *uring)
{
    struct uring_transport *transport;
    LIST_FOREACH (transport, &uring->transports, link) {
        uring_cancel(uring, &transport->receive);
        uring_cancel(uring, &transport->send);
    }
}
