/* Chooses a kind of loop, and passes each call on to it. */
#include "net/loop/methods.h"

int loop_create(struct loop **result, enum loop_kind kind, struct failure *failure)
{
    *result = NULL;
    failure->text[0] = 0;
    if (kind == LOOP_URING)
        return uring_create(result, failure);
    if (kind == LOOP_EPOLL)
        return epoller_create(result, failure);
    struct failure cause;
    if (uring_create(result, &cause) == 0)
        return 0;
    int error = epoller_create(result, failure);
    return error ? error : fail(failure, 0, "using epoll: %s", cause.text);
}

const char *loop_name(const struct loop *loop)
{
    return loop->methods->name;
}

void loop_destroy(struct loop *loop)
{
    loop->methods->destroy(loop);
}

void loop_submit(struct loop *loop)
{
    loop->methods->submit(loop);
}

int loop_run(struct loop *loop, int64_t timeout_ms)
{
    return loop->methods->run(loop, timeout_ms);
}

void loop_accept(struct loop *loop, int fd, void (*accepted)(void *context, int fd), void *context)
{
    loop->methods->accept(loop, fd, accepted, context);
}

void loop_resume_accepting(struct loop *loop)
{
    loop->methods->resume_accepting(loop);
}

void loop_watch(struct loop *loop, int fd, bool (*readable)(void *context), void *context)
{
    loop->methods->watch(loop, fd, readable, context);
}

void loop_start_job(struct loop *loop, int directory_fd, struct file_job *job)
{
    loop->methods->start_job(loop, directory_fd, job);
}

struct stream *stream_open(struct loop *loop, int fd, const struct stream_events *events,
                           void *owner)
{
    return loop->methods->open_stream(loop, fd, events, owner);
}

void stream_set_flow(struct stream *stream, enum stream_flow flow)
{
    stream->methods->set_flow(stream, flow);
}

int64_t stream_send(struct stream *stream, struct bytes bytes)
{
    return stream->methods->send(stream, bytes);
}

bool stream_sending(const struct stream *stream)
{
    return stream->methods->sending(stream);
}

void stream_close(struct stream *stream)
{
    stream->methods->close(stream);
}
