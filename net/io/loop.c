/* Chooses a kind of loop, and passes each call on to it. */
#include "net/io/loop_methods.h"

#include <sys/socket.h>

int loop_create(struct loop **result, enum loop_kind kind, struct failure *failure)
{
    *result = NULL;
    failure->text[0] = 0;
    if (kind == LOOP_URING)
        return uring_create(result, failure);
    if (kind == LOOP_EPOLL)
        return epoller_create(result, true, failure);
    struct failure cause;
    if (uring_create(result, &cause) == 0)
        return 0;
    int error = epoller_create(result, true, failure);
    return error ? error : fail(failure, 0, "using epoll: %s", cause.text);
}

int loop_create_for_sockets(struct loop **result, const struct loop *model, struct failure *failure)
{
    return model->methods->kind == LOOP_URING ? uring_create(result, failure)
                                              : epoller_create(result, false, failure);
}

const char *loop_name(const struct loop *loop)
{
    return loop->methods->kind == LOOP_URING ? "io_uring" : "epoll";
}

void loop_destroy(struct loop *loop)
{
    loop->methods->destroy(loop);
}

int loop_freeze(struct loop *loop)
{
    return loop->methods->freeze ? loop->methods->freeze(loop) : 0;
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

struct transport *transport_open(struct loop *loop, int fd, const struct transport_events *events,
                                 void *owner)
{
    return loop->methods->open_transport(loop, fd, events, owner);
}

void transport_set_flow(struct transport *transport, enum transport_flow flow)
{
    transport->methods->set_flow(transport, flow);
}

int64_t transport_send(struct transport *transport, struct bytes bytes)
{
    if (transport_sending(transport))
        return 0;
    ssize_t result = bytes.size < TRANSPORT_DIRECT_MIN || transport->fd < 0
                         ? 0
                         : send(transport->fd, bytes.data, MIN(bytes.size, TRANSPORT_SEND_MAX),
                                MSG_DONTWAIT | MSG_NOSIGNAL);
    size_t taken = (size_t)MAX(result, 0); /* the queued send meets any error again */
    if (taken == bytes.size)
        return result;
    int64_t copied =
        transport->methods->send(transport, (struct bytes){bytes.data + taken, bytes.size - taken});
    return copied < 0 ? copied : (int64_t)taken + copied;
}

bool transport_sending(const struct transport *transport)
{
    return transport->methods->sending(transport);
}

void transport_finish(struct transport *transport)
{
    if (transport->methods->finish)
        transport->methods->finish(transport);
    else
        shutdown(transport->fd, SHUT_WR);
}

struct bytes transport_unsent(const struct transport *transport)
{
    return transport->methods->unsent(transport);
}

void transport_close(struct transport *transport)
{
    transport->methods->close(transport);
}
