/*
 * A connected socket: one receive a turn, and one send at a time. A send is tried before asking
 * whether there is room, and an interest is dropped only when it brings an unwanted event, so a
 * request and its reply need no epoll_ctl(), even when the transport is paused between them.
 */
#include "net/io/epoller.h"
#include "shm/base/buffer.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum send_state {
    SEND_NONE,
    SEND_UNSENT,     /* in the loop's `unsent` list */
    SEND_BLOCKED,    /* waits for room */
    SEND_UNREPORTED, /* in the loop's `unreported` list */
};

struct epoller_transport {
    struct transport base;
    struct epoller_source source;
    const struct transport_events *events;
    void *owner;
    enum transport_flow flow;
    bool ended;
    enum send_state send_state;
    TAILQ_ENTRY(epoller_transport) link;
    struct buffer outgoing;
    size_t sent;
    int send_error;
};

static struct epoller_transports *list_of(struct epoller_transport *transport)
{
    if (transport->send_state == SEND_UNSENT)
        return &transport->source.epoller->unsent;
    return transport->send_state == SEND_UNREPORTED ? &transport->source.epoller->unreported : NULL;
}

static void set_send_state(struct epoller_transport *transport, enum send_state state)
{
    struct epoller_transports *list = list_of(transport);
    if (list)
        TAILQ_REMOVE(list, transport, link);
    transport->send_state = state;
    list = list_of(transport);
    if (list)
        TAILQ_INSERT_TAIL(list, transport, link);
}

static uint32_t needed_events(const struct epoller_transport *transport)
{
    return (transport->flow != TRANSPORT_PAUSED && !transport->ended ? EPOLLIN : 0) |
           (transport->send_state == SEND_BLOCKED ? EPOLLOUT : 0);
}

static void widen_interest(struct epoller_transport *transport)
{
    epoller_set_interest(&transport->source, transport->source.interest | needed_events(transport));
}

static void try_send(struct epoller_transport *transport)
{
    struct bytes rest = buffer_from(&transport->outgoing, transport->sent);
    ssize_t size = send(transport->source.fd, rest.data, rest.size, MSG_DONTWAIT | MSG_NOSIGNAL);
    transport->send_error = size < 0 && errno != EAGAIN ? -errno : 0;
    transport->sent += (size_t)MAX(size, 0);
    bool is_finished = transport->send_error || transport->sent == transport->outgoing.size;
    set_send_state(transport, is_finished ? SEND_UNREPORTED : SEND_BLOCKED);
    widen_interest(transport);
}

void epoller_try_sends(struct epoller *epoller)
{
    while (!TAILQ_EMPTY(&epoller->unsent))
        try_send(TAILQ_FIRST(&epoller->unsent));
}

void epoller_report_sends(struct epoller *epoller)
{
    for (struct epoller_transport *transport; (transport = TAILQ_FIRST(&epoller->unreported));) {
        set_send_state(transport, SEND_NONE);
        if (transport->send_error)
            transport->events->ended(transport->owner, transport->send_error);
        else
            transport->events->sent(transport->owner);
    }
}

static void receive(struct epoller_transport *transport)
{
    char *data = transport->source.epoller->received;
    bool read_once = transport->flow == TRANSPORT_READ_ONCE;
    ssize_t size = recv(transport->source.fd, data,
                        read_once ? TRANSPORT_READ_ONCE_SIZE : EPOLLER_RECEIVE_SIZE, MSG_DONTWAIT);
    if (size > 0) {
        if (read_once)
            transport->flow = TRANSPORT_PAUSED;
        transport->events->received(transport->owner, (struct bytes){data, (size_t)size});
    } else if (size == 0 || errno != EAGAIN) {
        transport->ended = true;
        transport->events->ended(transport->owner, size < 0 ? -errno : 0);
    }
}

static void on_ready(struct epoller_source *source, uint32_t events)
{
    struct epoller_transport *transport = OWNER_OF(source, struct epoller_transport, source);
    if (events & (EPOLLHUP | EPOLLERR))
        events |= EPOLLIN | EPOLLOUT; /* recv() and send() then report the cause */
    if (events & source->interest & ~needed_events(transport))
        epoller_set_interest(source, needed_events(transport));
    if (events & needed_events(transport) & EPOLLIN)
        receive(transport);
    if (events & needed_events(transport) & EPOLLOUT)
        try_send(transport);
}

static void set_flow(struct transport *base, enum transport_flow flow)
{
    struct epoller_transport *transport = OWNER_OF(base, struct epoller_transport, base);
    transport->flow = flow;
    widen_interest(transport);
}

static int64_t send_bytes(struct transport *base, struct bytes bytes)
{
    struct epoller_transport *transport = OWNER_OF(base, struct epoller_transport, base);
    transport->outgoing.size = transport->sent = 0;
    buffer_append(&transport->outgoing, bytes.data, MIN(bytes.size, TRANSPORT_SEND_MAX));
    if (transport->outgoing.failed)
        return -ENOMEM;
    set_send_state(transport, SEND_UNSENT);
    return (int64_t)transport->outgoing.size;
}

static bool is_sending(const struct transport *base)
{
    return OWNER_OF(base, const struct epoller_transport, base)->send_state != SEND_NONE;
}

static struct bytes unsent_bytes(const struct transport *base)
{
    const struct epoller_transport *transport =
        OWNER_OF(base, const struct epoller_transport, base);
    return buffer_from(&transport->outgoing, transport->sent);
}

static void close_transport(struct transport *base)
{
    struct epoller_transport *transport = OWNER_OF(base, struct epoller_transport, base);
    set_send_state(transport, SEND_NONE);
    /* close() alone would leave it in the set while a child of the host shares the socket. */
    epoller_remove(&transport->source);
    close(transport->source.fd);
    buffer_free(&transport->outgoing);
    free(transport);
}

struct transport *epoller_open_transport(struct loop *loop, int fd,
                                         const struct transport_events *events, void *owner)
{
    static const struct transport_methods methods = {set_flow, send_bytes, is_sending,
                                                     close_transport, unsent_bytes};
    struct epoller_transport *transport = malloc(sizeof *transport);
    if (!transport)
        return NULL;
    /* It starts paused, but most owners resume it at once, so EPOLLIN now saves an epoll_ctl(). */
    *transport = (struct epoller_transport){
        {&methods, fd}, {on_ready, epoller_of(loop), fd, EPOLLIN}, events, owner};
    if (epoller_add(&transport->source) == 0)
        return &transport->base;
    free(transport);
    return NULL;
}
