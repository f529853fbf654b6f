#include "engine/tasks/future.h"

#include "engine/core/writer.h"

#include <stdlib.h>

void futures_init(struct futures *futures)
{
    TAILQ_INIT(&futures->all);
}

static void free_progress(const struct task *task, void *progress)
{
    (task->free_progress ? task->free_progress : free)(progress);
}

static void discard(struct futures *futures, struct future *future)
{
    TAILQ_REMOVE(&futures->all, future, in_futures);
    free_progress(future->task, future->progress);
    free(future);
}

void futures_destroy(struct futures *futures)
{
    for (struct future *future = TAILQ_FIRST(&futures->all), *next; future; future = next) {
        next = TAILQ_NEXT(future, in_futures);
        discard(futures, future);
    }
}

struct future *future_start(struct call *call, const struct task *task, int64_t number,
                            void *progress)
{
    struct future *future = malloc(sizeof *future);
    if (!future) {
        free_progress(task, progress);
        REFUSE(call, HOTSHELF_OOM, "there is no memory to keep track of the work in");
        return NULL;
    }
    *future = (struct future){.task = task, .number = number, .progress = progress};
    TAILQ_INSERT_TAIL(&call->writer->futures->all, future, in_futures);
    return call->request->wait->future = future;
}

static struct future *find_from(struct future *future, const struct task *task, int64_t number)
{
    while (future && (future->task != task || (number != UNSET && future->number != number)))
        future = TAILQ_NEXT(future, in_futures);
    return future;
}

struct future *future_find(struct futures *futures, const struct task *task, int64_t number)
{
    return find_from(TAILQ_FIRST(&futures->all), task, number);
}

struct future *future_find_running(struct futures *futures, const struct task *task, int64_t number)
{
    struct future *future = future_find(futures, task, number);
    while (future && future->ended)
        future = find_from(TAILQ_NEXT(future, in_futures), task, number);
    return future;
}

size_t future_count_running(struct futures *futures, const struct task *task)
{
    size_t count = 0;
    for (struct future *future = future_find(futures, task, UNSET); future;
         future = find_from(TAILQ_NEXT(future, in_futures), task, UNSET))
        count += !future->ended;
    return count;
}

void future_complete(struct writer *writer, struct future *future)
{
    writer->futures->endings++;
    heap_touch(&writer->state.heap); /* waits are looked at when a batch is published */
    if (future && future->abandoned)
        discard(writer->futures, future);
    else if (future)
        future->ended = true;
}

hotshelf_status future_collect(struct call *call)
{
    struct future *future = future_of(call);
    hotshelf_status status = future->status;
    *call->refusal = future->refusal;
    call->request->wait->future = NULL;
    discard(call->writer->futures, future);
    return status;
}

void future_abandon(struct futures *futures, struct wait *wait)
{
    if (wait->future && (wait->future->ended || !wait->future->progress))
        discard(futures, wait->future);
    else if (wait->future)
        wait->future->abandoned = true;
    wait->future = NULL;
}

hotshelf_status future_await(struct call *call)
{
    struct wait *wait = call->request->wait;
    if (!wait) {
        call->writer->exhausted.status = HOTSHELF_TRYAGAIN;
        return REFUSE(call, HOTSHELF_TRYAGAIN, "the request has to wait");
    }
    wait->most_ms = UNSET;
    wait->for_futures = true;
    wait->seen = call->writer->futures->endings;
    return command_wait(call);
}
