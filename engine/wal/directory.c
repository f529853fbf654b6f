#include "engine/wal/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#define DIRECTORY_MODE 0750
#define MARGIN_MIN (512 * KIB)
#define MARGIN_MAX (64 * MIB)
#define MARGIN_SHARE 16  /* of a small disk */
#define LOCK_ATTEMPTS 30 /* a predecessor that was just killed takes a moment to let go */
#define LOCK_PAUSE_US 10000

static int fd_of(struct files *files)
{
    return OWNER_OF(files, struct directory, files)->fd;
}

static int result_of(int result)
{
    return result < 0 ? -errno : result;
}

void directory_bypass_cache(int file)
{
    fcntl(file, F_SETFL, O_DIRECT); /* where that is refused, as by tmpfs, writes are buffered */
}

void directory_allow_many_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static int list_files(struct files *files, void (*visit)(void *context, const char *name),
                      void *context)
{
    struct dirent **entries;
    int count = scandirat(fd_of(files), ".", &entries, NULL, NULL);
    if (count < 0)
        return -errno;
    for (int i = 0; i < count; i++) {
        visit(context, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return 0;
}

static int open_for_writing(int directory_fd, const char *name, int flags)
{
    int file =
        result_of(openat(directory_fd, name, DIRECTORY_WRITE_FLAGS | flags, DIRECTORY_FILE_MODE));
    if (file >= 0)
        directory_bypass_cache(file);
    return file;
}

static int open_at(int directory_fd, const char *name, enum files_mode mode)
{
    if (mode == FILES_WRITE)
        return open_for_writing(directory_fd, name, 0);
    int file = result_of(
        openat(directory_fd, name, (mode == FILES_FREE ? O_WRONLY : O_RDONLY) | O_CLOEXEC));
    if (file >= 0 && mode == FILES_TAIL)
        directory_bypass_cache(file);
    return file;
}

static int open_file(struct files *files, const char *name, enum files_mode mode)
{
    return open_at(fd_of(files), name, mode);
}

static void close_file(struct files *files, int file)
{
    (void)files;
    close(file);
}

static int64_t size_of_file(struct files *files, int file)
{
    (void)files;
    struct stat status;
    return fstat(file, &status) < 0 ? -errno : status.st_size;
}

static int read_file(struct files *files, int file, uint64_t offset, void *data, size_t size)
{
    (void)files;
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(file, (char *)data + done, size - done, (off_t)(offset + done)));
        if (got <= 0)
            return got < 0 ? -errno : -EIO;
        done += (size_t)got;
    }
    return 0;
}

static int truncate_file(struct files *files, int file, uint64_t size)
{
    (void)files;
    return ftruncate(file, (off_t)size) < 0 ? -errno : result_of(fsync(file));
}

static int remove_file(struct files *files, const char *name)
{
    return result_of(unlinkat(fd_of(files), name, 0));
}

static int sync_directory(struct files *files)
{
    return result_of(fsync(fd_of(files)));
}

static struct disk_space measure_space(struct files *files)
{
    struct statvfs disk;
    if (fstatvfs(fd_of(files), &disk) < 0 || disk.f_blocks == 0)
        return DISK_SPACE_UNKNOWN;
    uint64_t share = disk.f_blocks * disk.f_frsize / MARGIN_SHARE;
    return (struct disk_space){MIN(disk.f_bavail * disk.f_frsize, INT64_MAX),
                               CLAMP(share, MARGIN_MIN, MARGIN_MAX)};
}

static uint64_t orphan_size(struct files *files, int file)
{
    (void)files;
    /*
     * Only a file's sole opener gets a write lease. Breaking it must not send SIGIO, which kills.
     */
    struct stat status;
    bool is_orphan = fstat(file, &status) == 0 && status.st_nlink == 0 &&
                     fcntl(file, F_SETSIG, SIGURG) == 0 && fcntl(file, F_SETLEASE, F_WRLCK) == 0 &&
                     fcntl(file, F_SETLEASE, F_UNLCK) == 0;
    return is_orphan ? (uint64_t)status.st_size : 0;
}

static int write_and_sync(const struct file_job *job)
{
    for (size_t done = 0; done < job->data.size;) {
        struct iovec rest = {(void *)(job->data.data + done), job->data.size - done};
        ssize_t written = pwritev2(job->file, &rest, 1, (off_t)(job->offset + done), RWF_DSYNC);
        if (written <= 0)
            return written < 0 ? -errno : -EIO;
        done += (size_t)written;
    }
    return 0;
}

int directory_run_job(int directory_fd, const struct file_job *job)
{
    switch (job->kind) {
    case FILE_JOB_CREATE:
        return open_for_writing(directory_fd, job->name, O_TRUNC);
    case FILE_JOB_WRITE:
        return write_and_sync(job);
    case FILE_JOB_SYNC_DIRECTORY:
        return result_of(fsync(directory_fd));
    case FILE_JOB_REMOVE:
        return result_of(unlinkat(directory_fd, job->name, 0));
    case FILE_JOB_RENAME:
        return result_of(renameat(directory_fd, job->name, directory_fd, job->new_name));
    case FILE_JOB_FREE:
        return result_of(
            fallocate(job->file, DIRECTORY_FREE_MODE, (off_t)job->offset, (off_t)job->data.size));
    case FILE_JOB_CLOSE:
        return result_of(close(job->file));
    case FILE_JOB_OPEN:
        return open_at(directory_fd, job->name, FILES_TAIL);
    case FILE_JOB_READ:
        return read_file(NULL, job->file, job->offset, (void *)job->data.data, job->data.size);
    }
    return -EINVAL;
}

static int run_job(struct files *files, const struct file_job *job)
{
    return directory_run_job(fd_of(files), job);
}

int directory_sync_parents(const char *path)
{
    char *above = g_canonicalize_filename(path, NULL);
    int error = 0;
    for (char *slash; !error && (slash = strrchr(above, '/')); *slash = 0) {
        slash[1] = 0;
        int parent = open(above, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (parent < 0)
            break; /* not ours to read, so not made by us */
        error = fsync(parent) < 0 && errno != EINVAL && errno != EROFS ? -errno : 0;
        close(parent);
    }
    g_free(above);
    return error;
}

static int make_directory(const char *path)
{
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return 0;
    return g_mkdir_with_parents(path, DIRECTORY_MODE) < 0 ? -errno : directory_sync_parents(path);
}

static int lock(struct directory *directory)
{
    directory->lock_fd =
        openat(directory->fd, "lock", O_RDONLY | O_CREAT | O_CLOEXEC, DIRECTORY_FILE_MODE);
    if (directory->lock_fd < 0)
        return -errno;
    for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
        if (flock(directory->lock_fd, LOCK_EX | LOCK_NB) == 0)
            return 0;
        if (errno != EWOULDBLOCK)
            return -errno;
        usleep(LOCK_PAUSE_US);
    }
    return -EBUSY;
}

int directory_open(struct directory *directory, const char *path, enum directory_use use,
                   struct failure *failure)
{
    *directory = (struct directory){
        .files = {list_files, open_file, close_file, size_of_file, read_file, truncate_file,
                  remove_file, sync_directory, measure_space, orphan_size, run_job, NULL},
        .fd = -1,
        .lock_fd = -1,
    };
    int error = use == DIRECTORY_CREATED ? make_directory(path) : 0;
    if (!error) {
        directory->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        error = directory->fd < 0 ? -errno : use == DIRECTORY_SHARED ? 0 : lock(directory);
    }
    if (!error)
        return 0;
    directory_close(directory);
    if (error == -EBUSY)
        return fail(failure, error, "data directory %s is in use by another hotshelf", path);
    return fail_errno(failure, error, "cannot open data directory %s", path);
}

void directory_leave_locked(struct directory *directory)
{
    if (directory->lock_fd >= 0)
        close(directory->lock_fd);
    directory->lock_fd = -1;
}

void directory_close(struct directory *directory)
{
    if (directory->lock_fd >= 0) {
        flock(directory->lock_fd, LOCK_UN); /* a child of the host may share the descriptor */
        close(directory->lock_fd);
    }
    if (directory->fd >= 0)
        close(directory->fd);
    directory->fd = directory->lock_fd = -1;
}
