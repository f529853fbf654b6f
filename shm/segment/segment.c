#include "shm/segment/segment.h"

#include "shm/segment/private_tmpfs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEGMENT_MAGIC UINT64_C(0x666c656873746f68) /* "hotshelf" */
#define UNDO_SIZE_MAX (64 * MIB)
#define HEADROOM_SHARE 8
#define ADDRESS_SPACE_SHARE 8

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
        return -ENOMEM; /* which valgrind reports as EINVAL */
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
    segment->mapped = size;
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

static size_t whole_extents(size_t size)
{
    return size - size % SEGMENT_EXTENT;
}

static size_t headroom_for(size_t size)
{
    return MIN(round_up(size / HEADROOM_SHARE, SEGMENT_EXTENT), SHM_SIZE_MAX - size);
}

/* A larger size can have a larger undo area, and so fewer blocks. What has been given stays. */
size_t segment_blocks_end_at(const struct segment *segment, size_t size)
{
    size = whole_extents(size);
    size_t blocks_size = segment_blocks_size(size);
    return MAX(MAX(blocks_size, segment->blocks_end - segment->headroom) + headroom_for(size),
               segment->blocks_end);
}

size_t segment_size_to_match(const struct segment *segment)
{
    size_t size = segment->size - segment->headroom;
    while (segment_blocks_size(size) < segment->blocks_end - segment->headroom &&
           size < SHM_SIZE_MAX)
        size += SEGMENT_EXTENT;
    return size;
}

static void set_size(struct segment *segment, size_t size)
{
    segment->blocks_end = segment_blocks_end_at(segment, size);
    segment->headroom = headroom_for(size);
    segment->size = size + segment->headroom;
}

/* Under a limit on address space, most of that is left to snapshots and the rest of the process. */
static size_t most_allowed(size_t asked, size_t most)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0)
        most = MIN(most, limit.rlim_cur / ADDRESS_SPACE_SHARE);
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0) /* a memfd counts as a file */
        most = MIN(most, limit.rlim_cur / 2);
    return MAX(whole_extents(MIN(most, SHM_SIZE_MAX)), asked);
}

/* Of all but the tables. */
static size_t size_at_most(const struct segment *segment)
{
    return segment->most + headroom_for(segment->most);
}

static size_t tables_size(const struct segment *segment)
{
    size_t size = round_up(size_at_most(segment) / SEGMENT_TABLES_SHARE, SEGMENT_EXTENT);
    return segment_can_be_kept(segment) ? size : 0;
}

uint8_t *segment_tables(const struct segment *segment)
{
    return segment_can_be_kept(segment) ? segment->base + size_at_most(segment) : NULL;
}

static int map_for_growth(struct segment *segment, size_t asked, size_t most)
{
    for (segment->most = most_allowed(asked, most);;
         segment->most = MAX(whole_extents(segment->most / 2), asked)) {
        size_t size = size_at_most(segment) + tables_size(segment);
        int error = ftruncate(segment->writable_fd, (off_t)size) < 0
                        ? -errno
                        : map(segment, segment->writable_fd, size, PROT_READ | PROT_WRITE);
        if (!error || segment->most == asked)
            return error;
    }
}

/* A core dump would fault in every page that it writes, and so fill the machine. */
static void keep_out_of_dumps(const struct segment *segment, size_t start, size_t end)
{
    madvise(segment->base, start, MADV_DODUMP);
    madvise(segment->base + start, end - start, MADV_DONTDUMP);
}

static int prepare_extents(struct segment *segment, size_t undo_offset, size_t undo_size)
{
    keep_out_of_dumps(segment, segment->blocks_end, undo_offset);
    madvise(segment->base + size_at_most(segment), tables_size(segment), MADV_DONTDUMP);
    segment->extents =
        extents_create(segment->writable_fd, segment->base, segment->blocks_end - segment->headroom,
                       undo_offset, undo_size);
    return segment->extents ? 0 : -ENOMEM;
}

static int open_file(struct segment *segment, bool is_to_be_kept)
{
    if (is_to_be_kept && private_tmpfs_create(&segment->fd, &segment->writable_fd) == 0)
        return 0;
    segment->fd = segment->writable_fd = memfd_create("hotshelf", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    return segment->fd < 0 ? -errno : 0;
}

static void close_file(struct segment *segment)
{
    if (segment_can_be_kept(segment))
        close(segment->writable_fd);
    if (segment->fd >= 0)
        close(segment->fd);
    segment->fd = segment->writable_fd = -1;
}

static int build(struct segment *segment, size_t asked, size_t most, uint32_t layout)
{
    set_size(segment, asked);
    int error = map_for_growth(segment, asked, most);
    if (error)
        return error;
    /* From here on this mapping is the only way to write a memfd, whoever reopens it. */
    int seals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_FUTURE_WRITE | F_SEAL_SEAL;
    if (!segment_can_be_kept(segment) && fcntl(segment->fd, F_ADD_SEALS, seals) < 0)
        return -errno;
    size_t undo_offset = size_at_most(segment) - SEGMENT_EXTENT - undo_size_for(asked);
    if ((error = prepare_extents(segment, undo_offset, undo_size_for(asked))) ||
        (error = extents_back(segment->extents, 0)))
        return error;

    struct shm_header *header = segment->header;
    header->magic = SEGMENT_MAGIC;
    header->layout = layout;
    header->size = segment->mapped;
    header->undo_size = undo_size_for(asked);
    header->undo_offset = undo_offset;
    if (getrandom(header->hash_secret, sizeof header->hash_secret, 0) < 0 ||
        getrandom(&header->id, sizeof header->id, 0) < 0)
        return -errno;
    return take_ownership(header);
}

int segment_create(struct segment *segment, size_t size, size_t most, uint32_t layout,
                   bool is_to_be_kept, struct failure *failure)
{
    *segment = (struct segment){.fd = -1, .writable_fd = -1};
    if (size < SHM_SIZE_MIN || size > SHM_SIZE_MAX)
        return fail(failure, -EINVAL, "memory must be from %zuM to %zuG, not %zu bytes",
                    SHM_SIZE_MIN / MIB, SHM_SIZE_MAX / GIB, size);
    int error = open_file(segment, is_to_be_kept);
    if (!error && !(error = build(segment, whole_extents(size), most, layout)))
        return 0;
    close_file(segment);
    segment_close(segment);
    return fail_errno(failure, error, "cannot make a shared segment of %zu bytes", size);
}

void segment_hand_over(struct segment *segment, struct handover *handover)
{
    HANDOVER(handover, segment->mapped);
    HANDOVER(handover, segment->size);
    HANDOVER(handover, segment->headroom);
    HANDOVER(handover, segment->blocks_end);
    HANDOVER(handover, segment->most);
    handover_fd(handover, &segment->fd);
    handover_fd(handover, &segment->writable_fd);
    if (!handover->is_successor || handover->error ||
        !handover_check(
            handover, map(segment, segment->writable_fd, segment->mapped, PROT_READ | PROT_WRITE)))
        return;
    struct shm_header *header = segment->header;
    handover_check(handover, take_ownership(header));
    handover_check(handover, prepare_extents(segment, header->undo_offset, header->undo_size));
}

size_t segment_size_limit(void)
{
    return MIN((size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE), SHM_SIZE_MAX);
}

void segment_grow(struct segment *segment, size_t size)
{
    INVARIANT(size >= segment->size - segment->headroom && size <= segment->most);
    set_size(segment, whole_extents(size));
    INVARIANT(segment->blocks_end <= segment->header->undo_offset);
    keep_out_of_dumps(segment, segment->blocks_end, segment->header->undo_offset);
    extents_set_chunks_end(segment->extents, segment->blocks_end - segment->headroom);
}

int segment_map(struct segment *segment, int fd, uint32_t layout)
{
    *segment = (struct segment){.fd = -1, .writable_fd = -1};
    struct stat status;
    if (fstat(fd, &status) < 0)
        return -errno;
    if (status.st_size < (off_t)SHM_SIZE_MIN)
        return -EPROTO;
    int error = map(segment, fd, (size_t)status.st_size, PROT_READ);
    if (error)
        return error;
    keep_out_of_dumps(segment, 0, segment->mapped);
    const struct shm_header *header = segment->header;
    if (header->magic == SEGMENT_MAGIC && header->layout == layout &&
        header->size == segment->mapped)
        return 0;
    segment_close(segment);
    return -EPROTO;
}

void segment_close(struct segment *segment)
{
    if (!segment->base)
        return;
    extents_destroy(segment->extents);
    if (segment->fd >= 0)
        pthread_mutex_unlock(&segment->header->owner);
    close_file(segment);
    munmap(segment->base, segment->mapped);
    *segment = (struct segment){.fd = -1, .writable_fd = -1};
}

bool segment_owner_alive(const struct segment *segment)
{
    /* The futex word holds the owner's thread id, which the kernel clears when that thread dies. */
    int word = __atomic_load_n(&segment->header->owner.__data.__lock, __ATOMIC_RELAXED);
    return word & FUTEX_TID_MASK ||
           atomic_load_explicit(&segment->header->deputy, memory_order_relaxed) & FUTEX_TID_MASK;
}
