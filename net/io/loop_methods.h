/* What each kind of loop provides. loop.h says what the methods must do. */
#pragma once

#include "net/io/loop.h"

#define STREAM_SEND_MAX (256 * KIB)
#define STREAM_DIRECT_MIN (8 * KIB) /* from here, a system call costs less than a copy */

struct loop_methods {
    const char *name;
    void (*destroy)(struct loop *loop);
    void (*submit)(struct loop *loop);
    int (*run)(struct loop *loop, int64_t timeout_ms);
    void (*accept)(struct loop *loop, int fd, void (*accepted)(void *context, int fd),
                   void *context);
    void (*resume_accepting)(struct loop *loop);
    void (*watch)(struct loop *loop, int fd, bool (*readable)(void *context), void *context);
    void (*start_job)(struct loop *loop, int directory_fd, struct file_job *job);
    struct stream *(*open_stream)(struct loop *loop, int fd, const struct stream_events *events,
                                  void *owner);
};

struct stream_methods {
    void (*set_flow)(struct stream *stream, enum stream_flow flow);
    int64_t (*send)(struct stream *stream, struct bytes bytes);
    bool (*sending)(const struct stream *stream);
    void (*close)(struct stream *stream);
};

/* Each kind embeds these two in structs of its own. */
struct loop {
    const struct loop_methods *methods;
};

struct stream {
    const struct stream_methods *methods;
    int fd;
};

/* These set `result` only on success. */
int uring_create(struct loop **result, struct failure *failure);
int epoller_create(struct loop **result, struct failure *failure);
