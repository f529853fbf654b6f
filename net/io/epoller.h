/*
 * What the parts of the epoll loop share. It is level-triggered, and each descriptor gets a bounded
 * share of a turn; the kernel puts one that is still ready behind the others.
 */
#pragma once

#include "net/io/file_threads.h"
#include "net/io/loop_methods.h"

#include <sys/epoll.h>
#include <sys/queue.h>

#define EPOLLER_RECEIVE_SIZE (64 * KIB)

/* A descriptor in the epoll set. An event's user data points at one of these. */
struct epoller_source {
    void (*ready)(struct epoller_source *source, uint32_t events);
    struct epoller *epoller;
    int fd;
    uint32_t interest; /* the events registered; while there are none, `ready` is not called */
};

/* A listening socket, or a descriptor that is watched. */
struct epoller_watch {
    struct epoller_source source;
    void (*accepted)(void *context, int fd);
    bool (*readable)(void *context);
    void *context;
};

TAILQ_HEAD(epoller_transports, epoller_transport);

struct epoller {
    struct loop loop;
    int fd;
    int error; /* the first that could not be returned at once; loop_run() returns it */
    struct epoller_watch watches[LOOP_WATCHES_MAX];
    size_t watch_count;
    struct file_threads threads;
    struct epoller_source job_finished;
    struct epoller_transports unsent;     /* have a send that has not been tried */
    struct epoller_transports unreported; /* have a finished send whose callback is due */
    char received[EPOLLER_RECEIVE_SIZE];
};

static inline struct epoller *epoller_of(struct loop *loop)
{
    return OWNER_OF(loop, struct epoller, loop);
}

int epoller_add(struct epoller_source *source);
void epoller_remove(struct epoller_source *source);

/* Makes a system call only if the interest changes. */
void epoller_set_interest(struct epoller_source *source, uint32_t interest);

struct transport *epoller_open_transport(struct loop *loop, int fd,
                                         const struct transport_events *events, void *owner);
void epoller_try_sends(struct epoller *epoller);
void epoller_report_sends(struct epoller *epoller);
