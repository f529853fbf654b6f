/* File jobs as io_uring operations. */
#include "engine/wal/directory.h"
#include "net/io/uring.h"

#include <errno.h>
#include <fcntl.h>

static void start_step(struct uring_job_slot *slot)
{
    const struct file_job *job = slot->job;
    struct io_uring_sqe *entry = uring_entry(slot->uring);
    switch (job->kind) {
    case FILE_JOB_CREATE:
        io_uring_prep_openat(entry, slot->directory_fd, job->name, DIRECTORY_WRITE_FLAGS | O_TRUNC,
                             DIRECTORY_FILE_MODE);
        break;
    case FILE_JOB_WRITE:
        io_uring_prep_write(entry, job->file, job->data.data + slot->transferred,
                            (unsigned)(job->data.size - slot->transferred),
                            job->offset + slot->transferred);
        entry->rw_flags = RWF_DSYNC; /* the write and its fdatasync, as one operation */
        break;
    case FILE_JOB_OPEN:
        io_uring_prep_openat(entry, slot->directory_fd, job->name, O_RDONLY | O_CLOEXEC, 0);
        entry->flags |= IOSQE_ASYNC;
        break;
    case FILE_JOB_READ:
        io_uring_prep_read(entry, job->file, (char *)job->data.data + slot->transferred,
                           (unsigned)(job->data.size - slot->transferred),
                           job->offset + slot->transferred);
        entry->flags |= IOSQE_ASYNC; /* or this thread would look up where the blocks lie */
        break;
    case FILE_JOB_SYNC_DIRECTORY:
        io_uring_prep_fsync(entry, slot->directory_fd, 0);
        break;
    case FILE_JOB_FREE:
        io_uring_prep_fallocate(entry, job->file, DIRECTORY_FREE_MODE, (off_t)job->offset,
                                (off_t)job->data.size);
        break;
    case FILE_JOB_CLOSE:
        io_uring_prep_close(entry, job->file);
        entry->flags |= IOSQE_ASYNC; /* or this thread would free a removed file's blocks */
        break;
    case FILE_JOB_REMOVE:
        io_uring_prep_unlinkat(entry, slot->directory_fd, job->name, 0);
        break;
    case FILE_JOB_RENAME:
        io_uring_prep_renameat(entry, slot->directory_fd, job->name, slot->directory_fd,
                               job->new_name, 0);
        break;
    }
    uring_start(slot->uring, entry, &slot->operation);
}

static void on_step(struct uring_operation *operation, const struct io_uring_cqe *completion)
{
    struct uring_job_slot *slot = OWNER_OF(operation, struct uring_job_slot, operation);
    struct file_job *job = slot->job;
    int result = completion->res;
    if ((job->kind == FILE_JOB_CREATE || job->kind == FILE_JOB_OPEN) && result >= 0)
        directory_bypass_cache(result);
    if ((job->kind == FILE_JOB_WRITE || job->kind == FILE_JOB_READ) && result >= 0) {
        slot->transferred += (size_t)result;
        if (result > 0 && slot->transferred < job->data.size) {
            start_step(slot);
            return;
        }
        result = result > 0 ? 0 : -EIO;
    }
    slot->job = NULL;
    job->done(job, result);
}

void uring_start_job(struct loop *loop, int directory_fd, struct file_job *job)
{
    struct uring *uring = uring_of(loop);
    struct uring_job_slot *slot = uring->jobs;
    while (slot->job) {
        slot++;
        INVARIANT(slot < uring->jobs + LOOP_JOBS_MAX);
    }
    *slot = (struct uring_job_slot){{on_step}, uring, job, directory_fd, 0};
    start_step(slot);
}
