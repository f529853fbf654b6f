#include "net/io/epoller.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define EVENTS_PER_TURN 256
#define ACCEPTS_PER_TURN 64

static int control(struct epoller_source *source, int operation)
{
    /*
     * epoll reports a hang-up on every turn, even with no interest; EPOLLONESHOT makes that once.
     * Removing the descriptor would do too, but adding it again can fail when memory is short.
     */
    struct epoll_event event = {source->interest ? source->interest : EPOLLONESHOT, {source}};
    return epoll_ctl(source->epoller->fd, operation, source->fd, &event) < 0 ? -errno : 0;
}

static void keep_first_error(struct epoller *epoller, int error)
{
    if (!epoller->error)
        epoller->error = error;
}

int epoller_add(struct epoller_source *source)
{
    return control(source, EPOLL_CTL_ADD);
}

void epoller_remove(struct epoller_source *source)
{
    keep_first_error(source->epoller, control(source, EPOLL_CTL_DEL));
}

void epoller_set_interest(struct epoller_source *source, uint32_t interest)
{
    if (interest == source->interest)
        return;
    source->interest = interest;
    keep_first_error(source->epoller, control(source, EPOLL_CTL_MOD));
}

static void submit(struct loop *loop)
{
    struct epoller *epoller = epoller_of(loop);
    file_threads_submit(&epoller->threads); /* first, so that the disk works during the sends */
    epoller_try_sends(epoller);
}

static int run(struct loop *loop, int64_t timeout_ms)
{
    struct epoller *epoller = epoller_of(loop);
    if (epoller->error)
        return epoller->error;
    submit(loop);
    if (timeout_ms < 0 || !TAILQ_EMPTY(&epoller->unreported))
        timeout_ms = 0;
    struct epoll_event events[EVENTS_PER_TURN];
    int count = epoll_wait(epoller->fd, events, EVENTS_PER_TURN, (int)MIN(timeout_ms, INT_MAX));
    if (count < 0 && errno != EINTR)
        return -errno;
    for (int i = 0; i < count; i++) {
        struct epoller_source *source = events[i].data.ptr;
        if (source->interest)
            source->ready(source, events[i].events);
    }
    epoller_report_sends(epoller);
    /* On every turn, or a commit would wait for its event behind thousands of busy sockets. */
    file_threads_collect(&epoller->threads);
    return 0;
}

static void add_watch(struct epoller *epoller, struct epoller_watch watch)
{
    INVARIANT(epoller->watch_count < LOOP_WATCHES_MAX);
    epoller->watches[epoller->watch_count] = watch;
    keep_first_error(epoller, epoller_add(&epoller->watches[epoller->watch_count++].source));
}

static void on_acceptable(struct epoller_source *source, uint32_t events)
{
    (void)events;
    struct epoller_watch *watch = OWNER_OF(source, struct epoller_watch, source);
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int fd = accept4(source->fd, NULL, NULL, SOCK_CLOEXEC);
        if (fd >= 0) {
            watch->accepted(watch->context, fd);
        } else if (errno != ECONNABORTED) {
            if (errno != EAGAIN)
                epoller_set_interest(source, 0);
            return;
        }
    }
}

static void accept_on(struct loop *loop, int fd, void (*accepted)(void *context, int fd),
                      void *context)
{
    struct epoller *epoller = epoller_of(loop);
    /* accept() has no MSG_DONTWAIT. The sockets that it returns do not inherit this. */
    if (fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
        keep_first_error(epoller, -errno);
    add_watch(epoller, (struct epoller_watch){
                           {on_acceptable, epoller, fd, EPOLLIN}, accepted, NULL, context});
}

static void resume_accepting(struct loop *loop)
{
    struct epoller *epoller = epoller_of(loop);
    for (size_t i = 0; i < epoller->watch_count; i++)
        if (epoller->watches[i].accepted)
            epoller_set_interest(&epoller->watches[i].source, EPOLLIN);
}

static void on_readable(struct epoller_source *source, uint32_t events)
{
    (void)events;
    struct epoller_watch *watch = OWNER_OF(source, struct epoller_watch, source);
    if (!watch->readable(watch->context))
        control(source, EPOLL_CTL_DEL); /* fails only if the callback has closed it */
}

static void watch_on(struct loop *loop, int fd, bool (*readable)(void *context), void *context)
{
    struct epoller *epoller = epoller_of(loop);
    add_watch(epoller,
              (struct epoller_watch){{on_readable, epoller, fd, EPOLLIN}, NULL, readable, context});
}

static void on_job_finished(struct epoller_source *source, uint32_t events)
{
    (void)events;
    file_threads_await(&source->epoller->threads);
}

static void start_job(struct loop *loop, int directory_fd, struct file_job *job)
{
    file_threads_add(&epoller_of(loop)->threads, directory_fd, job);
}

static void destroy(struct loop *loop)
{
    struct epoller *epoller = epoller_of(loop);
    file_threads_close(&epoller->threads);
    if (epoller->fd >= 0)
        close(epoller->fd);
    free(epoller);
}

static const struct loop_methods methods = {
    LOOP_EPOLL, destroy,   submit,
    run,        accept_on, resume_accepting,
    watch_on,   start_job, epoller_open_transport,
};

static int set_up(struct epoller *epoller, bool runs_jobs, struct failure *failure)
{
    int error = file_threads_open(&epoller->threads, runs_jobs ? LOOP_JOBS_MAX : 0);
    if (error)
        return fail_errno(failure, error, "cannot start the threads that write files");
    epoller->job_finished =
        (struct epoller_source){on_job_finished, epoller, epoller->threads.wake_fd, EPOLLIN};
    epoller->fd = epoll_create1(EPOLL_CLOEXEC);
    error = epoller->fd < 0 ? -errno : epoller_add(&epoller->job_finished);
    return error ? fail_errno(failure, error, "cannot set up epoll") : 0;
}

int epoller_create(struct loop **result, bool runs_jobs, struct failure *failure)
{
    struct epoller *epoller = calloc(1, sizeof *epoller);
    if (!epoller)
        return fail_errno(failure, -ENOMEM, "cannot set up epoll");
    epoller->loop.methods = &methods;
    epoller->fd = -1;
    TAILQ_INIT(&epoller->unsent);
    TAILQ_INIT(&epoller->unreported);
    int error = set_up(epoller, runs_jobs, failure);
    if (error)
        destroy(&epoller->loop);
    else
        *result = &epoller->loop;
    return error;
}
