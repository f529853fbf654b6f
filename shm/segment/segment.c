#include "shm/segment/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEGMENT_MAGIC UINT64_C(0x666c656873746f68) /* "hotshelf" */
#define UNDO_SIZE_MAX (64 * MIB)
#define HEADROOM_SHARE 8

/* The largest power of two within a quarter of the segment. */
static size_t undo_size_for(size_t size)
{
    size_t undo_size = UNDO_SIZE_MAX;
    while (undo_size > size / 4)
        undo_size /= 2;
    return undo_size;
}

/* The slack lets a fixed-size fetch run past the last image in the undo area. */
size_t segment_blocks_size(size_t size)
{
    return size - SEGMENT_EXTENT - undo_size_for(size);
}

/* Maps at a multiple of the extent, since only there can huge pages be used. */
static int map(struct segment *segment, int fd, size_t size, int protection)
{
    uint8_t *room =
        mmap(NULL, size + SEGMENT_EXTENT, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return -errno;
    size_t before = round_up((uintptr_t)room, SEGMENT_EXTENT) - (uintptr_t)room;
    uint8_t *base = mmap(room + before, size, protection, MAP_SHARED | MAP_FIXED, fd, 0);
    if (base == MAP_FAILED) {
        int error = -errno;
        munmap(room, size + SEGMENT_EXTENT);
        return error;
    }
    if (before > 0)
        munmap(room, before);
    munmap(base + size, SEGMENT_EXTENT - before);
    segment->base = base;
    segment->size = size;
    return 0;
}

static int take_ownership(struct shm_header *header)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    int error = pthread_mutex_init(&header->owner, &attributes);
    pthread_mutexattr_destroy(&attributes);
    return -(error ? error : pthread_mutex_lock(&header->owner));
}

static int build(struct segment *segment, size_t asked, uint32_t layout)
{
    size_t size = MIN(asked + round_up(asked / HEADROOM_SHARE, SEGMENT_EXTENT), SHM_SIZE_MAX);
    segment->headroom = size - asked;
    segment->fd = memfd_create("hotshelf", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (segment->fd < 0 || ftruncate(segment->fd, (off_t)size) < 0)
        return -errno;
    int error = map(segment, segment->fd, size, PROT_READ | PROT_WRITE);
    if (error)
        return error;
    /* From here on this mapping is the only way to write, whoever reopens the file. */
    int seals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_FUTURE_WRITE | F_SEAL_SEAL;
    if (fcntl(segment->fd, F_ADD_SEALS, seals) < 0)
        return -errno;
    size_t undo_offset = segment_blocks_size(asked) + segment->headroom;
    segment->extents = extents_create(segment->fd, segment->base, segment_blocks_size(asked),
                                      undo_offset, undo_size_for(asked));
    error = segment->extents ? extents_back(segment->extents, 0) : -ENOMEM;
    if (error)
        return error;

    struct shm_header *header = segment->header;
    header->magic = SEGMENT_MAGIC;
    header->layout = layout;
    header->size = size;
    header->undo_size = undo_size_for(asked);
    header->undo_offset = undo_offset;
    if (getrandom(header->hash_secret, sizeof header->hash_secret, 0) < 0)
        return -errno;
    return take_ownership(header);
}

int segment_create(struct segment *segment, size_t size, uint32_t layout, struct failure *failure)
{
    *segment = (struct segment){.fd = -1};
    if (size < SHM_SIZE_MIN || size > SHM_SIZE_MAX)
        return fail(failure, -EINVAL, "memory must be from %zuM to %zuG, not %zu bytes",
                    SHM_SIZE_MIN / MIB, SHM_SIZE_MAX / GIB, size);
    int error = build(segment, size - size % SEGMENT_EXTENT, layout);
    if (!error)
        return 0;
    if (segment->fd >= 0)
        close(segment->fd);
    segment->fd = -1;
    segment_close(segment);
    return fail_errno(failure, error, "cannot make a shared segment of %zu bytes", size);
}

int segment_map(struct segment *segment, int fd, uint32_t layout)
{
    *segment = (struct segment){.fd = -1};
    struct stat status;
    if (fstat(fd, &status) < 0)
        return -errno;
    if (status.st_size < (off_t)SHM_SIZE_MIN)
        return -EPROTO;
    int error = map(segment, fd, (size_t)status.st_size, PROT_READ);
    if (error)
        return error;
    const struct shm_header *header = segment->header;
    if (header->magic == SEGMENT_MAGIC && header->layout == layout && header->size == segment->size)
        return 0;
    segment_close(segment);
    return -EPROTO;
}

void segment_close(struct segment *segment)
{
    if (!segment->base)
        return;
    extents_destroy(segment->extents);
    if (segment->fd >= 0) {
        pthread_mutex_unlock(&segment->header->owner);
        close(segment->fd);
    }
    munmap(segment->base, segment->size);
    *segment = (struct segment){.fd = -1};
}

bool segment_owner_alive(const struct segment *segment)
{
    /* The futex word holds the owner's thread id, which the kernel clears when that thread dies. */
    int word = __atomic_load_n(&segment->header->owner.__data.__lock, __ATOMIC_RELAXED);
    return (word & FUTEX_TID_MASK) != 0;
}
