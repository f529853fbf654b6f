/* What the parts of the io_uring loop share. Nothing newer than Linux 6.1 is used. */
#pragma once

#include "net/loop/loop.h"

#include <liburing.h>

#define URING_BUFFER_GROUP 0
#define URING_BUFFERS 256
#define URING_BUFFER_SIZE (16 * KIB)
#define URING_WATCHES 8
#define URING_JOBS 8

/* A submission's user data points at one of these. */
struct operation {
    void (*complete)(struct operation *operation, const struct io_uring_cqe *completion);
    bool running;
};

/* A listening socket, or a descriptor that is watched. */
struct watch {
    struct operation operation;
    struct loop *loop;
    int fd;
    void (*accepted)(void *context, int fd);
    bool (*readable)(void *context);
    void *context;
};

struct job_slot {
    struct operation operation;
    struct loop *loop;
    struct file_job *job; /* null while the slot is free */
    int directory_fd;
    size_t written;
};

struct loop {
    struct io_uring ring;
    struct io_uring_buf_ring *buffer_ring;
    char *buffers;
    size_t running; /* operations that have not had their last completion */
    bool stopping;
    struct watch watches[URING_WATCHES];
    size_t watch_count;
    struct job_slot jobs[URING_JOBS];
};

/* An entry to prepare, which must then be passed to uring_start(). */
struct io_uring_sqe *uring_entry(struct loop *loop);
void uring_start(struct loop *loop, struct io_uring_sqe *entry, struct operation *operation);
void uring_cancel(struct loop *loop, struct operation *operation);

static inline char *uring_buffer(const struct loop *loop, uint16_t id)
{
    return loop->buffers + id * URING_BUFFER_SIZE;
}

/* Gives a receive buffer back to the kernel. */
void uring_recycle(struct loop *loop, uint16_t id);
