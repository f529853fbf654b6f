/*
 * A file layer in memory, whose jobs finish when a test says, and which can fail or lose power at
 * any call. Until they are synced, each sector written and each name changed may or may not last.
 */
#pragma once

#include "engine/wal/files.h"
#include "shm/base/buffer.h"
#include "support/random.h"

#define DISK_FILES 512 /* a consumer that lags may keep hundreds of small files of events */
#define DISK_JOBS FILES_JOBS_MAX

struct disk_file {
    struct buffer bytes;
    size_t synced_size;
    uint32_t opened;
};

/* The files are numbered from 1. */
struct disk_name {
    struct file_name name;
    int file, synced_file;
};

struct disk {
    struct files files;
    struct random *random;
    struct disk_file slots[DISK_FILES];
    struct disk_name names[DISK_FILES];
    struct buffer unsynced; /* sectors, each as it was before */
    struct file_job *jobs[DISK_JOBS];
    size_t job_count;

    /* Each counts calls and jobs down, and strikes on reaching zero. Zero is never. */
    uint32_t stop_in, fail_in;
    bool stopped; /* nothing has any effect until disk_crash() */
    uint32_t failures;

    /* Unless this is zero, no write may make the files larger than it in all. */
    uint64_t capacity;
    bool hides_capacity; /* as under a quota */
};

void disk_init(struct disk *disk, struct random *random);
void disk_destroy(struct disk *disk);

/* A file's contents, for a test to change. With `create`, makes it if need be; else may be null. */
struct buffer *disk_contents(struct disk *disk, const char *name, bool create);

/* Finishes one of the running jobs, if there is any. */
void disk_finish_job(struct disk *disk);

/*
 * Ends the process. Each running job has happened or not, or in part. If the power goes too, each
 * unsynced sector is kept, dropped or garbled, and each unsynced name is as it is or as it was.
 */
void disk_crash(struct disk *disk, bool power_cut);

uint32_t disk_open_files(const struct disk *disk);
uint32_t disk_named_files(const struct disk *disk); /* but for those of events */
uint64_t disk_used_bytes(const struct disk *disk);
