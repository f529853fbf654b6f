#include "net/io/uring.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define SUBMISSIONS 512
#define COMPLETIONS 4096
#define BUFFER_RING_SIZE (64 * KIB) /* a multiple of every page size */
#define MAPPING_SIZE (BUFFER_RING_SIZE + URING_BUFFERS * URING_BUFFER_SIZE)

void uring_recycle(struct uring *uring, uint16_t id)
{
    io_uring_buf_ring_add(uring->buffer_ring, uring_buffer(uring, id), URING_BUFFER_SIZE, id,
                          io_uring_buf_ring_mask(URING_BUFFERS), 0);
    io_uring_buf_ring_advance(uring->buffer_ring, 1);
}

static int provide_buffers(struct uring *uring)
{
    char *memory =
        mmap(NULL, MAPPING_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return -errno;
    uring->buffer_ring = (struct io_uring_buf_ring *)memory;
    uring->buffers = memory + BUFFER_RING_SIZE;
    for (uint16_t id = 0; id < URING_BUFFERS; id++)
        uring_recycle(uring, id);
    struct io_uring_buf_reg registration = {
        .ring_addr = (uintptr_t)memory, .ring_entries = URING_BUFFERS, .bgid = URING_BUFFER_GROUP};
    return io_uring_register_buf_ring(&uring->ring, &registration, 0);
}

static void submit(struct loop *loop)
{
    struct uring *uring = uring_of(loop);
    if (io_uring_sq_ready(&uring->ring) > 0)
        io_uring_submit(&uring->ring); /* what it cannot take now goes with the next call */
}

struct io_uring_sqe *uring_entry(struct uring *uring)
{
    struct io_uring_sqe *entry;
    while (!(entry = io_uring_get_sqe(&uring->ring)))
        submit(&uring->loop);
    return entry;
}

void uring_start(struct uring *uring, struct io_uring_sqe *entry, struct uring_operation *operation)
{
    INVARIANT(!operation->running);
    io_uring_sqe_set_data(entry, operation);
    operation->running = true;
    uring->running++;
}

void uring_cancel(struct uring *uring, struct uring_operation *operation)
{
    if (!operation->running)
        return;
    struct io_uring_sqe *entry = uring_entry(uring);
    io_uring_prep_cancel(entry, operation, 0);
    io_uring_sqe_set_data(entry, NULL);
}

static int run(struct loop *loop, int64_t timeout_ms)
{
    struct uring *uring = uring_of(loop);
    struct io_uring *ring = &uring->ring;
    struct io_uring_cqe *next;
    struct __kernel_timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000000};
    /* Completions are posted only while this thread is in the kernel, asking for them. */
    int result = timeout_ms > 0 ? io_uring_submit_and_wait_timeout(ring, &next, 1, &timeout, NULL)
                                : io_uring_submit_and_get_events(ring);
    if (result < 0 && result != -ETIME && result != -EINTR && result != -EBUSY && result != -EAGAIN)
        return result;

    for (uint32_t left = io_uring_cq_ready(ring); left > 0 && !io_uring_peek_cqe(ring, &next);
         left--) {
        struct uring_operation *operation = io_uring_cqe_get_data(next);
        struct io_uring_cqe completion = {.res = next->res, .flags = next->flags};
        io_uring_cqe_seen(ring, next);
        if (!operation)
            continue;
        /* A multishot operation can end on any completion, even a successful one. */
        if (!(completion.flags & IORING_CQE_F_MORE)) {
            operation->running = false;
            uring->running--;
        }
        operation->complete(operation, &completion);
    }
    return 0;
}

static void start_accepting(struct uring_watch *watch)
{
    if (!watch->accepted || watch->operation.running || watch->uring->stopping)
        return;
    struct io_uring_sqe *entry = uring_entry(watch->uring);
    io_uring_prep_multishot_accept(entry, watch->fd, NULL, NULL, SOCK_CLOEXEC);
    uring_start(watch->uring, entry, &watch->operation);
}

static void on_accept(struct uring_operation *operation, const struct io_uring_cqe *completion)
{
    struct uring_watch *watch = OWNER_OF(operation, struct uring_watch, operation);
    if (completion->res >= 0 && watch->uring->stopping && !watch->uring->is_frozen)
        close(completion->res);
    else if (completion->res >= 0)
        watch->accepted(watch->context, completion->res);
    if (completion->res >= 0 || completion->res == -ECONNABORTED)
        start_accepting(watch);
}

static struct uring_watch *add_watch(struct uring *uring, struct uring_watch watch)
{
    INVARIANT(uring->watch_count < LOOP_WATCHES_MAX);
    uring->watches[uring->watch_count] = watch;
    return &uring->watches[uring->watch_count++];
}

static void accept_on(struct loop *loop, int fd, void (*accepted)(void *context, int fd),
                      void *context)
{
    struct uring *uring = uring_of(loop);
    start_accepting(
        add_watch(uring, (struct uring_watch){{on_accept}, uring, fd, accepted, NULL, context}));
}

static void resume_accepting(struct loop *loop)
{
    struct uring *uring = uring_of(loop);
    for (size_t i = 0; i < uring->watch_count; i++)
        start_accepting(&uring->watches[i]);
}

static void start_watching(struct uring_watch *watch)
{
    struct io_uring_sqe *entry = uring_entry(watch->uring);
    io_uring_prep_poll_add(entry, watch->fd, POLLIN);
    uring_start(watch->uring, entry, &watch->operation);
}

static void on_readable(struct uring_operation *operation, const struct io_uring_cqe *completion)
{
    struct uring_watch *watch = OWNER_OF(operation, struct uring_watch, operation);
    if (completion->res != -ECANCELED && !watch->uring->stopping && watch->readable(watch->context))
        start_watching(watch);
}

static void watch_on(struct loop *loop, int fd, bool (*readable)(void *context), void *context)
{
    struct uring *uring = uring_of(loop);
    start_watching(
        add_watch(uring, (struct uring_watch){{on_readable}, uring, fd, NULL, readable, context}));
}

static void cancel_watches(struct uring *uring)
{
    for (size_t i = 0; i < uring->watch_count; i++)
        uring_cancel(uring, &uring->watches[i].operation);
}

/*
 * IORING_ASYNC_CANCEL_ANY would take seconds over 10,000 sockets. An operation that is between two
 * attempts can escape being cancelled, hence the repeats.
 */
static int freeze(struct loop *loop)
{
    struct uring *uring = uring_of(loop);
    uring->stopping = uring->is_frozen = true;
    int error = 0;
    for (size_t before = uring->running; uring->running > 0 && !error;) {
        if (uring->running == before) {
            cancel_watches(uring);
            uring_cancel_transports(uring);
        }
        before = uring->running;
        error = run(loop, 1);
    }
    return error;
}

static void destroy(struct loop *loop)
{
    struct uring *uring = uring_of(loop);
    uring->stopping = true;
    cancel_watches(uring);
    while (uring->running > 0 && run(loop, 1000) == 0)
        continue;
    io_uring_queue_exit(&uring->ring);
    if (uring->buffer_ring)
        munmap(uring->buffer_ring, MAPPING_SIZE);
    free(uring);
}

static const struct loop_methods methods = {
    LOOP_URING, destroy,         submit,
    run,        accept_on,       resume_accepting,
    watch_on,   uring_start_job, uring_open_transport,
    freeze,
};

int uring_create(struct loop **result, struct failure *failure)
{
    struct uring *uring = calloc(1, sizeof *uring);
    struct io_uring_params params = {
        .flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_SUBMIT_ALL |
                 IORING_SETUP_CQSIZE,
        .cq_entries = COMPLETIONS,
    };
    int error = uring ? io_uring_queue_init_params(SUBMISSIONS, &uring->ring, &params) : -ENOMEM;
    if (error)
        free(uring);
    else if ((error = provide_buffers(uring)))
        destroy(&uring->loop);
    if (error)
        return fail_errno(failure, error,
                          "cannot set up io_uring, which needs Linux 6.1 and which containers "
                          "block by default");
    uring->loop.methods = &methods;
    *result = &uring->loop;
    return 0;
}
