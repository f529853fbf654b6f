/*
 * Reads the kept log batch by batch, behind a server that goes on writing it. It holds each later
 * file open, so a checkpoint can take a file's name away but not its contents.
 */
#pragma once

#include "engine/wal/batch.h"
#include "shm/base/buffer.h"

struct wal_tailer {
    struct files *files;
    struct buffer held;   /* open files, from `file_number` on */
    uint32_t file_number; /* with `offset`, the place of the next batch or of the end of a file */
    uint64_t offset;
    uint8_t *chunk; /* of the file, from `chunk_offset` */
    uint64_t chunk_offset;
    size_t chunk_size, capacity;
};

/* The first of the unbroken run of log files that has this one. Any before a gap is a leftover. */
uint32_t wal_tailer_oldest_file(struct files *files, uint32_t file_number);

/* Each leaves a tailer to be closed, even if it fails. -ENOENT means that a file has gone. */
int wal_tailer_open(struct wal_tailer *tailer, struct files *files, uint32_t file_number,
                    uint64_t offset);

/*
 * Opens at the start of the last file whose first batch is no later than `wanted`, by number and by
 * epoch; failing that, of the oldest.
 */
int wal_tailer_open_before(struct wal_tailer *tailer, struct files *files,
                           const struct log_place *end, const struct batch_header *wanted);

void wal_tailer_close(struct wal_tailer *tailer);

/* Opens the files up to this one. */
int wal_tailer_hold(struct wal_tailer *tailer, uint32_t file_number);

/*
 * Gives the next batch before `end`, as stored and with its facts behind it, until the next call.
 * At `end` it gives null. Only the header is verified.
 */
int wal_tailer_peek(struct wal_tailer *tailer, const struct log_place *end,
                    const struct batch_header **batch);

static inline void wal_tailer_pass(struct wal_tailer *tailer, const struct batch_header *batch)
{
    tailer->offset += batch_span(batch->size);
}
