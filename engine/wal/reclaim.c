#include "engine/wal/reclaim.h"

#define STEP_BYTES (4 * MIB)

void reclaim_init(struct reclaim *reclaim, struct files *files, uint32_t oldest_file_number)
{
    *reclaim = (struct reclaim){files, .file = -1, .next_number = oldest_file_number};
}

void reclaim_hold(struct reclaim *reclaim, const char *name)
{
    reclaim->file = reclaim->files->open(reclaim->files, name, FILES_FREE);
}

void reclaim_release(struct reclaim *reclaim)
{
    if (reclaim->file >= 0)
        reclaim->files->close(reclaim->files, reclaim->file);
    reclaim->file = -1;
}

static void on_step(struct file_job *job, int result);

static void start_step(struct reclaim *reclaim)
{
    struct file_job job = {FILE_JOB_CLOSE, .file = reclaim->file, .done = on_step};
    if (reclaim->size_left > STEP_BYTES) {
        job.kind = FILE_JOB_FREE;
        job.offset = reclaim->size_left -= STEP_BYTES;
        job.data.size = STEP_BYTES;
    } else if (reclaim->file >= 0) {
        reclaim->file = -1;
    } else if (reclaim->next_number < reclaim->end_number) {
        reclaim->name = batch_file_name(reclaim->next_number++);
        reclaim_hold(reclaim, reclaim->name.text);
        job.kind = FILE_JOB_REMOVE;
        job.name = reclaim->name.text;
    } else {
        reclaim->busy = false;
        return;
    }
    reclaim->job = job;
    reclaim->files->start(reclaim->files, &reclaim->job);
}

static void begin_file(struct reclaim *reclaim)
{
    reclaim->size_left =
        reclaim->file < 0 ? 0 : reclaim->files->orphan_size(reclaim->files, reclaim->file);
    start_step(reclaim);
}

static void on_step(struct file_job *job, int result)
{
    struct reclaim *reclaim = OWNER_OF(job, struct reclaim, job);
    if (result < 0)
        reclaim->size_left = 0;
    if (job->kind == FILE_JOB_REMOVE)
        begin_file(reclaim);
    else
        start_step(reclaim);
}

void reclaim_start(struct reclaim *reclaim, uint32_t end_number)
{
    reclaim->end_number = end_number;
    reclaim->busy = true;
    begin_file(reclaim);
}

void reclaim_remove(struct reclaim *reclaim, const char *name)
{
    reclaim->end_number = reclaim->next_number;
    reclaim->busy = true;
    reclaim_hold(reclaim, name);
    reclaim->job = (struct file_job){FILE_JOB_REMOVE, name, .done = on_step};
    reclaim->files->start(reclaim->files, &reclaim->job);
}

void reclaim_free(struct reclaim *reclaim, int file)
{
    reclaim->file = file;
    reclaim_start(reclaim, reclaim->next_number);
}
