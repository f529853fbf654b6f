#include "engine/tasks/future.h"

#include "engine/core/writer.h"

#include <stdlib.h>

void jobs_init(struct jobs *jobs)
{
    TAILQ_INIT(&jobs->all);
}

static void discard(struct jobs *jobs, struct job *job)
{
    TAILQ_REMOVE(&jobs->all, job, in_jobs);
    free(job->task);
    free(job);
}

void jobs_destroy(struct jobs *jobs)
{
    for (struct job *job = TAILQ_FIRST(&jobs->all), *next; job; job = next) {
        next = TAILQ_NEXT(job, in_jobs);
        discard(jobs, job);
    }
}

struct job *job_start(struct call *call, int64_t number, void *task)
{
    struct job *job = malloc(sizeof *job);
    if (!job) {
        free(task);
        REFUSE(call, HOTSHELF_OOM, "there is no memory to keep track of the work in");
        return NULL;
    }
    *job = (struct job){.command = call->request->command, .number = number, .task = task};
    TAILQ_INSERT_TAIL(&call->writer->jobs.all, job, in_jobs);
    return call->request->wait->job = job;
}

static struct job *find_from(struct job *job, const struct command *command, int64_t number)
{
    while (job && (job->command != command || (number != UNSET && job->number != number)))
        job = TAILQ_NEXT(job, in_jobs);
    return job;
}

struct job *job_find(struct jobs *jobs, const struct command *command, int64_t number)
{
    return find_from(TAILQ_FIRST(&jobs->all), command, number);
}

struct job *job_find_running(struct jobs *jobs, const struct command *command, int64_t number)
{
    struct job *job = job_find(jobs, command, number);
    while (job && job->ended)
        job = find_from(TAILQ_NEXT(job, in_jobs), command, number);
    return job;
}

void job_end(struct writer *writer, struct job *job)
{
    writer->jobs.endings++;
    heap_touch(&writer->state.heap); /* waits are looked at when a batch is published */
    if (job && job->abandoned)
        discard(&writer->jobs, job);
    else if (job)
        job->ended = true;
}

hotshelf_status job_collect(struct call *call)
{
    struct job *job = job_of(call);
    hotshelf_status status = job->status;
    *call->refusal = job->refusal;
    call->request->wait->job = NULL;
    discard(&call->writer->jobs, job);
    return status;
}

void job_abandon(struct jobs *jobs, struct wait *wait)
{
    if (wait->job && (wait->job->ended || !wait->job->task))
        discard(jobs, wait->job);
    else if (wait->job)
        wait->job->abandoned = true;
    wait->job = NULL;
}

hotshelf_status job_await(struct call *call)
{
    struct wait *wait = call->request->wait;
    if (!wait) {
        call->writer->exhausted.status = HOTSHELF_TRYAGAIN;
        return REFUSE(call, HOTSHELF_TRYAGAIN, "the request has to wait");
    }
    wait->most_ms = UNSET;
    wait->for_jobs = true;
    wait->seen = call->writer->jobs.endings;
    return command_wait(call);
}
