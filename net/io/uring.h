/* What the parts of the io_uring loop share. Nothing newer than Linux 6.1 is used. */
#pragma once

#include "net/io/loop_methods.h"

#include <liburing.h>
#include <sys/queue.h>

#define URING_BUFFER_GROUP 0
#define URING_BUFFERS 256
#define URING_BUFFER_SIZE (16 * KIB)

/* A submission's user data points at one of these. */
struct uring_operation {
    void (*complete)(struct uring_operation *operation, const struct io_uring_cqe *completion);
    bool running;
};

/* A listening socket, or a descriptor that is watched. */
struct uring_watch {
    struct uring_operation operation;
    struct uring *uring;
    int fd;
    void (*accepted)(void *context, int fd);
    bool (*readable)(void *context);
    void *context;
};

struct uring_job_slot {
    struct uring_operation operation;
    struct uring *uring;
    struct file_job *job; /* null while the slot is free */
    int directory_fd;
    size_t transferred;
};

struct uring {
    struct loop loop;
    struct io_uring ring;
    struct io_uring_buf_ring *buffer_ring;
    char *buffers;
    size_t running; /* operations that have not had their last completion */
    bool stopping;
    bool is_frozen; /* it is stopping, but its sockets are to stay open */
    struct uring_watch watches[LOOP_WATCHES_MAX];
    size_t watch_count;
    struct uring_job_slot jobs[LOOP_JOBS_MAX];
    LIST_HEAD(, uring_transport) transports;
};

static inline struct uring *uring_of(struct loop *loop)
{
    return OWNER_OF(loop, struct uring, loop);
}

/* An entry to prepare, which must then be passed to uring_start(). */
struct io_uring_sqe *uring_entry(struct uring *uring);
void uring_start(struct uring *uring, struct io_uring_sqe *entry,
                 struct uring_operation *operation);
void uring_cancel(struct uring *uring, struct uring_operation *operation);

static inline char *uring_buffer(const struct uring *uring, uint16_t id)
{
    return uring->buffers + id * URING_BUFFER_SIZE;
}

/* Gives a receive buffer back to the kernel. */
void uring_recycle(struct uring *uring, uint16_t id);

void uring_start_job(struct loop *loop, int directory_fd, struct file_job *job);
struct transport *uring_open_transport(struct loop *loop, int fd,
                                       const struct transport_events *events, void *owner);

/* Of every transport, its receive and its send. */
void uring_cancel_transports(struct uring *uring);
