/* Queues of sessions or connections, each of which has a link of its own for every queue. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

struct queue_link {
    TAILQ_ENTRY(queue_link) entry;
    bool queued;
};

TAILQ_HEAD(queue, queue_link);

/* At the back, unless it is in the queue already. */
static inline void queue_add(struct queue *queue, struct queue_link *link)
{
    if (!link->queued)
        TAILQ_INSERT_TAIL(queue, link, entry);
    link->queued = true;
}

/* At the front, if `ahead` is null. */
static inline void queue_insert_after(struct queue *queue, struct queue_link *ahead,
                                      struct queue_link *link)
{
    if (ahead)
        TAILQ_INSERT_AFTER(queue, ahead, link, entry);
    else
        TAILQ_INSERT_HEAD(queue, link, entry);
    link->queued = true;
}

static inline void queue_remove(struct queue *queue, struct queue_link *link)
{
    if (link->queued)
        TAILQ_REMOVE(queue, link, entry);
    link->queued = false;
}
