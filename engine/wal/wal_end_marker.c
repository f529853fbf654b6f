#include "engine/wal/wal_end_marker.h"

#include <errno.h>
#include <stdlib.h>

int wal_end_marker_read(struct file_reader *reader, struct batch_header *header)
{
    *header = (struct batch_header){0};
    int error = file_reader_open(reader, WAL_END_MARKER_NAME);
    if (error || reader->size < sizeof *header ||
        (error = file_reader_read(reader, 0, sizeof *header)))
        return error;
    if (batch_header_intact((const void *)reader->bytes.data))
        memcpy(header, reader->bytes.data, sizeof *header);
    return 0;
}

struct file_job wal_end_marker_seal(uint8_t *block, const struct batch_header *header)
{
    memcpy(memset(block, 0, FILES_ALIGNMENT), header, sizeof *header);
    return (struct file_job){FILE_JOB_WRITE, .data = {(const char *)block, FILES_ALIGNMENT}};
}

int wal_end_marker_open(struct wal_end_marker *end_marker, struct files *files)
{
    *end_marker = (struct wal_end_marker){
        files, files->open(files, WAL_END_MARKER_NAME, FILES_WRITE),
        aligned_alloc(FILES_ALIGNMENT, FILES_ALIGNMENT), .due_ms = INT64_MAX};
    return end_marker->block ? MIN(end_marker->file, 0) : -ENOMEM;
}

void wal_end_marker_close(struct wal_end_marker *end_marker)
{
    if (end_marker->files && end_marker->file >= 0)
        end_marker->files->close(end_marker->files, end_marker->file);
    free(end_marker->block);
    *end_marker = (struct wal_end_marker){0};
}

/* A failure costs only evidence, and a failing disk is for the log to report. */
static void on_written(struct file_job *job, int result)
{
    (void)result;
    OWNER_OF(job, struct wal_end_marker, job)->writing = false;
}

void wal_end_marker_follow(struct wal_end_marker *end_marker, const struct batch_header *synced,
                           int64_t now_ms, bool at_once)
{
    if (end_marker->writing || synced->number == end_marker->number)
        return;
    end_marker->due_ms = MIN(end_marker->due_ms, now_ms + WAL_END_MARKER_DELAY_MS);
    if (now_ms < end_marker->due_ms && !at_once)
        return;
    end_marker->job = wal_end_marker_seal(end_marker->block, synced);
    end_marker->job.file = end_marker->file;
    end_marker->job.done = on_written;
    end_marker->number = synced->number;
    end_marker->due_ms = INT64_MAX;
    end_marker->writing = true;
    end_marker->files->start(end_marker->files, &end_marker->job);
}
