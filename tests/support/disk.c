#include "support/disk.h"

#include <errno.h>

#define SECTOR 512

static struct disk_file *slots_of(struct files *files)
{
    return OWNER_OF(files, struct disk, files)->slots;
}

static void erase(struct disk_file *file)
{
    buffer_free(&file->bytes);
    *file = (struct disk_file){0};
}

static int list(struct files *files, void (*visit)(void *context, const char *name), void *context)
{
    for (size_t i = 0; i < DISK_FILES; i++)
        if (slots_of(files)[i].name[0])
            visit(context, slots_of(files)[i].name);
    return 0;
}

static int find(struct files *files, const char *name)
{
    for (int i = 0; i < DISK_FILES; i++)
        if (strcmp(slots_of(files)[i].name, name) == 0)
            return i;
    return -ENOENT;
}

static int open_file(struct files *files, const char *name, enum files_mode mode)
{
    int file = find(files, name);
    if (file < 0 && mode == FILES_WRITE && (file = find(files, "")) >= 0)
        snprintf(slots_of(files)[file].name, sizeof slots_of(files)->name, "%s", name);
    return file;
}

static void close_file(struct files *files, int file)
{
    (void)files;
    (void)file;
}

static int64_t size_of(struct files *files, int file)
{
    return (int64_t)slots_of(files)[file].bytes.size;
}

static int read_file(struct files *files, int file, uint64_t offset, void *data, size_t size)
{
    const struct buffer *bytes = &slots_of(files)[file].bytes;
    if (offset + size > bytes->size)
        return -EIO;
    memcpy(data, bytes->data + offset, size);
    return 0;
}

static int resize(struct files *files, int file, uint64_t size)
{
    struct buffer *bytes = &slots_of(files)[file].bytes;
    if (size > bytes->size && buffer_reserve(bytes, size - bytes->size))
        memset(bytes->data + bytes->size, 0, size - bytes->size);
    bytes->size = size;
    return 0;
}

static int remove_file(struct files *files, const char *name)
{
    int file = find(files, name);
    if (file >= 0)
        erase(&slots_of(files)[file]);
    return MIN(file, 0);
}

static int sync_directory(struct files *files)
{
    for (size_t i = 0; i < DISK_FILES; i++)
        slots_of(files)[i].name_is_durable = slots_of(files)[i].name[0] != 0;
    return 0;
}

static void start(struct files *files, struct file_job *job)
{
    struct disk *disk = OWNER_OF(files, struct disk, files);
    disk->jobs[disk->job_count++] = job;
}

void disk_init(struct disk *disk)
{
    *disk = (struct disk){{list, open_file, close_file, size_of, read_file, resize, remove_file,
                           sync_directory, start}};
}

void disk_destroy(struct disk *disk)
{
    for (size_t i = 0; i < DISK_FILES; i++)
        erase(&disk->slots[i]);
}

static char *place_for(struct disk *disk, const struct file_job *job, size_t size)
{
    struct buffer *bytes = &disk->slots[job->file].bytes;
    resize(&disk->files, job->file, MAX(bytes->size, job->offset + size));
    return bytes->data + job->offset;
}

void disk_finish_job(struct disk *disk, struct random *random)
{
    if (disk->job_count == 0)
        return;
    size_t chosen = random_below(random, disk->job_count);
    struct file_job *job = disk->jobs[chosen];
    disk->jobs[chosen] = disk->jobs[--disk->job_count];
    int result = 0;
    if (job->kind == FILE_JOB_WRITE)
        bytes_copy(place_for(disk, job, job->data.size), job->data);
    else if (job->kind == FILE_JOB_SYNC_DIRECTORY)
        sync_directory(&disk->files);
    else if ((result = open_file(&disk->files, job->name, FILES_WRITE)) >= 0)
        resize(&disk->files, result, 0);
    job->done(job, result);
}

void disk_cut_power(struct disk *disk, struct random *random)
{
    for (; disk->job_count > 0; disk->job_count--) {
        const struct file_job *job = disk->jobs[disk->job_count - 1];
        uint32_t percent_kept = random_below(random, 3) * 50;
        for (size_t at = 0; job->kind == FILE_JOB_WRITE && at < job->data.size; at += SECTOR) {
            if (random_below(random, 100) < percent_kept)
                memcpy(place_for(disk, job, at + SECTOR) + at, job->data.data + at, SECTOR);
            else if (random_below(random, 4) == 0)
                memset(place_for(disk, job, at + SECTOR) + at, (int)random_below(random, 256),
                       SECTOR);
        }
    }
    for (size_t i = 0; i < DISK_FILES; i++)
        if (!disk->slots[i].name_is_durable && random_below(random, 2))
            erase(&disk->slots[i]);
}
