/*
 * The event loop: sockets and file jobs, on one thread. Calls only queue work. It reaches the
 * kernel in loop_submit() or loop_run(), and callbacks come only from loop_run().
 */
#pragma once

#include "engine/wal/files.h"
#include "shm/base/failure.h"

struct loop;
struct stream;

#define LOOP_WATCHES_MAX 8 /* calls of loop_accept() and loop_watch() together */
#define LOOP_JOBS_MAX 4    /* at once; a job no longer counts when its callback runs */

enum loop_kind {
    LOOP_BEST, /* io_uring, or else epoll */
    LOOP_URING,
    LOOP_EPOLL,
};

/*
 * The calling thread is the only one that may use the loop. After a success the text of `failure`
 * is empty, unless LOOP_BEST had to settle for epoll: then it is a notice that says why.
 */
int loop_create(struct loop **result, enum loop_kind kind, struct failure *failure);

/* "io_uring" or "epoll". */
const char *loop_name(const struct loop *loop);

/* Every stream must have been closed. File jobs that are running finish first, with callbacks. */
void loop_destroy(struct loop *loop);

void loop_submit(struct loop *loop);

/* Waits up to `timeout_ms` for an event, then runs the callbacks of all that have come. */
int loop_run(struct loop *loop, int64_t timeout_ms);

/* The caller keeps `fd`, until the loop is destroyed. */
void loop_accept(struct loop *loop, int fd, void (*accepted)(void *context, int fd), void *context);

/* Accepting stops when it fails, as for want of descriptors, until this is called. */
void loop_resume_accepting(struct loop *loop);

/* Calls back when `fd` is readable, until the callback returns false. */
void loop_watch(struct loop *loop, int fd, bool (*readable)(void *context), void *context);

/* No job waits for another, so they finish in any order. */
void loop_start_job(struct loop *loop, int directory_fd, struct file_job *job);

struct stream_events {
    void (*received)(void *owner, struct bytes bytes);
    void (*sent)(void *owner); /* all of the last stream_send() */
    /* Zero when the peer has finished sending, and may still read; else a negative errno. */
    void (*ended)(void *owner, int error);
};

/* Takes over a connected socket, paused. Null if out of memory; the caller then keeps it. */
struct stream *stream_open(struct loop *loop, int fd, const struct stream_events *events,
                           void *owner);

#define STREAM_SIP_SIZE (2 * KIB)

enum stream_flow {
    STREAM_PAUSED,  /* soon: what the kernel has already taken in still comes */
    STREAM_SIPPING, /* receives once, up to STREAM_SIP_SIZE, and is then paused */
    STREAM_FLOWING,
};

void stream_set_flow(struct stream *stream, enum stream_flow flow);

/*
 * Takes the start of `bytes` and returns how much: none while an earlier send is running. If the
 * socket takes all of them at once, no send is left running, and no callback follows.
 */
int64_t stream_send(struct stream *stream, struct bytes bytes);
bool stream_sending(const struct stream *stream);

/* Not from within a callback. None comes afterwards, and what is still being sent may be lost. */
void stream_close(struct stream *stream);
