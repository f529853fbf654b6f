#include "engine/wal/wal_prealloc.h"

#include <errno.h>
#include <stdlib.h>

/* Small enough that a commit is not held up for long behind one. */
#define STEP_BYTES (512 * KIB)

void spare_discard(struct spare *spare)
{
    if (spare->state != SPARE_NONE && spare->file >= 0)
        spare->files->close(spare->files, spare->file);
    free(spare->zeros);
    spare->zeros = NULL;
    spare->state = SPARE_NONE;
}

static void on_removed(struct file_job *job, int result)
{
    (void)result;
    spare_discard(OWNER_OF(job, struct spare, job));
}

/* On a full disk, what it has taken is better left to the log. */
static void give_up(struct spare *spare, int error)
{
    spare_discard(spare);
    spare->state = SPARE_PREPARING;
    spare->file = -1;
    spare->error = error;
    spare->job = (struct file_job){FILE_JOB_REMOVE, spare->name.text, .done = on_removed};
    spare->files->start(spare->files, &spare->job);
}

static void on_step(struct file_job *job, int result)
{
    struct spare *spare = OWNER_OF(job, struct spare, job);
    if (job->kind == FILE_JOB_CREATE)
        spare->file = result;
    if (result < 0) {
        give_up(spare, result);
        return;
    }
    if (job->kind == FILE_JOB_SYNC_DIRECTORY) {
        spare->state = SPARE_READY;
        return;
    }
    *job = (struct file_job){.kind = spare->written < spare->size ? FILE_JOB_WRITE
                                                                  : FILE_JOB_SYNC_DIRECTORY,
                             .file = spare->file,
                             .data = {spare->zeros, MIN(spare->size - spare->written, STEP_BYTES)},
                             .offset = spare->written,
                             .done = on_step};
    spare->written += job->data.size;
    spare->files->start(spare->files, job);
}

void spare_prepare(struct spare *spare, struct files *files, uint32_t file_number, uint64_t size)
{
    char *zeros = aligned_alloc(FILES_ALIGNMENT, STEP_BYTES);
    spare->error = -ENOMEM;
    if (!zeros)
        return;
    *spare = (struct spare){.files = files,
                            .name = batch_file_name(file_number),
                            .zeros = memset(zeros, 0, STEP_BYTES),
                            .file = -1,
                            .size = size,
                            .state = SPARE_PREPARING};
    spare->job = (struct file_job){FILE_JOB_CREATE, .name = spare->name.text, .done = on_step};
    files->start(files, &spare->job);
}

int spare_take(struct spare *spare)
{
    int file = spare->file;
    spare->file = -1;
    spare_discard(spare);
    return file;
}
