/*
 * A connected socket: one receive a turn, and one send at a time. A send is tried before asking
 * whether there is room, and an interest is dropped only when it brings an unwanted event, so a
 * request and its reply need no epoll_ctl(), even when the stream is paused between them.
 */
#include "net/io/epoller.h"
#include "shm/base/buffer.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum send_state {
    SEND_NONE,
    SEND_UNSENT,     /* in the loop's list of that name */
    SEND_BLOCKED,    /* waits for room */
    SEND_UNREPORTED, /* in the loop's list of that name */
};

struct epoller_stream {
    struct stream base;
    struct source source;
    const struct stream_events *events;
    void *owner;
    enum stream_flow flow;
    bool ended;
    enum send_state send_state;
    TAILQ_ENTRY(epoller_stream) link;
    struct buffer outgoing;
    size_t sent;
    int send_error;
};

static struct epoller_streams *list_of(struct epoller_stream *stream)
{
    if (stream->send_state == SEND_UNSENT)
        return &stream->source.epoller->unsent;
    return stream->send_state == SEND_UNREPORTED ? &stream->source.epoller->unreported : NULL;
}

static void set_send_state(struct epoller_stream *stream, enum send_state state)
{
    struct epoller_streams *list = list_of(stream);
    if (list)
        TAILQ_REMOVE(list, stream, link);
    stream->send_state = state;
    list = list_of(stream);
    if (list)
        TAILQ_INSERT_TAIL(list, stream, link);
}

static uint32_t needs(const struct epoller_stream *stream)
{
    return (stream->flow != STREAM_PAUSED && !stream->ended ? EPOLLIN : 0) |
           (stream->send_state == SEND_BLOCKED ? EPOLLOUT : 0);
}

static void widen_interest(struct epoller_stream *stream)
{
    epoller_set_interest(&stream->source, stream->source.interest | needs(stream));
}

static void try_send(struct epoller_stream *stream)
{
    struct bytes rest = buffer_from(&stream->outgoing, stream->sent);
    ssize_t size = send(stream->source.fd, rest.data, rest.size, MSG_DONTWAIT | MSG_NOSIGNAL);
    stream->send_error = size < 0 && errno != EAGAIN ? -errno : 0;
    stream->sent += (size_t)MAX(size, 0);
    bool over = stream->send_error || stream->sent == stream->outgoing.size;
    set_send_state(stream, over ? SEND_UNREPORTED : SEND_BLOCKED);
    widen_interest(stream);
}

void epoller_try_sends(struct epoller *epoller)
{
    while (!TAILQ_EMPTY(&epoller->unsent))
        try_send(TAILQ_FIRST(&epoller->unsent));
}

void epoller_report_sends(struct epoller *epoller)
{
    for (struct epoller_stream *stream; (stream = TAILQ_FIRST(&epoller->unreported));) {
        set_send_state(stream, SEND_NONE);
        if (stream->send_error)
            stream->events->ended(stream->owner, stream->send_error);
        else
            stream->events->sent(stream->owner);
    }
}

static void receive(struct epoller_stream *stream)
{
    char *data = stream->source.epoller->received;
    bool sipping = stream->flow == STREAM_SIPPING;
    ssize_t size = recv(stream->source.fd, data, sipping ? STREAM_SIP_SIZE : EPOLLER_RECEIVE_SIZE,
                        MSG_DONTWAIT);
    if (size > 0) {
        if (sipping)
            stream->flow = STREAM_PAUSED;
        stream->events->received(stream->owner, (struct bytes){data, (size_t)size});
    } else if (size == 0 || errno != EAGAIN) {
        stream->ended = true;
        stream->events->ended(stream->owner, size < 0 ? -errno : 0);
    }
}

static void on_ready(struct source *source, uint32_t events)
{
    struct epoller_stream *stream = OWNER_OF(source, struct epoller_stream, source);
    if (events & (EPOLLHUP | EPOLLERR))
        events |= EPOLLIN | EPOLLOUT; /* the calls themselves tell what has happened */
    if (events & source->interest & ~needs(stream))
        epoller_set_interest(source, needs(stream));
    if (events & needs(stream) & EPOLLIN)
        receive(stream);
    if (events & needs(stream) & EPOLLOUT)
        try_send(stream);
}

static void set_flow(struct stream *base, enum stream_flow flow)
{
    struct epoller_stream *stream = OWNER_OF(base, struct epoller_stream, base);
    stream->flow = flow;
    widen_interest(stream);
}

static int64_t send_bytes(struct stream *base, struct bytes bytes)
{
    struct epoller_stream *stream = OWNER_OF(base, struct epoller_stream, base);
    stream->outgoing.size = stream->sent = 0;
    buffer_append(&stream->outgoing, bytes.data, MIN(bytes.size, STREAM_SEND_MAX));
    if (stream->outgoing.failed)
        return -ENOMEM;
    set_send_state(stream, SEND_UNSENT);
    return (int64_t)stream->outgoing.size;
}

static bool is_sending(const struct stream *base)
{
    return OWNER_OF(base, const struct epoller_stream, base)->send_state != SEND_NONE;
}

static void close_stream(struct stream *base)
{
    struct epoller_stream *stream = OWNER_OF(base, struct epoller_stream, base);
    set_send_state(stream, SEND_NONE);
    /* close() alone would leave it in the set while a child of the host shares the socket. */
    epoller_remove(&stream->source);
    close(stream->source.fd);
    buffer_free(&stream->outgoing);
    free(stream);
}

struct stream *epoller_open_stream(struct loop *loop, int fd, const struct stream_events *events,
                                   void *owner)
{
    static const struct stream_methods methods = {set_flow, send_bytes, is_sending, close_stream};
    struct epoller_stream *stream = malloc(sizeof *stream);
    if (!stream)
        return NULL;
    /* It is paused, but seldom for long enough to have an event. */
    *stream = (struct epoller_stream){
        {&methods, fd}, {on_ready, epoller_of(loop), fd, EPOLLIN}, events, owner};
    if (epoller_add(&stream->source) == 0)
        return &stream->base;
    free(stream);
    return NULL;
}
