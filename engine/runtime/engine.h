/*
 * The engine, as its host drives it from one thread. It has no clock and makes no system call of
 * its own beyond the segment's: the host hands it the time, and a file layer.
 *
 * Each turn, the host calls engine_set_time(), runs tasks and requests, and calls engine_commit().
 * This is group commit: writes gather in the open batch while the one before it syncs. A reply that
 * was made from the latest state must not leave before engine_published() has reached the
 * engine_pending() of that moment.
 *
 * An engine either leads, and decides, or follows, and applies what a leader has decided. replica.h
 * has what the host needs to replicate, and engine_stats.h what it reports.
 */
#pragma once

#include "engine/checkpoint/checkpoint_options.h"
#include "engine/command/command.h"
#include "engine/core/state_config.h"
#include "engine/wal/recovery.h"
#include "shm/segment/segment.h"

/* How far stored time may be ahead of the clock, and simply stand still until that catches up. */
#define ENGINE_AHEAD_MAX_MS (60 * SECOND_MS)

#define ENGINE_PROBES_MAX 32

struct engine;
struct retries;
struct watched_keys;

struct engine_options {
    struct state_options state;
    hotshelf_ack ack;
    struct checkpoint_options checkpoint;
    bool follows;
    uint64_t epoch_seen; /* a leader's epoch is above this, as well as above its log's */
    /* Tests make these tiny. Zero is the default of each: see struct spill_options. */
    uint64_t spill_after_events;
    size_t event_frame_bytes, event_file_bytes;
};

/* A closed engine, or null without memory. It can be opened and closed any number of times. */
struct engine *engine_create(void);

/* Closes it first. Null is ignored. */
void engine_destroy(struct engine *engine);

/* Recovers the state from `files`. */
int engine_open(struct engine *engine, const struct engine_options *options, struct files *files,
                struct recovery *recovery, struct failure *failure);

/* No file job may be running. */
void engine_close(struct engine *engine);

/*
 * What attached readers map. The host fills in the parts of its header that are about the server.
 */
const struct segment *engine_segment(const struct engine *engine);

/* Time */

void engine_set_time(struct engine *engine, int64_t wall_ms, int64_t steady_ms);

/* The engine's time, which a manual clock or a wall clock that stepped back sets apart. */
int64_t engine_now_ms(const struct engine *engine);

/* The time of the latest change, which a restart goes on from. */
int64_t engine_stored_ms(const struct engine *engine);

/* The latest wall time seen. */
int64_t engine_clock_ms(const struct engine *engine);

/*
 * Forgets the latest wall time seen. If the stored time is then far ahead of the next that is set,
 * it is brought back to that as soon as this engine leads.
 */
void engine_rewind(struct engine *engine);

/* Requests */

/*
 * Makes the lookups of up to ENGINE_PROBES_MAX requests that are about to run, side by side. They
 * may not be run after the next call of this, unless they are bound again.
 */
void engine_probe(struct engine *engine, struct request *const *requests, size_t count);

/* Whether a write may run now. If not, it can once more has been synced, or replicated. */
bool engine_admits(const struct engine *engine);

/* The same for a command with COMMAND_FREES_DISK. */
bool engine_admits_freeing(const struct engine *engine);

/* Whether that is worth waiting for on a full disk: events that are being written may count twice.
 */
bool engine_may_admit_freeing_soon(const struct engine *engine);

/* While it is, no other write is admitted, and none is worth keeping in line. */
bool engine_disk_is_full(const struct engine *engine);

/* Each replies, also when it refuses. A read sees the `latest` state, or else the published one. */
hotshelf_status engine_read(struct engine *engine, const struct request *request, bool latest,
                            struct reply *reply);
hotshelf_status engine_write(struct engine *engine, const struct request *request,
                             struct reply *reply);

/*
 * In place of engine_write(), while a refused BOARD.RECORD is awaited again: see retries.h. The
 * host owns `retries`, as they must outlast the engine's being closed and opened.
 */
hotshelf_status engine_write_among_retries(struct engine *engine, struct retries *retries,
                                           const struct request *request, struct reply *reply);

/* Forgets those that have since been accepted. Not within a transaction. */
void engine_prune_retries(struct engine *engine, struct retries *retries);

/* Takes what a reader on another thread has counted: see reader.h. */
void engine_add_counts(struct engine *engine, struct bytes counts);

/* A running count of the work that writes have done, in which a usual fact is one. */
uint64_t engine_effort(const struct engine *engine);

/* Whether a request that has asked to wait should run again, now that more is published. */
bool engine_wait_is_over(struct engine *engine, const struct wait *wait);

/* Rises when a read that waits for events to come from disk should run again. */
uint64_t engine_event_loads(const struct engine *engine);

/* Why events cannot be written to disk, so that they stay in memory for now; or null. */
const char *engine_events_failure(const struct engine *engine);

/* For a wait whose request will never run again. */
void engine_cancel_wait(struct engine *engine, struct wait *wait);

/* A handler of the host's returns this to be run again when a checkpoint or other big work ends. */
hotshelf_status engine_await_tasks(struct engine *engine, struct call *call);

/*
 * Until the engine is closed, tells the host of each audited command inside a source's message. The
 * request is null if the tenant may not run it.
 */
void engine_audit_nested(struct engine *engine,
                         void (*audit)(void *context, const struct command *command,
                                       const struct request *request, hotshelf_status status),
                         void *context);

/* Has changes of keys noted in the host's table, until the engine is closed. */
void engine_watch_keys(struct engine *engine, struct watched_keys *keys);

/* A sorted set in the `latest` state, or else the published one. Zeros if there is none. */
struct engine_key {
    uint32_t members;
    int64_t expires_ms; /* or UNSET */
};

struct engine_key engine_key(struct engine *engine, struct bytes name, bool latest);

/* Transactions. The host may not commit, or run tasks, while one is open. */

void engine_begin_transaction(struct engine *engine, bool writes);

/*
 * A refused command leaves the others standing. But the whole transaction fails if one runs out of
 * memory or, with TRYAGAIN, if one has to wait for a task. The host can make it fail too.
 */
bool engine_transaction_has_failed(const struct engine *engine);
void engine_fail_transaction(struct engine *engine, hotshelf_status status,
                             const struct refusal *refusal);

/* Keeps all its writes; or, if it has failed, undoes them and gives the refusal. */
hotshelf_status engine_end_transaction(struct engine *engine, struct refusal *refusal);

/* Turns */

/* Whether engine_run_tasks() has background work now. That does one short slice of it. */
bool engine_tasks_due(struct engine *engine);
void engine_run_tasks(struct engine *engine);

/* The batch that will publish the latest state, and the last that has been published. */
uint64_t engine_pending(const struct engine *engine);
uint64_t engine_published(const struct engine *engine);

/*
 * Publishes what has been synced, and starts syncing what is new. Call it after every turn and
 * every finished file job. An error is final: nothing more will be published.
 */
int engine_commit(struct engine *engine, struct failure *failure);

/* The monotonic time by which a turn is due even if nothing happens, or UNSET. */
int64_t engine_deadline_ms(struct engine *engine);

/* Asks for a checkpoint that will hold the latest state. Returns its number among the runs. */
uint64_t engine_request_checkpoint(struct engine *engine);

/* Stopping */

/* Begins a clean stop, with a checkpoint. Take turns, without requests, until it is idle. */
void engine_finish(struct engine *engine);

/* The same, without a checkpoint. Whatever is not published by now never will be. */
void engine_abandon(struct engine *engine);

bool engine_is_abandoned(const struct engine *engine);
bool engine_idle(const struct engine *engine);

/* For a host that stops in haste: the file jobs that are running start no long ones after them. */
void engine_stop_file_jobs(struct engine *engine);
