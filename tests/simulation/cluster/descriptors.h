/* File descriptors, and the calls that work on any kind: close, poll and epoll. Also eventfds. */
#pragma once

#include "simulation/cluster/fibers.h"

#include <errno.h>

#define DESCRIPTORS_MAX 256

struct description;

struct description_kind {
    const char *name;
    uint32_t (*poll)(const struct description *description); /* optional: POLLIN and the like */
    void (*release)(struct description *description);        /* optional: after the last close */
};

/* What descriptors refer to; each kind embeds it first. It is never freed, so never dangles. */
struct description {
    const struct description_kind *kind;
    uint32_t references;
    uint64_t changes; /* for edge-triggered epoll */
    struct waiters waiters;
};

struct descriptor_table {
    struct description *open[DESCRIPTORS_MAX];
};

/* Returns the lowest free descriptor of the running process. */
int descriptor_open(struct description *description);

/* Fails the run unless `fd` is open in the running process, and of that kind if one is given. */
void *descriptor_get(int fd, const struct description_kind *kind);

/* Gives another table the running process's `fd`, as `new_fd`. */
void descriptor_share(int fd, struct descriptor_table *table, int new_fd);
void descriptors_close_all(struct descriptor_table *table);

/* Wakes those that poll it. */
void description_changed(struct description *description);

/* Adds to the count of an eventfd, from any process. */
void description_signal(struct description *eventfd);

/* Turns a negative errno into a system call's way of failing. */
static inline int64_t system_result(int64_t result)
{
    if (result < 0)
        errno = (int)-result;
    return result < 0 ? -1 : result;
}
