#include "support/disk.h"

#include "engine/wal/event_files.h"
#include "shm/base/failure.h"

#include <errno.h>

#define SECTOR 512
#define MARGIN (512 * KIB)

struct sector {
    int file;
    size_t offset;
    char before[SECTOR];
};

static struct disk *disk_of(struct files *files)
{
    return OWNER_OF(files, struct disk, files);
}

static bool toss(struct disk *disk)
{
    return random_below(disk->random, 2);
}

/* Every call comes through here. Returns the error that it is to end in, if any. */
static int tick(struct disk *disk)
{
    disk->stopped |= disk->stop_in > 0 && --disk->stop_in == 0;
    if (disk->stopped)
        return -EIO;
    if (disk->fail_in == 0 || --disk->fail_in > 0)
        return 0;
    disk->failures++;
    return toss(disk) ? -EIO : -ENOSPC;
}

static void resize(struct buffer *bytes, size_t size)
{
    if (size > bytes->size) {
        INVARIANT(buffer_reserve(bytes, size - bytes->size));
        memset(bytes->data + bytes->size, 0, size - bytes->size);
    }
    bytes->size = size;
}

static void sync_file(struct disk *disk, int file)
{
    struct sector *sectors = (struct sector *)disk->unsynced.data;
    size_t kept = 0;
    for (size_t i = 0; i < disk->unsynced.size / sizeof *sectors; i++)
        if (sectors[i].file != file)
            sectors[kept++] = sectors[i];
    disk->unsynced.size = kept * sizeof *sectors;
    disk->slots[file].synced_size = disk->slots[file].bytes.size;
}

static void set_size(struct disk *disk, int file, size_t size)
{
    resize(&disk->slots[file].bytes, size);
    sync_file(disk, file);
}

static struct disk_name *find_name(struct disk *disk, const char *name)
{
    struct disk_name *unused = NULL;
    for (struct disk_name *entry = disk->names; entry < disk->names + DISK_FILES; entry++) {
        if (!entry->file && !entry->synced_file)
            unused = unused ? unused : entry;
        else if (strcmp(entry->name.text, name) == 0)
            return entry;
    }
    INVARIANT(unused);
    snprintf(unused->name.text, sizeof unused->name.text, "%s", name);
    return unused;
}

static int make_file(struct disk *disk, const char *name)
{
    struct disk_name *entry = find_name(disk, name);
    bool named[DISK_FILES] = {0};
    for (size_t i = 0; i < DISK_FILES; i++)
        named[disk->names[i].file] = named[disk->names[i].synced_file] = true;
    for (int file = 1; !entry->file; file++) {
        INVARIANT(file < DISK_FILES);
        if (!named[file] && disk->slots[file].opened == 0)
            set_size(disk, entry->file = file, 0);
    }
    return entry->file;
}

struct buffer *disk_contents(struct disk *disk, const char *name, bool create)
{
    int file = create ? make_file(disk, name) : find_name(disk, name)->file;
    return file ? &disk->slots[file].bytes : NULL;
}

static int list(struct files *files, void (*visit)(void *context, const char *name), void *context)
{
    struct disk *disk = disk_of(files);
    int error = tick(disk);
    for (size_t i = 0; i < DISK_FILES && !error; i++)
        if (disk->names[i].file)
            visit(context, disk->names[i].name.text);
    return error;
}

static int open_file(struct files *files, const char *name, enum files_mode mode)
{
    struct disk *disk = disk_of(files);
    int error = tick(disk);
    if (error)
        return error;
    int file = mode == FILES_WRITE ? make_file(disk, name) : find_name(disk, name)->file;
    disk->slots[file].opened += file > 0;
    return file ? file : -ENOENT;
}

static void close_file(struct files *files, int file)
{
    INVARIANT(disk_of(files)->slots[file].opened-- > 0);
}

static int64_t size_of(struct files *files, int file)
{
    int error = tick(disk_of(files));
    return error ? error : (int64_t)disk_of(files)->slots[file].bytes.size;
}

static int read_file(struct files *files, int file, uint64_t offset, void *data, size_t size)
{
    const struct buffer *bytes = &disk_of(files)->slots[file].bytes;
    int error = offset + size > bytes->size ? -EIO : tick(disk_of(files));
    if (!error)
        memcpy(data, bytes->data + offset, size);
    return error;
}

static int truncate_file(struct files *files, int file, uint64_t size)
{
    int error = tick(disk_of(files));
    if (!error)
        set_size(disk_of(files), file, size);
    return error;
}

/* None, some or all of its sectors. */
static void write_unsynced(struct disk *disk, const struct file_job *job)
{
    struct buffer *bytes = &disk->slots[job->file].bytes;
    uint32_t halves = random_below(disk->random, 3);
    for (size_t at = 0; at < job->data.size; at += SECTOR) {
        if (random_below(disk->random, 2) >= halves)
            continue;
        struct sector sector = {job->file, job->offset + at};
        resize(bytes, MAX(bytes->size, sector.offset + SECTOR));
        memcpy(sector.before, bytes->data + sector.offset, SECTOR);
        buffer_append(&disk->unsynced, &sector, sizeof sector);
        memcpy(bytes->data + sector.offset, job->data.data + at, SECTOR);
    }
}

static int perform(struct disk *disk, const struct file_job *job)
{
    if (job->kind == FILE_JOB_WRITE) {
        struct disk_file *file = &disk->slots[job->file];
        INVARIANT(file->opened > 0 && job->offset % FILES_ALIGNMENT == 0 &&
                  job->data.size % FILES_ALIGNMENT == 0);
        resize(&file->bytes, MAX(file->bytes.size, job->offset + job->data.size));
        if (job->data.size > 0)
            memcpy(file->bytes.data + job->offset, job->data.data, job->data.size);
        sync_file(disk, job->file);
    } else if (job->kind == FILE_JOB_SYNC_DIRECTORY) {
        for (size_t i = 0; i < DISK_FILES; i++)
            disk->names[i].synced_file = disk->names[i].file;
    } else if (job->kind == FILE_JOB_FREE) {
        set_size(disk, job->file, 0);
    } else if (job->kind == FILE_JOB_CLOSE) {
        close_file(&disk->files, job->file);
    } else if (job->kind == FILE_JOB_OPEN) {
        int file = find_name(disk, job->name)->file;
        return file ? file : -ENOENT;
    } else if (job->kind == FILE_JOB_READ) {
        const struct buffer *bytes = &disk->slots[job->file].bytes;
        if (job->offset + job->data.size > bytes->size)
            return -EIO;
        memcpy((char *)job->data.data, bytes->data + job->offset, job->data.size);
    } else if (job->kind == FILE_JOB_CREATE) {
        int file = make_file(disk, job->name);
        set_size(disk, file, 0);
        return file;
    } else {
        struct disk_name *entry = find_name(disk, job->name);
        if (!entry->file)
            return -ENOENT;
        if (job->kind == FILE_JOB_RENAME)
            find_name(disk, job->new_name)->file = entry->file;
        entry->file = 0;
    }
    return 0;
}

static bool fits(const struct disk *disk, const struct file_job *job)
{
    if (disk->capacity == 0 || job->kind != FILE_JOB_WRITE)
        return true;
    size_t size = disk->slots[job->file].bytes.size;
    size_t end = job->offset + job->data.size;
    return end <= size || disk_used_bytes(disk) + end - size <= disk->capacity;
}

static int perform_or_fail(struct disk *disk, const struct file_job *job, int error)
{
    if (!error && !fits(disk, job))
        return -ENOSPC;
    if (error && job->kind == FILE_JOB_WRITE && !disk->stopped)
        write_unsynced(disk, job);
    int result = error && job->kind != FILE_JOB_CLOSE ? error : perform(disk, job);
    if ((job->kind == FILE_JOB_CREATE || job->kind == FILE_JOB_OPEN) && result >= 0)
        disk->slots[result].opened++;
    return result;
}

static int run(struct files *files, const struct file_job *job)
{
    return perform_or_fail(disk_of(files), job, tick(disk_of(files)));
}

static int remove_file(struct files *files, const char *name)
{
    return run(files, &(struct file_job){FILE_JOB_REMOVE, name});
}

static int sync_directory(struct files *files)
{
    return run(files, &(struct file_job){FILE_JOB_SYNC_DIRECTORY});
}

static struct disk_space space(struct files *files)
{
    const struct disk *disk = disk_of(files);
    if (disk->capacity == 0 || disk->hides_capacity)
        return DISK_SPACE_UNKNOWN;
    uint64_t used = disk_used_bytes(disk);
    return (struct disk_space){disk->capacity - MIN(disk->capacity, used), MARGIN};
}

/* Whatever it holds, it claims to be large, so that it is freed in steps. */
static uint64_t orphan_size(struct files *files, int file)
{
    struct disk *disk = disk_of(files);
    for (size_t i = 0; i < DISK_FILES; i++)
        if (disk->names[i].file == file)
            return 0;
    return tick(disk) || disk->slots[file].opened > 1 ? 0 : 9 * MIB;
}

static void start(struct files *files, struct file_job *job)
{
    struct disk *disk = disk_of(files);
    INVARIANT(disk->job_count < DISK_JOBS);
    disk->jobs[disk->job_count++] = job;
}

void disk_init(struct disk *disk, struct random *random)
{
    *disk = (struct disk){{list, open_file, close_file, size_of, read_file, truncate_file,
                           remove_file, sync_directory, space, orphan_size, run, start},
                          random};
}

void disk_destroy(struct disk *disk)
{
    for (size_t i = 0; i < DISK_FILES; i++)
        buffer_free(&disk->slots[i].bytes);
    buffer_free(&disk->unsynced);
}

void disk_finish_job(struct disk *disk)
{
    int error = disk->job_count > 0 ? tick(disk) : 0;
    if (disk->job_count == 0 || disk->stopped)
        return;
    size_t chosen = random_below(disk->random, disk->job_count);
    struct file_job *job = disk->jobs[chosen];
    disk->jobs[chosen] = disk->jobs[--disk->job_count];
    job->done(job, perform_or_fail(disk, job, error));
}

static void lose_sectors(struct disk *disk)
{
    const struct sector *sectors = (const struct sector *)disk->unsynced.data;
    uint32_t halves_kept = random_below(disk->random, 3);
    for (size_t i = disk->unsynced.size / sizeof *sectors; i-- > 0;) {
        char *place = disk->slots[sectors[i].file].bytes.data + sectors[i].offset;
        if (random_below(disk->random, 2) < halves_kept)
            continue;
        memcpy(place, sectors[i].before, SECTOR);
        if (random_below(disk->random, 4) == 0)
            memset(place, (int)random_below(disk->random, 256), SECTOR);
    }
    for (int file = 1; file < DISK_FILES; file++) {
        const struct disk_file *slot = &disk->slots[file];
        if (slot->synced_size < slot->bytes.size && toss(disk))
            set_size(disk, file, slot->synced_size);
        sync_file(disk, file);
    }
}

/* A rename is atomic: the file does not come back under both names. */
static void lose_names(struct disk *disk)
{
    bool named[DISK_FILES] = {0};
    for (struct disk_name *entry = disk->names; entry < disk->names + DISK_FILES; entry++) {
        if (entry->file != entry->synced_file && toss(disk))
            entry->file = entry->synced_file;
        named[entry->file] |= entry->file != entry->synced_file;
    }
    for (struct disk_name *entry = disk->names; entry < disk->names + DISK_FILES; entry++) {
        if (entry->file == entry->synced_file && named[entry->file])
            entry->file = 0;
        entry->synced_file = entry->file;
    }
}

void disk_crash(struct disk *disk, bool power_cut)
{
    for (; disk->job_count > 0; disk->job_count--) {
        const struct file_job *job = disk->jobs[disk->job_count - 1];
        if (job->kind == FILE_JOB_WRITE)
            write_unsynced(disk, job);
        else if (job->kind == FILE_JOB_CLOSE || toss(disk))
            perform(disk, job);
    }
    if (power_cut) {
        lose_sectors(disk);
        lose_names(disk);
    }
    disk->stopped = false;
    disk->stop_in = disk->fail_in = 0;
}

uint32_t disk_open_files(const struct disk *disk)
{
    uint32_t count = 0;
    for (size_t i = 0; i < DISK_FILES; i++)
        count += disk->slots[i].opened;
    return count;
}

uint32_t disk_named_files(const struct disk *disk)
{
    uint32_t count = 0;
    for (size_t i = 0; i < DISK_FILES; i++)
        count += disk->names[i].file != 0 && !event_files_have_name(disk->names[i].name.text);
    return count;
}

uint64_t disk_used_bytes(const struct disk *disk)
{
    bool named[DISK_FILES] = {0};
    for (size_t i = 0; i < DISK_FILES; i++)
        named[disk->names[i].file] = true;
    uint64_t used = 0;
    for (size_t file = 1; file < DISK_FILES; file++)
        used += named[file] || disk->slots[file].opened > 0 ? disk->slots[file].bytes.size : 0;
    return used;
}
