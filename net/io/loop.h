/*
 * The event loop: sockets and file jobs, on one thread. Calls only queue work. It reaches the
 * kernel in loop_submit() or loop_run(), and callbacks come only from loop_run().
 */
#pragma once

#include "engine/wal/files.h"
#include "shm/base/failure.h"

struct loop;
struct transport;

#define LOOP_WATCHES_MAX 11 /* calls of loop_accept() and loop_watch() together */

/* Running at once. A job has ended by the time of its callback. */
#define LOOP_JOBS_MAX FILES_JOBS_MAX

enum loop_kind {
    LOOP_BEST, /* io_uring, or else epoll */
    LOOP_URING,
    LOOP_EPOLL,
};

/*
 * The calling thread is the only one that may use the loop. After a success the text of `failure`
 * is empty, unless LOOP_BEST fell back to epoll: then it is a notice that says why.
 */
int loop_create(struct loop **result, enum loop_kind kind, struct failure *failure);

/* For another thread to call: a loop of the same kind as `model`, which runs no file jobs. */
int loop_create_for_sockets(struct loop **result, const struct loop *model,
                            struct failure *failure);

/* "io_uring" or "epoll". */
const char *loop_name(const struct loop *loop);

/* Close every transport first. File jobs that are running finish, and their callbacks run. */
void loop_destroy(struct loop *loop);

/*
 * Before an exec, with no file job running: takes back all that the kernel is doing with sockets.
 * What it has already received or accepted is still called back. The loop cannot be run again.
 */
int loop_freeze(struct loop *loop);

void loop_submit(struct loop *loop);

/* Waits up to `timeout_ms` for an event, then runs the callbacks of all that have come. */
int loop_run(struct loop *loop, int64_t timeout_ms);

/* The caller keeps `fd`, until the loop is destroyed. */
void loop_accept(struct loop *loop, int fd, void (*accepted)(void *context, int fd), void *context);

/* After an accept has failed, as when descriptors run out, none is tried until this is called. */
void loop_resume_accepting(struct loop *loop);

/* Calls back when `fd` is readable, until the callback returns false. */
void loop_watch(struct loop *loop, int fd, bool (*readable)(void *context), void *context);

/* No job waits for another, so they finish in any order. */
void loop_start_job(struct loop *loop, int directory_fd, struct file_job *job);

/* A transport is a connected socket in a loop, or a layer over one. Its owner's callbacks: */
struct transport_events {
    void (*received)(void *owner, struct bytes bytes);
    void (*sent)(void *owner); /* all that the last transport_send() took has left */
    /* Zero when the peer has finished sending, and may still read; else a negative errno. */
    void (*ended)(void *owner, int error);
};

/* Takes over a connected socket, paused. Null if out of memory; the caller then keeps it. */
struct transport *transport_open(struct loop *loop, int fd, const struct transport_events *events,
                                 void *owner);

#define TRANSPORT_READ_ONCE_SIZE (2 * KIB)

enum transport_flow {
    TRANSPORT_PAUSED,    /* a receive that is under way may still deliver */
    TRANSPORT_READ_ONCE, /* receives once, up to TRANSPORT_READ_ONCE_SIZE, and is then paused */
    TRANSPORT_FLOWING,
};

void transport_set_flow(struct transport *transport, enum transport_flow flow);

/*
 * Takes a prefix of `bytes` and returns its size, which is zero while an earlier send is running.
 * If the socket takes all of them at once, no send is left running, and no callback follows.
 */
int64_t transport_send(struct transport *transport, struct bytes bytes);
bool transport_sending(const struct transport *transport);

/* Once nothing is being sent: tells the peer that no more will be. Receiving goes on. */
void transport_finish(struct transport *transport);

/* After loop_freeze(): what transport_send() has taken, and the socket has not. */
struct bytes transport_unsent(const struct transport *transport);

/* Never call it from a callback. No callback follows, and what is still being sent may be lost. */
void transport_close(struct transport *transport);
