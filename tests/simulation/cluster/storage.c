#include "simulation/cluster/storage.h"

#include "engine/wal/checkpoint_file.h"
#include "simulation/cluster/machines.h"
#include "simulation/cluster/processes.h"
#include "simulation/cluster/run.h"
#include "support/disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
int __real_close(int fd);
int __real_fstat(int fd, struct stat *status);
int __real_ftruncate(int fd, off_t size);
int __real_memfd_create(const char *name, unsigned flags);
void *__real_mmap(void *at, size_t size, int protection, int flags, int fd, off_t offset);
ssize_t __real_pread(int fd, void *data, size_t size, off_t offset);
ssize_t __real_write(int fd, const void *data, size_t size);
// NOLINTEND(bugprone-reserved-identifier)

struct drive {
    struct disk disk;
    int64_t latency_us; /* the most, as a rule */
    int64_t hangs_until_us, full_until_us;
    uint32_t checkpoints;
    struct waiters watchers;
};

static struct {
    struct drive drives[NODES];
    void (*written)(uint32_t node, struct bytes data);
} storage;

/* A directory, a file in one, or a memfd. */
struct open_file {
    struct description description;
    struct drive *drive;
    int file;      /* the disk's number for it, or the real descriptor of a memfd */
    size_t offset; /* for read() and write() */
};

static void close_disk_file(struct description *description)
{
    const struct open_file *opened = (struct open_file *)description;
    opened->drive->disk.files.close(&opened->drive->disk.files, opened->file);
}

static void close_memfd(struct description *description)
{
    __real_close(((struct open_file *)description)->file);
}

static const struct description_kind directory_kind = {"a directory"};
static const struct description_kind file_kind = {"a file", NULL, close_disk_file};
static const struct description_kind memfd_kind = {"a memfd", NULL, close_memfd};

static int open_as(const struct description_kind *kind, int file)
{
    struct open_file *opened = g_new(struct open_file, 1);
    *opened = (struct open_file){{kind}, &storage.drives[fiber_process()->machine], file};
    return descriptor_open(&opened->description);
}

static bool is_kind(int fd, const struct description_kind *kind)
{
    return ((struct description *)descriptor_get(fd, NULL))->kind == kind;
}

static int real_fd(int memfd)
{
    return ((struct open_file *)descriptor_get(memfd, &memfd_kind))->file;
}

static struct drive *drive_of(int directory_fd)
{
    return ((struct open_file *)descriptor_get(directory_fd, &directory_kind))->drive;
}

static struct buffer *contents_of(const struct open_file *opened)
{
    return &opened->drive->disk.slots[opened->file].bytes;
}

static bool is_filled(struct drive *drive)
{
    if (now_us() >= drive->full_until_us)
        drive->disk.capacity = 0;
    return drive->disk.capacity > 0;
}

static void take_time(struct drive *drive)
{
    is_filled(drive);
    waiters_wake(&drive->watchers);
    fiber_sleep(run_between(50, run_one_in(100) ? 100 * MS_US : drive->latency_us));
    while (now_us() < drive->hangs_until_us)
        fiber_wait(drive->hangs_until_us);
}

struct running_job {
    struct file_job job;
    uint32_t node;
    bool is_done;
    int result;
};

static void on_done(struct file_job *job, int result)
{
    struct running_job *running = OWNER_OF(job, struct running_job, job);
    running->is_done = true;
    running->result = result;
    if (job->kind == FILE_JOB_WRITE)
        storage.written(running->node, job->data);
}

/* While this waits, the job is the disk's, so that a crash can leave it half done. */
static int run_job(struct drive *drive, struct file_job job)
{
    struct running_job running = {job, (uint32_t)(drive - storage.drives)};
    running.job.done = on_done;
    while (drive->disk.job_count == DISK_JOBS)
        take_time(drive);
    drive->disk.files.start(&drive->disk.files, &running.job);
    take_time(drive);
    while (!running.is_done)
        disk_finish_job(&drive->disk);
    return (int)system_result(running.result);
}

/* It syncs the file too. */
static int truncate_file(const struct open_file *opened, size_t size)
{
    struct files *files = &opened->drive->disk.files;
    return (int)system_result(files->truncate(files, opened->file, size));
}

void storage_start(void (*written)(uint32_t node, struct bytes data))
{
    storage.written = written;
    for (struct drive *drive = storage.drives; drive < storage.drives + NODES; drive++) {
        disk_init(&drive->disk, run_random());
        drive->latency_us = INT64_C(500) << run_below(6);
    }
}

void storage_crash(uint32_t node, bool power_cut)
{
    struct disk *disk = &storage.drives[node].disk;
    for (size_t i = 0; i < disk->job_count; i++)
        if (disk->jobs[i]->kind == FILE_JOB_WRITE)
            storage.written(node, disk->jobs[i]->data);
    disk_crash(disk, power_cut);
}

void storage_erase(uint32_t node)
{
    disk_destroy(&storage.drives[node].disk);
    disk_init(&storage.drives[node].disk, run_random());
}

uint32_t storage_checkpoints(uint32_t node)
{
    return storage.drives[node].checkpoints;
}

void storage_hang(uint32_t node, int64_t until_us)
{
    storage.drives[node].hangs_until_us = MAX(storage.drives[node].hangs_until_us, until_us);
}

void storage_fill(uint32_t node, int64_t until_us)
{
    struct drive *drive = &storage.drives[node];
    if (!disk_contents(&drive->disk, "node", false)) /* a first start does need some room */
        return;
    drive->disk.capacity = disk_used_bytes(&drive->disk) + run_below(2) * run_below(400 * KIB);
    drive->disk.hides_capacity = run_one_in(3);
    drive->full_until_us = MAX(drive->full_until_us, until_us);
}

bool storage_is_filled(uint32_t node)
{
    return storage.drives[node].disk.capacity > 0;
}

void storage_fail_in(uint32_t node, uint32_t calls)
{
    storage.drives[node].disk.fail_in = calls;
}

uint32_t storage_failures(uint32_t node)
{
    return storage.drives[node].disk.failures;
}

void storage_await_job(uint32_t node, int64_t until_us)
{
    waiters_wait(&storage.drives[node].watchers, until_us);
}

struct listing {
    struct dirent **entries;
    int count;
};

static void add_entry(void *context, const char *name)
{
    struct listing *listing = context;
    struct dirent *entry = listing->entries[listing->count++] = g_new0(struct dirent, 1);
    g_strlcpy(entry->d_name, name, sizeof entry->d_name);
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
gboolean __wrap_g_file_test(const char *path, GFileTest test)
{
    (void)path, (void)test;
    return true;
}

int __wrap_open(const char *path, int flags, ...)
{
    EXPECT(flags & O_DIRECTORY, "%s is opened by its path", path);
    return open_as(&directory_kind, 0);
}

int __wrap_openat(int directory_fd, const char *name, int flags, ...)
{
    struct files *files = &drive_of(directory_fd)->disk.files;
    fiber_yield();
    int file = files->open(files, name, flags & O_CREAT ? FILES_WRITE : FILES_READ);
    int error = file >= 0 && flags & O_TRUNC ? files->truncate(files, file, 0) : 0;
    if (error)
        files->close(files, file);
    return file < 0 || error ? (int)system_result(MIN(file, error)) : open_as(&file_kind, file);
}

int __wrap_scandirat(int directory_fd, const char *path, struct dirent ***entries, void *filter,
                     void *order)
{
    (void)path, (void)filter, (void)order;
    struct files *files = &drive_of(directory_fd)->disk.files;
    struct listing listing = { *entries = g_new(struct dirent *, DISK_FILES)};
    int error = files->list(files, add_entry, &listing);
    return error ? (int)system_result(error) : listing.count;
}

int __wrap_unlinkat(int directory_fd, const char *name, int flags)
{
    (void)flags;
    return run_job(drive_of(directory_fd), (struct file_job){FILE_JOB_REMOVE, name});
}

int __wrap_renameat(int directory_fd, const char *name, int new_directory_fd, const char *new_name)
{
    (void)new_directory_fd;
    drive_of(directory_fd)->checkpoints += strcmp(name, CHECKPOINT_DRAFT_NAME) == 0;
    return run_job(drive_of(directory_fd), (struct file_job){FILE_JOB_RENAME, name, new_name});
}

int __wrap_fsync(int fd)
{
    if (is_kind(fd, &directory_kind))
        return run_job(drive_of(fd), (struct file_job){FILE_JOB_SYNC_DIRECTORY});
    const struct open_file *opened = descriptor_get(fd, &file_kind);
    take_time(opened->drive);
    return truncate_file(opened, contents_of(opened)->size);
}

int __wrap_ftruncate(int fd, off_t size)
{
    return is_kind(fd, &memfd_kind) ? __real_ftruncate(real_fd(fd), size)
                                    : truncate_file(descriptor_get(fd, &file_kind), (size_t)size);
}

int __wrap_fstat(int fd, struct stat *status)
{
    if (is_kind(fd, &memfd_kind))
        return __real_fstat(real_fd(fd), status);
    *status = (struct stat){.st_ino = 1, .st_nlink = 1};
    if (!is_kind(fd, &directory_kind))
        status->st_size = (off_t)contents_of(descriptor_get(fd, &file_kind))->size;
    return 0;
}

int __wrap_fstatvfs(int fd, struct statvfs *status)
{
    struct drive *drive = drive_of(fd);
    struct disk_space space =
        is_filled(drive) ? drive->disk.files.space(&drive->disk.files) : DISK_SPACE_UNKNOWN;
    *status =
        (struct statvfs){.f_frsize = 1, .f_blocks = 16 * space.margin, .f_bavail = space.free};
    return 0;
}

ssize_t __wrap_pread(int fd, void *data, size_t room, off_t offset)
{
    if (is_kind(fd, &memfd_kind))
        return __real_pread(real_fd(fd), data, room, offset);
    fiber_yield();
    const struct open_file *opened = descriptor_get(fd, &file_kind);
    struct files *files = &opened->drive->disk.files;
    size_t end = MIN((size_t)offset + room, contents_of(opened)->size);
    if (end <= (size_t)offset)
        return 0;
    int error = files->read(files, opened->file, (uint64_t)offset, data, end - (size_t)offset);
    return error ? system_result(error) : (ssize_t)end - offset;
}

ssize_t __wrap_read(int fd, void *data, size_t room)
{
    struct open_file *opened = descriptor_get(fd, &file_kind);
    ssize_t size = pread(fd, data, room, (off_t)opened->offset);
    opened->offset += (size_t)MAX(size, 0);
    return size;
}

ssize_t __wrap_sendfile(int socket_fd, int fd, off_t *offset, size_t size)
{
    char data[16 * KIB];
    ssize_t result = pread(fd, data, MIN(size, sizeof data), *offset);
    if (result > 0)
        result = send(socket_fd, data, (size_t)result, 0);
    *offset += MAX(result, 0);
    return result;
}

ssize_t __wrap_pwritev2(int fd, const struct iovec *parts, int count, off_t offset, int flags)
{
    EXPECT(count == 1 && flags == RWF_DSYNC, "only a synced write of one part is simulated");
    const struct open_file *opened = descriptor_get(fd, &file_kind);
    struct file_job job = {FILE_JOB_WRITE, .file = opened->file,
                           .data = {parts->iov_base, parts->iov_len}, (uint64_t)offset};
    return run_job(opened->drive, job) < 0 ? -1 : (ssize_t)parts->iov_len;
}

/* A power cut may undo an append until the file is synced. An overwrite is atomic. */
ssize_t __wrap_write(int fd, const void *data, size_t size)
{
    if (is_kind(fd, &memfd_kind))
        return __real_write(real_fd(fd), data, size);
    struct open_file *opened = descriptor_get(fd, &file_kind);
    struct buffer *contents = contents_of(opened);
    struct disk *disk = &opened->drive->disk;
    if (opened->offset + size <= contents->size)
        memcpy(contents->data + opened->offset, data, size);
    else if (is_filled(opened->drive) && disk_used_bytes(disk) + size > disk->capacity)
        return system_result(-ENOSPC);
    else
        buffer_append(contents, data, size);
    opened->offset += size;
    return (ssize_t)size;
}

int __wrap_dprintf(int fd, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return (int)write(fd, text, strlen(text));
}

int __wrap_memfd_create(const char *name, unsigned flags)
{
    int fd = __real_memfd_create(name, flags);
    return fd < 0 ? fd : open_as(&memfd_kind, fd);
}

void *__wrap_mmap(void *at, size_t size, int protection, int flags, int fd, off_t offset)
{
    return __real_mmap(at, size, protection, flags, fd < 0 ? fd : real_fd(fd), offset);
}
// NOLINTEND(bugprone-reserved-identifier)
