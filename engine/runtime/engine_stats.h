/* What the engine reports about itself, for INFO and the metrics, and what CONFIG SET changes. */
#pragma once

#include "engine/runtime/engine.h"

struct engine_stats {
    uint64_t used_bytes;       /* by the data */
    uint64_t backed_bytes;     /* of the segment, by real memory */
    uint64_t capacity_bytes;   /* that the data may grow to */
    uint64_t available_bytes;  /* that new data of any size can have */
    uint64_t fragmented_bytes; /* free, but as yet only for certain sizes */
    uint64_t defrag_passes, defrag_moves;
    bool is_defragmenting;

    size_t limit_bytes;   /* as --memory has it */
    size_t most_bytes;    /* that it can be raised to */
    size_t restart_bytes; /* the --memory that would give a new start as much room */

    uint64_t log_bytes;                             /* since the last checkpoint */
    uint64_t reconciles[HOTSHELF_FILTER_QUIET + 1]; /* by the filter that stopped them */
    const struct board_meter *board_meters;         /* BOARD_METERS of them */
    const struct claim_meters *claim_meters;
};

struct engine_stats engine_stats(const struct engine *engine);

/* From `limit_bytes` to `most_bytes`. Fails with -ENOMEM, and has then changed nothing. */
int engine_raise_memory(struct engine *engine, size_t bytes);

struct checkpoint_status {
    uint64_t runs;          /* that have ended */
    uint64_t last_good_run; /* from 1 */
    const char *failure;    /* of the last run that failed */
    uint64_t size;          /* of the checkpoint in force */
    bool is_busy;           /* a run is under way, or has been asked for */
};

struct checkpoint_status engine_checkpoints(const struct engine *engine);

struct purge_status {
    uint64_t erasures;   /* of which this node may still have traces */
    int64_t running_ms;  /* how long the purge that is under way has taken, or UNSET */
    const char *failure; /* of its rewriting a file of events, or null */
};

struct purge_status engine_purge(const struct engine *engine);

/* Brings the meters of kinds up to date, and gives them: KIND_METERS of them. */
const struct kind_meter *engine_kind_meters(struct engine *engine);

hotshelf_ack engine_ack(const struct engine *engine);

/* How long the oldest deadline has waited for its task. Zero on a follower. */
int64_t engine_task_lag_ms(struct engine *engine);

/* Whether a write of the log is under way, and how many there have been. */
bool engine_is_syncing(const struct engine *engine);
uint64_t engine_syncs(const struct engine *engine);

/* Tells the log's writes from the other jobs that the engine gives its file layer. */
bool engine_is_log_write(const struct engine *engine, const struct file_job *job);
