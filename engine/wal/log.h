/*
 * Appends to the write-ahead log. Facts gather in one buffer while the other is being written and
 * synced, so the slower the disk, the more each sync carries.
 *
 * A failed sync is never just retried, as the kernel may have dropped the pages. But a batch that
 * finds the disk full is written again, whole, from this buffer, until it fits: the log "stalls".
 * No sector of it holds anything that was synced before.
 */
#pragma once

#include "engine/wal/log_space.h"
#include "engine/wal/recovery.h"
#include "engine/wal/wal_prealloc.h"
#include "shm/base/handover.h"

/* Of the batches since the checkpoint that the start was from. */
struct log_totals {
    uint64_t bytes, facts; /* sizes, with headers and padding and without */
};

struct log {
    struct files *files;
    struct log_place end; /* after the batches that are being written */
    struct log_place synced;
    struct log_totals totals;
    uint64_t epoch;
    uint32_t flags;    /* for the batches that it seals */
    uint64_t doubtful; /* see batch_doubt_after() */
    uint64_t syncs;

    int file;
    uint64_t prepared_size; /* of this file; past it, the log moves on as soon as it can */
    uint64_t file_size;
    struct wal_prealloc prealloc;
    uint64_t next_wal_prealloc_offset;
    bool closing; /* no further file is to be preallocated */

    uint8_t *open, *sealed; /* each starts with room for a header */
    size_t open_size;       /* of its facts */
    /* In a follower, the open buffer has whole batches instead: their size, and the last one. */
    size_t received_size;
    struct batch_header received;
    struct file_job job;
    bool writing;
    int error; /* final */

    struct log_space space;
    int64_t measure_ms; /* on the monotonic clock: when the disk may next be measured */
    enum {
        LOG_FLOWING,
        LOG_STALLED, /* `writing` is still true, though no job is running */
        LOG_REWRITING,
    } stall;
    bool is_stopping; /* a full disk is now a final error */
};

/*
 * Makes the recovered files durable, and removes all else of the log's that is not from file number
 * `oldest` on. A new log must begin with a batch that is empty.
 */
int log_open(struct log *log, struct files *files, const struct recovery *recovery, uint32_t oldest,
             struct failure *failure);

/* With nothing left to write. In the successor, this takes the place of log_open(). */
void log_hand_over(struct log *log, struct files *files, struct handover *handover);

/* No job may be running. */
void log_close(struct log *log);

static inline uint8_t *log_end(const struct log *log)
{
    return log->open + sizeof(struct batch_header) + log->open_size;
}

static inline size_t log_room(const struct log *log)
{
    size_t used = sizeof(struct batch_header) + log->open_size;
    return log->space.batch_max - MIN(log->space.batch_max, used);
}

/* In each turn, before any write. Measures the disk now and then, and retries a stalled batch. */
void log_watch_disk(struct log *log, int64_t steady_ms);

/* Says whether events cannot leave memory for want of disk, which then counts as full. */
void log_set_starved(struct log *log, bool is_starved);

/* Between requests: so much of a frame of events is being written, or none. */
void log_set_frame_bytes(struct log *log, uint64_t bytes);

/* What the batches that have been admitted will yet take of the disk's free space. */
uint64_t log_promised_bytes(const struct log *log);

/* When log_watch_disk() has to be called even if nothing happens, or INT64_MAX. */
static inline int64_t log_retry_ms(const struct log *log)
{
    return log->stall == LOG_STALLED ? log->measure_ms : INT64_MAX;
}

/* Starts writing the open batch. It is durable once `writing` is false, unless `error` is set. */
void log_write(struct log *log);

/*
 * Takes a copy of a leader's batch, whose facts follow its header. -EAGAIN until more has been
 * written or the disk has room, or -EBADMSG if it is not the next of this log.
 */
int log_receive(struct log *log, const struct batch_header *header, struct bytes facts);

/* As log_write(), for all that has been received. Those batches stay in memory until the next. */
struct bytes log_write_received(struct log *log);

/*
 * So that the next batch can begin a file: call the first while none is prepared, then the second.
 */
void log_prepare_small_file(struct log *log);
void log_switch_file(struct log *log);

void log_stop_preparing(struct log *log);
bool log_busy(const struct log *log);
