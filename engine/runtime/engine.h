/*
 * The engine as its host drives it, from one thread. It has no clock and makes no system call of
 * its own beyond the segment's: the host hands it the time, and a file layer.
 *
 * Each turn, the host calls engine_set_time(), runs timers and requests, and calls engine_commit().
 * Writes gather in the open batch while the one before it syncs. A reply that was made from the
 * latest state must not leave before engine_published() has reached the engine_pending() of that
 * moment.
 *
 * An engine either leads, and decides, or follows, and applies what a leader has decided. What the
 * host does to replicate is in replica.h.
 */
#pragma once

#include "engine/checkpoint/checkpointer.h"
#include "engine/core/probe.h"
#include "engine/runtime/applier.h"
#include "engine/runtime/id_skip.h"
#include "engine/wal/wal_end_marker.h"

/* How far stored time may be ahead of the clock, and simply stand still until that catches up. */
#define ENGINE_AHEAD_MAX_MS (60 * SECOND_MS)

struct engine_options {
    struct state_options state;
    hotshelf_ack ack;
    struct checkpoint_options checkpoint;
    bool follows;
    uint64_t epoch_seen; /* a leader's epoch is above this, as well as above its log's */
};

struct engine {
    struct writer writer;
    struct checkpointer checkpointer;
    struct wal_end_marker end_marker;
    hotshelf_ack ack;
    int64_t clock_ms;  /* the latest wall time seen */
    int64_t steady_ms; /* monotonic */
    bool rewinds;      /* see engine_rewind() */
    struct id_debt id_debt;

    uint64_t open_batch;
    uint64_t published_batch;
    uint64_t sealed_position; /* the view that includes the batch before the open one */
    uint64_t before_sealed;   /* the log's last batch when that one was sealed */

    /* Under HOTSHELF_ACK_MEMORY: since when facts have been waiting, and being synced. */
    int64_t unwritten_since_ms, syncing_since_ms;
    bool closing;

    int64_t timers_rest_until_ms; /* after they found no room */

    bool leads;
    bool abandoned;
    bool in_doubt;       /* it has recovered a batch that may never have reached a follower */
    int64_t mark_due_ms; /* for an empty batch, which shows a later start that the last one did */
    struct applier applier;

    /* The host keeps these up to date. Their defaults are those of a server on its own. */
    bool takes_writes;
    int64_t lease_until_ms; /* from then on it publishes nothing, and writes no more log */
    uint64_t replicated;    /* the last batch that a follower is known to have */
};

/* Recovers the state from `files`. The engine must not move afterwards. */
int engine_open(struct engine *engine, const struct engine_options *options, struct files *files,
                struct recovery *recovery, struct failure *failure);

/* No file job may be running. */
void engine_close(struct engine *engine);

void engine_set_time(struct engine *engine, int64_t wall_ms, int64_t steady_ms);

/* The engine's time, which a manual clock or a wall clock that stepped back sets apart. */
int64_t engine_now_ms(const struct engine *engine);

/*
 * Forgets the latest wall time seen. If the stored time is then far ahead of the next that is set,
 * it is brought back to that as soon as this engine leads.
 */
void engine_rewind(struct engine *engine);

/* Whether a write may run now. If not, it can once more has been synced, or replicated. */
bool engine_admits(const struct engine *engine);

/* Each replies, also when it refuses. */
hotshelf_status engine_read(struct engine *engine, const struct request *request, bool latest,
                            struct reply *reply);
hotshelf_status engine_write(struct engine *engine, const struct request *request,
                             struct reply *reply);

/* For the engine's own parts: a call that may emit facts, with no request. */
struct call engine_call(struct engine *engine, struct refusal *refusal);

/* Whether a request that has asked to wait should run again, now that more is published. */
bool engine_wait_is_over(struct engine *engine, const struct wait *wait);

/* Whether engine_run_timers() has work now, a checkpoint's included. That does one short slice. */
bool engine_timers_due(struct engine *engine);
void engine_run_timers(struct engine *engine);

/* The batch that will publish the latest state. */
uint64_t engine_pending(const struct engine *engine);

static inline uint64_t engine_published(const struct engine *engine)
{
    return engine->published_batch;
}

/*
 * Publishes what has been synced, and starts syncing what is new. Call it after every turn and
 * every finished file job. An error is final: nothing more will be published.
 */
int engine_commit(struct engine *engine, struct failure *failure);

/* The monotonic time by which a turn is due even if nothing happens, or UNSET. */
int64_t engine_deadline_ms(struct engine *engine);

/* Begins a clean stop, with a checkpoint. Take turns, without requests, until it is idle. */
void engine_finish(struct engine *engine);

/* The same, without a checkpoint. Whatever is not published by now never will be. */
void engine_abandon(struct engine *engine);
bool engine_idle(const struct engine *engine);
