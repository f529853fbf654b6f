#include "net/loop/uring.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define SUBMISSIONS 512
#define COMPLETIONS 4096
#define BUFFER_RING_SIZE (64 * KIB) /* a whole number of pages anywhere */
#define MAPPING_SIZE (BUFFER_RING_SIZE + URING_BUFFERS * URING_BUFFER_SIZE)

void uring_recycle(struct loop *loop, uint16_t id)
{
    io_uring_buf_ring_add(loop->buffer_ring, uring_buffer(loop, id), URING_BUFFER_SIZE, id,
                          io_uring_buf_ring_mask(URING_BUFFERS), 0);
    io_uring_buf_ring_advance(loop->buffer_ring, 1);
}

static int provide_buffers(struct loop *loop)
{
    char *memory =
        mmap(NULL, MAPPING_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return -errno;
    loop->buffer_ring = (struct io_uring_buf_ring *)memory;
    loop->buffers = memory + BUFFER_RING_SIZE;
    for (uint16_t id = 0; id < URING_BUFFERS; id++)
        uring_recycle(loop, id);
    struct io_uring_buf_reg registration = {
        .ring_addr = (uintptr_t)memory, .ring_entries = URING_BUFFERS, .bgid = URING_BUFFER_GROUP};
    return io_uring_register_buf_ring(&loop->ring, &registration, 0);
}

int loop_create(struct loop **result, struct failure *failure)
{
    struct loop *loop = calloc(1, sizeof *loop);
    struct io_uring_params params = {
        .flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_SUBMIT_ALL |
                 IORING_SETUP_CQSIZE,
        .cq_entries = COMPLETIONS,
    };
    int error = loop ? io_uring_queue_init_params(SUBMISSIONS, &loop->ring, &params) : -ENOMEM;
    if (error)
        free(loop);
    else if ((error = provide_buffers(loop)))
        loop_destroy(loop);
    *result = error ? NULL : loop;
    if (error)
        return fail_errno(failure, error,
                          "cannot set up io_uring, which needs Linux 6.1 and which containers "
                          "block by default");
    return 0;
}

void loop_destroy(struct loop *loop)
{
    loop->stopping = true;
    for (size_t i = 0; i < loop->watch_count; i++)
        uring_cancel(loop, &loop->watches[i].operation);
    while (loop->running > 0 && loop_run(loop, 1000) == 0)
        continue;
    io_uring_queue_exit(&loop->ring);
    if (loop->buffer_ring)
        munmap(loop->buffer_ring, MAPPING_SIZE);
    free(loop);
}

void loop_submit(struct loop *loop)
{
    if (io_uring_sq_ready(&loop->ring) > 0)
        io_uring_submit(&loop->ring); /* what it cannot take now goes with the next call */
}

struct io_uring_sqe *uring_entry(struct loop *loop)
{
    struct io_uring_sqe *entry;
    while (!(entry = io_uring_get_sqe(&loop->ring)))
        loop_submit(loop);
    return entry;
}

void uring_start(struct loop *loop, struct io_uring_sqe *entry, struct operation *operation)
{
    INVARIANT(!operation->running);
    io_uring_sqe_set_data(entry, operation);
    operation->running = true;
    loop->running++;
}

void uring_cancel(struct loop *loop, struct operation *operation)
{
    if (!operation->running)
        return;
    struct io_uring_sqe *entry = uring_entry(loop);
    io_uring_prep_cancel(entry, operation, 0);
    io_uring_sqe_set_data(entry, NULL);
}

int loop_run(struct loop *loop, int64_t timeout_ms)
{
    struct io_uring *ring = &loop->ring;
    struct io_uring_cqe *next;
    struct __kernel_timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000000};
    /* Completions are posted only while this thread is in the kernel, asking for them. */
    int result = timeout_ms > 0 ? io_uring_submit_and_wait_timeout(ring, &next, 1, &timeout, NULL)
                                : io_uring_submit_and_get_events(ring);
    if (result < 0 && result != -ETIME && result != -EINTR && result != -EBUSY && result != -EAGAIN)
        return result;

    for (uint32_t left = io_uring_cq_ready(ring); left > 0 && !io_uring_peek_cqe(ring, &next);
         left--) {
        struct operation *operation = io_uring_cqe_get_data(next);
        struct io_uring_cqe completion = {.res = next->res, .flags = next->flags};
        io_uring_cqe_seen(ring, next);
        if (!operation)
            continue;
        /* A multishot operation can end on any completion, even a successful one. */
        if (!(completion.flags & IORING_CQE_F_MORE)) {
            operation->running = false;
            loop->running--;
        }
        operation->complete(operation, &completion);
    }
    return 0;
}

static void start_accepting(struct watch *watch)
{
    if (!watch->accepted || watch->operation.running || watch->loop->stopping)
        return;
    struct io_uring_sqe *entry = uring_entry(watch->loop);
    io_uring_prep_multishot_accept(entry, watch->fd, NULL, NULL, SOCK_CLOEXEC);
    uring_start(watch->loop, entry, &watch->operation);
}

static void on_accept(struct operation *operation, const struct io_uring_cqe *completion)
{
    struct watch *watch = OWNER_OF(operation, struct watch, operation);
    if (completion->res >= 0 && watch->loop->stopping)
        close(completion->res);
    else if (completion->res >= 0)
        watch->accepted(watch->context, completion->res);
    if (completion->res >= 0 || completion->res == -ECONNABORTED)
        start_accepting(watch);
}

static struct watch *add_watch(struct loop *loop, struct watch watch)
{
    INVARIANT(loop->watch_count < URING_WATCHES);
    loop->watches[loop->watch_count] = watch;
    return &loop->watches[loop->watch_count++];
}

void loop_accept(struct loop *loop, int fd, void (*accepted)(void *context, int fd), void *context)
{
    start_accepting(
        add_watch(loop, (struct watch){{on_accept}, loop, fd, accepted, NULL, context}));
}

void loop_resume_accepting(struct loop *loop)
{
    for (size_t i = 0; i < loop->watch_count; i++)
        start_accepting(&loop->watches[i]);
}

static void start_watching(struct watch *watch)
{
    struct io_uring_sqe *entry = uring_entry(watch->loop);
    io_uring_prep_poll_add(entry, watch->fd, POLLIN);
    uring_start(watch->loop, entry, &watch->operation);
}

static void on_readable(struct operation *operation, const struct io_uring_cqe *completion)
{
    struct watch *watch = OWNER_OF(operation, struct watch, operation);
    if (completion->res != -ECANCELED && !watch->loop->stopping && watch->readable(watch->context))
        start_watching(watch);
}

void loop_watch(struct loop *loop, int fd, bool (*readable)(void *context), void *context)
{
    start_watching(
        add_watch(loop, (struct watch){{on_readable}, loop, fd, NULL, readable, context}));
}
