/* The file layer over a real data directory, which it locks. The host adds `files.start`. */
#pragma once

#include "engine/store/files.h"
#include "shm/failure.h"

#include <fcntl.h>

#define DIRECTORY_WRITE_FLAGS (O_WRONLY | O_CREAT | O_CLOEXEC)
#define DIRECTORY_FILE_MODE 0600

struct directory {
    struct files files;
    int fd;
    int lock_fd;
};

/* With `create`, makes the directory and its parents if need be. -EBUSY if it is in use. */
int directory_open(struct directory *directory, const char *path, bool create,
                   struct failure *failure);
void directory_close(struct directory *directory);

/*
 * For every file that is written. It saves a copy and a worker thread for each sync, and leaves no
 * cached page of a failed write for the next start to mistake for a durable one.
 */
void directory_bypass_cache(int file);

/* Does the job, blocking, on any thread. Returns what the caller is to pass to `job->done`. */
int directory_run_job(int directory_fd, const struct file_job *job);
