/* The file layer over a real data directory. The host adds `files.start`. */
#pragma once

#include "engine/wal/files.h"
#include "shm/base/failure.h"

#include <fcntl.h>

#define DIRECTORY_WRITE_FLAGS (O_WRONLY | O_CREAT | O_CLOEXEC)
#define DIRECTORY_FREE_MODE (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE)
#define DIRECTORY_FILE_MODE 0600

struct directory {
    struct files files;
    int fd;
    int lock_fd;
};

enum directory_use {
    DIRECTORY_SHARED, /* with any server that is running, only to read */
    DIRECTORY_LOCKED,
    DIRECTORY_CREATED, /* with its parents, if need be, and locked */
};

/* -EBUSY if it is locked already. */
int directory_open(struct directory *directory, const char *path, enum directory_use use,
                   struct failure *failure);
void directory_close(struct directory *directory);

/* Lets go of the lock without unlocking it, for another process that shares it. */
void directory_leave_locked(struct directory *directory);

/* A new directory is only as durable as its name, and those of any parents made with it. */
int directory_sync_parents(const char *path);

/*
 * For every file that is written. It saves a copy and a worker thread for each sync, and leaves no
 * cached page of a failed write for the next start to mistake for a durable one.
 */
void directory_bypass_cache(int file);

/* Raises the process's limit, as a copy holds every file of events open, and there may be many. */
void directory_allow_many_files(void);

/* Does the job, blocking, on any thread. Returns what the caller is to pass to `job->done`. */
int directory_run_job(int directory_fd, const struct file_job *job);
