/*
 * Appends to the write-ahead log. Facts gather in one buffer while the other is being written and
 * synced, so the slower the disk, the more each sync carries.
 */
#pragma once

#include "engine/store/recovery.h"
#include "engine/store/spare.h"

/* No command starts once the open batch is this large, so any may log the rest of LOG_BATCH_MAX. */
#define LOG_BATCH_FULL (4 * MIB)

/* Of the batches since the checkpoint that the start was from. */
struct log_totals {
    uint64_t bytes, facts; /* sizes, with headers and padding and without */
};

struct log {
    struct files *files;
    struct log_place end; /* after the batch that is being written */
    struct batch_header synced;
    struct log_totals totals;
    uint64_t epoch;
    uint64_t syncs;

    int file;
    uint64_t prepared_size; /* of this file; past it, writes append */
    struct spare spare;
    uint64_t next_spare_offset;
    bool closing; /* it needs no further spare */

    uint8_t *open, *sealed; /* each starts with room for a header */
    size_t open_size;       /* of its facts */
    struct file_job job;
    bool writing;
    int error; /* final: the kernel may have dropped the pages, so a sync is never retried */
};

/* Makes the recovered files durable, removes all else of the log's, and begins a new epoch. */
int log_open(struct log *log, struct files *files, const struct recovery *recovery,
             struct failure *failure);

/* No job may be running. */
void log_close(struct log *log);

static inline uint8_t *log_end(const struct log *log)
{
    return log->open + sizeof(struct batch_header) + log->open_size;
}

static inline size_t log_room(const struct log *log)
{
    return LOG_BATCH_MAX - sizeof(struct batch_header) - log->open_size;
}

/* Starts writing the open batch. It is durable once `writing` is false, unless `error` is set. */
void log_write(struct log *log);

/* So that the next batch can begin a file: the first while there is no spare, then the second. */
void log_prepare_small_file(struct log *log);
void log_switch_file(struct log *log);

void log_stop_preparing(struct log *log);
bool log_busy(const struct log *log);
