/* A file layer in memory, whose jobs finish when a test says, and whose power can be cut. */
#pragma once

#include "engine/store/files.h"
#include "shm/buffer.h"
#include "support/random.h"

#define DISK_FILES 32

struct disk_file {
    char name[32]; /* empty for a free slot */
    bool name_is_durable;
    struct buffer bytes;
};

struct disk {
    struct files files;
    struct disk_file slots[DISK_FILES];
    struct file_job *jobs[4];
    size_t job_count;
};

void disk_init(struct disk *disk);
void disk_destroy(struct disk *disk);

/* Finishes one of the running jobs, if there is any. */
void disk_finish_job(struct disk *disk, struct random *random);

/* Each sector of a running write is kept, dropped or garbled. Unsynced names may vanish. */
void disk_cut_power(struct disk *disk, struct random *random);
