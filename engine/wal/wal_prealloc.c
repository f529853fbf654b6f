#include "engine/wal/wal_prealloc.h"

#include <errno.h>
#include <stdlib.h>

/* Small enough that a commit is not held up for long behind one. */
#define STEP_BYTES (512 * KIB)

void wal_prealloc_discard(struct wal_prealloc *prealloc)
{
    if (prealloc->state != WAL_PREALLOC_NONE && prealloc->file >= 0)
        prealloc->files->close(prealloc->files, prealloc->file);
    free(prealloc->zeros);
    prealloc->zeros = NULL;
    prealloc->state = WAL_PREALLOC_NONE;
}

static void on_removed(struct file_job *job, int result)
{
    (void)result;
    wal_prealloc_discard(OWNER_OF(job, struct wal_prealloc, job));
}

/* Removes the file: on a full disk, the log has more need of the space. */
static void give_up(struct wal_prealloc *prealloc, int error)
{
    wal_prealloc_discard(prealloc);
    prealloc->state = WAL_PREALLOC_PREPARING;
    prealloc->file = -1;
    prealloc->error = error;
    prealloc->job = (struct file_job){FILE_JOB_REMOVE, prealloc->name.text, .done = on_removed};
    prealloc->files->start(prealloc->files, &prealloc->job);
}

static void on_step(struct file_job *job, int result)
{
    struct wal_prealloc *prealloc = OWNER_OF(job, struct wal_prealloc, job);
    if (job->kind == FILE_JOB_CREATE)
        prealloc->file = result;
    if (result < 0) {
        give_up(prealloc, result);
        return;
    }
    if (job->kind == FILE_JOB_SYNC_DIRECTORY) {
        prealloc->state = WAL_PREALLOC_READY;
        return;
    }
    if (files_room(prealloc->files) < STEP_BYTES) /* others have taken what there was */
        wal_prealloc_cut_short(prealloc);
    *job = (struct file_job){
        .kind = prealloc->written < prealloc->size ? FILE_JOB_WRITE : FILE_JOB_SYNC_DIRECTORY,
        .file = prealloc->file,
        .data = {prealloc->zeros, MIN(prealloc->size - prealloc->written, STEP_BYTES)},
        .offset = prealloc->written,
        .done = on_step};
    prealloc->written += job->data.size;
    prealloc->files->start(prealloc->files, job);
}

void wal_prealloc_prepare(struct wal_prealloc *prealloc, struct files *files, uint32_t file_number,
                          uint64_t size)
{
    char *zeros = aligned_alloc(FILES_ALIGNMENT, STEP_BYTES);
    prealloc->error = -ENOMEM;
    if (!zeros)
        return;
    *prealloc = (struct wal_prealloc){.files = files,
                                      .name = batch_file_name(file_number),
                                      .zeros = memset(zeros, 0, STEP_BYTES),
                                      .file = -1,
                                      .size = size,
                                      .state = WAL_PREALLOC_PREPARING};
    prealloc->job =
        (struct file_job){FILE_JOB_CREATE, .name = prealloc->name.text, .done = on_step};
    files->start(files, &prealloc->job);
}

int wal_prealloc_take(struct wal_prealloc *prealloc)
{
    int file = prealloc->file;
    prealloc->file = -1;
    wal_prealloc_discard(prealloc);
    return file;
}
