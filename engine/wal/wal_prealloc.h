/*
 * Preallocates the log's next file, by writing it full of zeros in the background. A sync that
 * overwrites allocated blocks need not change any metadata. Nothing waits for this: until the file
 * is ready, or if it cannot be made, the log appends to the file that it has.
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

/* Ends the preparation early, at the size that the file has reached. */
static inline void wal_prealloc_cut_short(struct wal_prealloc *prealloc)
{
    prealloc->size =
        prealloc->written > 0 ? prealloc->written : MIN(prealloc->size, FILES_ALIGNMENT);
}

/* Hands over the open file, once it is ready. */
int wal_prealloc_take(struct wal_prealloc *prealloc);

/* No job may be running. The file is left for the next start to remove. */
void wal_prealloc_discard(struct wal_prealloc *prealloc);
