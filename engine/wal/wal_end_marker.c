#include "engine/wal/wal_end_marker.h"

#include <errno.h>
#include <stdlib.h>

int witness_read(struct reader *reader, struct batch_header *header)
{
    *header = (struct batch_header){0};
    int error = reader_open(reader, WITNESS_NAME);
    if (error || reader->size < sizeof *header || (error = reader_read(reader, 0, sizeof *header)))
        return error;
    if (batch_header_intact((const void *)reader->bytes.data))
        memcpy(header, reader->bytes.data, sizeof *header);
    return 0;
}

struct file_job witness_seal(uint8_t *block, const struct batch_header *header)
{
    memcpy(memset(block, 0, FILES_ALIGNMENT), header, sizeof *header);
    return (struct file_job){FILE_JOB_WRITE, .data = {(const char *)block, FILES_ALIGNMENT}};
}

int witness_open(struct witness *witness, struct files *files)
{
    *witness =
        (struct witness){files, files->open(files, WITNESS_NAME, FILES_WRITE),
                         aligned_alloc(FILES_ALIGNMENT, FILES_ALIGNMENT), .due_ms = INT64_MAX};
    return witness->block ? MIN(witness->file, 0) : -ENOMEM;
}

void witness_close(struct witness *witness)
{
    if (witness->files && witness->file >= 0)
        witness->files->close(witness->files, witness->file);
    free(witness->block);
    *witness = (struct witness){0};
}

/* A failure costs only evidence, and a failing disk is for the log to report. */
static void on_written(struct file_job *job, int result)
{
    (void)result;
    OWNER_OF(job, struct witness, job)->writing = false;
}

void witness_follow(struct witness *witness, const struct batch_header *synced, int64_t now_ms,
                    bool at_once)
{
    if (witness->writing || synced->number == witness->number)
        return;
    witness->due_ms = MIN(witness->due_ms, now_ms + WITNESS_DELAY_MS);
    if (now_ms < witness->due_ms && !at_once)
        return;
    witness->job = witness_seal(witness->block, synced);
    witness->job.file = witness->file;
    witness->job.done = on_written;
    witness->number = synced->number;
    witness->due_ms = INT64_MAX;
    witness->writing = true;
    witness->files->start(witness->files, &witness->job);
}
