/*
 * Big work that a request has set going. The timers do it in slices, whether or not the client is
 * still there; a job is how its outcome gets back to the request, which waits meanwhile. Jobs are
 * the writer's own and are lost in a restart, so whatever they build must be safe to leave.
 */
#pragma once

#include "engine/command/command.h"

#include <sys/queue.h>

struct job {
    TAILQ_ENTRY(job) in_jobs;
    const struct command *command;
    int64_t number; /* by which the domain knows it */
    void *task;     /* the domain's; free() is called on it */
    bool ended, abandoned;
    hotshelf_status status;
    struct refusal refusal;
    int64_t result;
};

struct jobs {
    TAILQ_HEAD(, job) all; /* oldest first */
    uint64_t endings;      /* of any big work, with a job or without */
};

struct writer;

void jobs_init(struct jobs *jobs);
void jobs_destroy(struct jobs *jobs);

/* Adds a job for a request that can wait, and takes `task`. Null, with a refusal, without memory.
 */
struct job *job_start(struct call *call, int64_t number, void *task);

/* The oldest job of a command that has this number, or with UNSET any. Null if there is none. */
struct job *job_find(struct jobs *jobs, const struct command *command, int64_t number);

/* The same, passing over those that have ended and wait to be collected. */
struct job *job_find_running(struct jobs *jobs, const struct command *command, int64_t number);

/* Says that some big work has ended, with `job` (which may be null) holding its outcome. */
void job_end(struct writer *writer, struct job *job);

/* The job that the call's request started on an earlier run, or null. */
static inline struct job *job_of(const struct call *call)
{
    return call->request->wait ? call->request->wait->job : NULL;
}

/* Ends the request's job, and returns its status and refusal as the request's own. */
hotshelf_status job_collect(struct call *call);

/* For a wait whose request will never run again. */
void job_abandon(struct jobs *jobs, struct wait *wait);

/*
 * A handler returns this to be run again when some big work has ended. Inside an EXEC, all of that
 * is undone and waits.
 */
hotshelf_status job_await(struct call *call);
