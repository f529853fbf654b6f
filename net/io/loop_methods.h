/* What each kind of loop provides. loop.h says what the methods must do. */
#pragma once

#include "net/io/loop.h"

#define TRANSPORT_SEND_MAX (256 * KIB)
#define TRANSPORT_DIRECT_MIN (8 * KIB) /* from this size, send() costs less than a copy */

struct loop_methods {
    enum loop_kind kind;
    void (*destroy)(struct loop *loop);
    void (*submit)(struct loop *loop);
    int (*run)(struct loop *loop, int64_t timeout_ms);
    void (*accept)(struct loop *loop, int fd, void (*accepted)(void *context, int fd),
                   void *context);
    void (*resume_accepting)(struct loop *loop);
    void (*watch)(struct loop *loop, int fd, bool (*readable)(void *context), void *context);
    void (*start_job)(struct loop *loop, int directory_fd, struct file_job *job);
    struct transport *(*open_transport)(struct loop *loop, int fd,
                                        const struct transport_events *events, void *owner);
    int (*freeze)(struct loop *loop); /* null if the kernel does nothing between two runs */
};

struct transport_methods {
    void (*set_flow)(struct transport *transport, enum transport_flow flow);
    int64_t (*send)(struct transport *transport, struct bytes bytes);
    bool (*sending)(const struct transport *transport);
    void (*close)(struct transport *transport);
    struct bytes (*unsent)(const struct transport *transport);
    void (*finish)(struct transport *transport); /* null for a bare socket */
};

/* Each kind embeds these two in structs of its own. */
struct loop {
    const struct loop_methods *methods;
};

struct transport {
    const struct transport_methods *methods;
    int fd; /* of a bare socket, which loop.c may then use directly; else -1 */
};

/* These set `result` only on success. */
int uring_create(struct loop **result, struct failure *failure);
int epoller_create(struct loop **result, bool runs_jobs, struct failure *failure);
