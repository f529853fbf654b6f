/*
 * Makes checkpoints in the background, on the writer's thread, a slice between turns of requests.
 *
 * A run pins a snapshot at the end of a batch, and has the log begin a new file with that batch. It
 * writes the snapshot to a draft and, once the draft and the batch are synced, renames the draft.
 * When the rename is durable too, the earlier log files are removed. A run that fails changes
 * nothing.
 *
 * A run begins only once the last checkpoint's image has been removed, and whoever was making it
 * has ended. So an image never outlives its checkpoint, or takes disk or memory that the next one
 * needs. If the disk has plenty of room, the slow part, freeing its blocks, is left until after.
 */
#pragma once

#include "engine/checkpoint/checkpoint_options.h"
#include "engine/checkpoint/saver.h"
#include "engine/core/writer.h"
#include "engine/tasks/task.h"
#include "engine/wal/reclaim.h"

enum checkpoint_stage {
    CHECKPOINT_IDLE,
    CHECKPOINT_CREATING,
    CHECKPOINT_PREPARING,
    CHECKPOINT_READY, /* to be pinned */
    CHECKPOINT_SAVING,
    CHECKPOINT_SEALING,
    CHECKPOINT_RENAMING,
    CHECKPOINT_SYNCING,
    CHECKPOINT_RECLAIMING,
    CHECKPOINT_DISCARDING,
};

enum image_stage {
    IMAGE_NONE,
    IMAGE_BUILDING, /* the host is having it made */
    IMAGE_UNWANTED, /* the same, but the host is to stop that */
    IMAGE_READY,
    IMAGE_REMOVING_DRAFT, /* each of these two says what is to go next */
    IMAGE_REMOVING,
};

struct checkpointer {
    struct writer *writer;
    struct checkpoint_options options;
    enum checkpoint_stage stage;
    bool wanted, closing;
    bool abandoned;           /* a run ends as soon as it can, and no other begins */
    int64_t rest_until_ms;    /* after a failure, on the monotonic clock */
    uint64_t room_at_failure; /* the rest ends early if the disk gets much more */
    /* A run that found the disk too full shows what the next needs, for each byte in memory. */
    double least_share;

    uint64_t runs;          /* that have ended */
    uint64_t last_good_run; /* from 1 */
    struct failure failure; /* of the last that failed */
    uint64_t size;          /* of the checkpoint in force */
    struct log_totals saved, pinned;
    uint32_t start_file_number; /* where the log goes on from the checkpoint in force */
    uint64_t start_batch;       /* that checkpoint's, or a later one */
    uint64_t shared_batch;      /* the last that another node has been seen to have */
    struct reclaim reclaim;
    enum image_stage image;
    int old_image;          /* one that has lost its name, and is to be freed; or negative */
    uint64_t old_image_run; /* once this run has ended */
    bool has_tried_image;   /* of the checkpoint in force */

    struct file_job job;
    bool working; /* the job is running */
    int result;   /* the job's */
    int file;
    bool warm, asked_for_file, walked;
    struct saver saver;
    struct log_place place;
    const struct event_reliance *event_files; /* as they are now */
    struct event_reliance events;             /* as they were at the snapshot */
    uint8_t *frames, *filling, *end;          /* two: one is filled while the other is written */
    uint64_t offset;
    uint64_t facts_seen; /* at the last slice */
};

void checkpointer_init(struct checkpointer *checkpointer, struct writer *writer,
                       const struct checkpoint_options *options, const struct recovery *recovery,
                       uint32_t oldest_file_number, const struct event_reliance *event_files);

/* While it is idle. The successor's has had checkpointer_init(), as for an empty directory. */
void checkpointer_hand_over(struct checkpointer *checkpointer, struct handover *handover);

/* No job may be running. */
void checkpointer_destroy(struct checkpointer *checkpointer);

/* Asks for a run that will hold the latest state, and returns its number. */
uint64_t checkpointer_request(struct checkpointer *checkpointer);

/*
 * Each turn: begins a run that is due, and starts the next file job. A run's end is a job's end.
 * No checkpoint comes into force that includes a later batch than `committed`.
 */
void checkpointer_advance(struct checkpointer *checkpointer, int64_t steady_ms, uint64_t committed);

/* At CHECKPOINT_READY, with the heap just sealed. A leader's does in place of log_write(). */
void checkpointer_pin(struct checkpointer *checkpointer, bool leads);

bool checkpointer_has_slice(const struct checkpointer *checkpointer);

/* Spends the whole budget. */
void checkpointer_step(struct checkpointer *checkpointer, struct budget *budget);

/* Whether none is running or called for. While `closing`, one is for any change since the last. */
bool checkpointer_idle(const struct checkpointer *checkpointer);

static inline void checkpointer_note_shared(struct checkpointer *checkpointer, uint64_t batch)
{
    checkpointer->shared_batch = MAX(checkpointer->shared_batch, batch);
}

/*
 * Whether a run would now delete none of the log, because only this node may have its end. Without
 * those batches it could not show a new leader that they held no acknowledged write, and rejoin.
 */
bool checkpointer_holds_log(const struct checkpointer *checkpointer);
