/* A connected socket: one multishot receive, and one send at a time. */
#include "net/io/uring.h"
#include "shm/base/buffer.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

struct uring_stream {
    struct stream base;
    struct uring *uring;
    const struct stream_events *events; /* null once closed */
    void *owner;
    struct operation receive, send;
    struct buffer outgoing; /* stays put while the kernel reads it */
    size_t sent;
    enum stream_flow flow;
    bool ended;
};

/* close() cancels nothing, so the stream lives until its last completion. */
static void free_if_finished(struct uring_stream *stream)
{
    if (stream->receive.running || stream->send.running)
        return;
    close(stream->base.fd);
    buffer_free(&stream->outgoing);
    free(stream);
}

static void start_receiving(struct uring_stream *stream)
{
    if (stream->receive.running || stream->flow == STREAM_PAUSED || stream->ended)
        return;
    struct io_uring_sqe *entry = uring_entry(stream->uring);
    if (stream->flow == STREAM_SIPPING)
        io_uring_prep_recv(entry, stream->base.fd, NULL, STREAM_SIP_SIZE, 0);
    else
        io_uring_prep_recv_multishot(entry, stream->base.fd, NULL, 0, 0);
    entry->flags |= IOSQE_BUFFER_SELECT;
    entry->buf_group = URING_BUFFER_GROUP;
    uring_start(stream->uring, entry, &stream->receive);
}

static void on_receive(struct operation *operation, const struct io_uring_cqe *completion)
{
    struct uring_stream *stream = OWNER_OF(operation, struct uring_stream, receive);
    int result = completion->res;
    if (result > 0 && stream->flow == STREAM_SIPPING)
        stream->flow = STREAM_PAUSED;
    if (completion->flags & IORING_CQE_F_BUFFER) {
        uint16_t id = (uint16_t)(completion->flags >> IORING_CQE_BUFFER_SHIFT);
        if (stream->events && result > 0)
            stream->events->received(
                stream->owner, (struct bytes){uring_buffer(stream->uring, id), (size_t)result});
        uring_recycle(stream->uring, id);
    }
    if (!stream->events) {
        free_if_finished(stream);
    } else if (result > 0 || result == -ENOBUFS || result == -ECANCELED) {
        start_receiving(stream);
    } else {
        stream->ended = true;
        stream->events->ended(stream->owner, result);
    }
}

static void start_sending(struct uring_stream *stream)
{
    struct bytes rest = buffer_from(&stream->outgoing, stream->sent);
    struct io_uring_sqe *entry = uring_entry(stream->uring);
    io_uring_prep_send(entry, stream->base.fd, rest.data, rest.size, MSG_NOSIGNAL);
    uring_start(stream->uring, entry, &stream->send);
}

static void on_send(struct operation *operation, const struct io_uring_cqe *completion)
{
    struct uring_stream *stream = OWNER_OF(operation, struct uring_stream, send);
    stream->sent += (size_t)MAX(completion->res, 0);
    if (!stream->events)
        free_if_finished(stream);
    else if (completion->res < 0)
        stream->events->ended(stream->owner, completion->res);
    else if (stream->sent < stream->outgoing.size)
        start_sending(stream);
    else
        stream->events->sent(stream->owner);
}

static void set_flow(struct stream *base, enum stream_flow flow)
{
    struct uring_stream *stream = OWNER_OF(base, struct uring_stream, base);
    if (flow != STREAM_FLOWING && stream->flow == STREAM_FLOWING)
        uring_cancel(stream->uring, &stream->receive);
    stream->flow = flow;
    start_receiving(stream);
}

static int64_t send_bytes(struct stream *base, struct bytes bytes)
{
    struct uring_stream *stream = OWNER_OF(base, struct uring_stream, base);
    stream->outgoing.size = stream->sent = 0;
    buffer_append(&stream->outgoing, bytes.data, MIN(bytes.size, STREAM_SEND_MAX));
    if (stream->outgoing.failed)
        return -ENOMEM;
    start_sending(stream);
    return (int64_t)stream->outgoing.size;
}

static bool is_sending(const struct stream *base)
{
    return OWNER_OF(base, const struct uring_stream, base)->send.running;
}

static void close_stream(struct stream *base)
{
    struct uring_stream *stream = OWNER_OF(base, struct uring_stream, base);
    stream->events = NULL;
    uring_cancel(stream->uring, &stream->receive);
    uring_cancel(stream->uring, &stream->send);
    free_if_finished(stream);
}

struct stream *uring_open_stream(struct loop *loop, int fd, const struct stream_events *events,
                                 void *owner)
{
    static const struct stream_methods methods = {set_flow, send_bytes, is_sending, close_stream};
    struct uring_stream *stream = malloc(sizeof *stream);
    if (!stream)
        return NULL;
    *stream = (struct uring_stream){{&methods, fd}, uring_of(loop), events,
                                    owner,          {on_receive},   {on_send}};
    return &stream->base;
}
