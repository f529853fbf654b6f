/*
 * A purge removes the last traces of erased users (events/model/erasures.h) from one node: from its
 * segment, and from all its files. Every node does this for itself, and logs nothing of it.
 *
 * The erasures stay in the state until nothing else has the names, so a start after a crash at any
 * stage either purges again or has nothing left to purge.
 */
#pragma once

#include "engine/domains/events/tasks/event_rewrite.h"
#include "engine/tasks/task.h"

/* In the order that they come. Each can be begun again, as after a restart in place. */
enum purge_stage {
    PURGE_IDLE,
    PURGE_LOG,        /* checkpoints replace the log, and show that the erasures are committed */
    PURGE_STREAMS,    /* the events in memory are blanked */
    PURGE_FILES,      /* and those in files */
    PURGE_CACHE,      /* frames that were read from the old files are dropped */
    PURGE_ERASURES,   /* the erasures are forgotten */
    PURGE_LAZY_FREE,  /* what was dropped is freed */
    PURGE_LIMBO,      /* what was freed is released */
    PURGE_BLOCKS,     /* free memory is zeroed */
    PURGE_UNDO,       /* and so are the before-images */
    PURGE_CHECKPOINT, /* a checkpoint replaces the one that had the names, and its image */
};

/* It starts as zeros. */
struct purge {
    enum purge_stage stage;
    int64_t round;                   /* the last whose erasures it is for */
    uint64_t forgotten;              /* how many of those it has */
    int64_t began_ms, rest_until_ms; /* on the monotonic clock */

    /* How far the stage has got. These are zero when it begins. */
    uint32_t part;
    uint64_t next, last;

    struct event_rewrite rewrite;
};

struct engine;

/*
 * Each commit: begins a purge that is due, and moves on the stages that wait for the disk. True if
 * it is waiting for a checkpoint.
 */
bool purge_advance(struct engine *engine);

/* When a commit is due for its sake, on the monotonic clock; or UNSET. */
int64_t purge_due_ms(const struct engine *engine);

/* The other stages are a task. The caller has seen that the heap may be edited. */
bool purge_has_slice(const struct engine *engine);
void purge_step(struct engine *engine, struct budget *budget);

/* No job may be running, for either of these. */
void purge_hand_over(struct purge *purge, struct handover *handover);
void purge_destroy(struct purge *purge);
