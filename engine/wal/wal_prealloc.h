/*
 * The log's next file, written full of zeros in the background. Overwriting allocated blocks spares
 * each sync a change of metadata. Nothing waits for a spare: until one is ready, or if it cannot be
 * made, the log appends to the file that it has.
 */
#pragma once

#include "engine/wal/batch.h"

struct spare {
    struct files *files;
    struct file_job job;
    struct file_name name;
    char *zeros;
    int file;
    uint64_t size, written;
    enum { SPARE_NONE, SPARE_PREPARING, SPARE_READY } state;
    int error; /* why the last could not be made, or zero */
};

void spare_prepare(struct spare *spare, struct files *files, uint32_t file_number, uint64_t size);

/* Has one that is being prepared make do with the size that it has reached. */
static inline void spare_cut_short(struct spare *spare)
{
    spare->size = spare->written > 0 ? spare->written : MIN(spare->size, FILES_ALIGNMENT);
}

/* Hands over the open file of a spare that is ready. */
int spare_take(struct spare *spare);

/* Closes a spare with no job running. Its file is left for the next start to remove. */
void spare_discard(struct spare *spare);
