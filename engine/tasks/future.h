/*
 * A future carries the outcome of a task's big work back to the request that began it, which waits
 * meanwhile. The work goes on whether or not the client is still there. Futures are in the writer's
 * private memory and are lost in a restart, so whatever is half built must be safe to leave.
 */
#pragma once

#include "engine/command/command.h"
#include "engine/tasks/task.h"

#include <sys/queue.h>

struct future {
    TAILQ_ENTRY(future) in_futures;
    const struct task *task; /* that does the work */
    int64_t number;          /* by which the domain knows it */
    void *progress;          /* the domain's; see `free_progress` in struct task */
    bool ended, abandoned;
    hotshelf_status status;
    struct refusal refusal;
    int64_t result;
};

struct futures {
    TAILQ_HEAD(, future) all; /* oldest first */
    uint64_t endings;         /* of any big work, with a future or without */
};

struct writer;

void futures_init(struct futures *futures);
void futures_destroy(struct futures *futures);

/* For a request that can wait. Takes `progress` over. Without memory, refuses and gives null. */
struct future *future_start(struct call *call, const struct task *task, int64_t number,
                            void *progress);

/* The oldest future of a task that has this number, or with UNSET any. Null if there is none. */
struct future *future_find(struct futures *futures, const struct task *task, int64_t number);

/* The same, passing over those that have ended and wait to be collected. */
struct future *future_find_running(struct futures *futures, const struct task *task,
                                   int64_t number);

/* How many of a task's have not ended. */
size_t future_count_running(struct futures *futures, const struct task *task);

/* Says that some big work has ended, with `future` (which may be null) holding its outcome. */
void future_complete(struct writer *writer, struct future *future);

/* The future that the call's request started on an earlier run, or null. */
static inline struct future *future_of(const struct call *call)
{
    return call->request->wait ? call->request->wait->future : NULL;
}

/* Ends the request's future, and returns its status and refusal as the request's own. */
hotshelf_status future_collect(struct call *call);

/* For a wait whose request will never run again. */
void future_abandon(struct futures *futures, struct wait *wait);

/*
 * A handler returns this to be run again when some big work has ended. Inside an EXEC, all of that
 * is undone and waits.
 */
hotshelf_status future_await(struct call *call);
