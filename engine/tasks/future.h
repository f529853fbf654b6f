/*
 * Big work that a request has set going. The timers do it in slices, whether or not the client is
 * still there; a future is how its outcome gets back to the request, which waits meanwhile. Futures
 * are the writer's own and are lost in a restart, so whatever they build must be safe to leave.
 */
#pragma once

#include "engine/command/command.h"

#include <sys/queue.h>

struct future {
    TAILQ_ENTRY(future) in_futures;
    const struct command *command;
    int64_t number; /* by which the domain knows it */
    void *progress; /* the domain's; free() is called on it */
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

/* Adds a future for a request that can wait, and takes `progress`. Null, with a refusal, without
 * memory.
 */
struct future *future_start(struct call *call, int64_t number, void *progress);

/* The oldest future of a command that has this number, or with UNSET any. Null if there is none. */
struct future *future_find(struct futures *futures, const struct command *command, int64_t number);

/* The same, passing over those that have ended and wait to be collected. */
struct future *future_find_running(struct futures *futures, const struct command *command,
                                   int64_t number);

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
