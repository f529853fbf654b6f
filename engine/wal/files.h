/*
 * The file layer: all that the engine asks of a data directory. Recovery uses the blocking calls.
 * Once the engine runs, whatever would block is a job, which the host runs in the background.
 * Results are zero or more, or a negative errno.
 */
#pragma once

#include "shm/base/bytes.h"

/* Of a job's buffer, offset and size. A write never shares a sector with what was synced before. */
#define FILES_ALIGNMENT 4096

/*
 * How many jobs the engine may have running: one each for the log, its next file, its end marker, a
 * checkpoint, the freeing of old files, and the spilling, loading and rewriting of events.
 */
#define FILES_JOBS_MAX 8

enum file_job_kind {
    FILE_JOB_CREATE,         /* makes `name` anew, empty; the result is the open file */
    FILE_JOB_WRITE,          /* writes all of `data` at `offset` in `file`, and syncs it */
    FILE_JOB_SYNC_DIRECTORY, /* makes creations, removals and renamings durable */
    FILE_JOB_REMOVE,         /* unlinks `name` */
    FILE_JOB_RENAME,         /* renames `name` to `new_name`, replacing any file of that name */
    FILE_JOB_FREE,           /* frees the disk behind `data.size` bytes at `offset` in `file` */
    FILE_JOB_CLOSE,          /* closes `file`, which may free what is left of it */
    FILE_JOB_OPEN,           /* opens `name` as FILES_TAIL does; the result is the open file */
    FILE_JOB_READ,           /* fills all of `data`, which is writable, from `offset` in `file` */
};

struct file_job {
    enum file_job_kind kind;
    const char *name;
    const char *new_name;
    int file;
    struct bytes data;
    uint64_t offset;
    /* Called later, on the engine's thread; never from within start(). */
    void (*done)(struct file_job *job, int result);
};

struct file_name {
    char text[88];
};

enum files_mode {
    FILES_READ,
    FILES_TAIL,  /* to read whole blocks of a file that is being written, leaving none cached */
    FILES_WRITE, /* creating the file if need be */
    FILES_FREE,  /* for FILE_JOB_FREE */
};

/* In bytes. The last `margin` of what is free is shared out as log_space.h says. */
struct disk_space {
    uint64_t free, margin;
};

/* Where the file system does not say, only the writes can. */
#define DISK_SPACE_UNKNOWN ((struct disk_space){.free = INT64_MAX})

static inline uint64_t disk_space_room(struct disk_space space)
{
    return space.free - MIN(space.free, space.margin);
}

struct files {
    int (*list)(struct files *files, void (*visit)(void *context, const char *name), void *context);
    int (*open)(struct files *files, const char *name, enum files_mode mode);
    void (*close)(struct files *files, int file);
    int64_t (*size)(struct files *files, int file);
    int (*read)(struct files *files, int file, uint64_t offset, void *data, size_t size);
    int (*truncate)(struct files *files, int file, uint64_t size); /* and syncs the whole file */
    int (*remove)(struct files *files, const char *name);
    int (*sync_directory)(struct files *files);
    struct disk_space (*space)(struct files *files);
    /* Its size if it has no name left, and nobody else has it open; otherwise zero. */
    uint64_t (*orphan_size)(struct files *files, int file);
    int (*run)(struct files *files, const struct file_job *job); /* blocking, without `done` */
    void (*start)(struct files *files, struct file_job *job);
};

/* How much may be written without touching the margin. */
static inline uint64_t files_room(struct files *files)
{
    return disk_space_room(files->space(files));
}
