/*
 * The log's next file, written full of zeros in the background. Overwriting allocated blocks spares
 * each sync a change of metadata. Nothing waits for a spare: until one is ready, or if it cannot be
 * made, the log appends to the file that it has.
 */
#pragma once

#include "engine/wal/batch.h"

struct wal_prealloc {
    struct files *files;
    struct file_job job;
    struct file_name name;
    char *zeros;
    int file;
    uint64_t size, written;
    enum { WAL_PREALLOC_NONE, WAL_PREALLOC_PREPARING, WAL_PREALLOC_READY } state;
    int error; /* why the last could not be made, or zero */
};

void wal_prealloc_prepare(struct wal_prealloc *prealloc, struct files *files, uint32_t file_number,
                          uint64_t size);

/* Has one that is being prepared make do with the size that it has reached. */
static inline void wal_prealloc_cut_short(struct wal_prealloc *prealloc)
{
    prealloc->size =
        prealloc->written > 0 ? prealloc->written : MIN(prealloc->size, FILES_ALIGNMENT);
}

/* Hands over the open file of a spare that is ready. */
int wal_prealloc_take(struct wal_prealloc *prealloc);

/* Closes a spare with no job running. Its file is left for the next start to remove. */
void wal_prealloc_discard(struct wal_prealloc *prealloc);
