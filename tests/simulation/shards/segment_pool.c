/*
 * Page faults in new segments would take nearly half of a run. So, by the linker's --wrap, a new
 * segment gets the pages of an earlier one for all that lies beyond its header. They are zeroed,
 * but for the undo area, which is a ring and so never counts on that.
 */
#include "shm/base/failure.h"
#include "shm/segment/segment.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HEADER_ROOM round_up(sizeof(struct shm_header), 64 * KIB)
#define POOL_MAX 8

static struct {
    size_t count;
    void *bodies[POOL_MAX]; /* all segments here have the same size */
} pool;

static void *map_body(size_t size)
{
    void *body = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    INVARIANT(body != MAP_FAILED);
    return body;
}

static void move_body(void *to, void *from, size_t size)
{
    INVARIANT(mremap(from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to) == to);
}

/* A page that is not resident is given back, in case it has been swapped out. */
static void zero_body(char *body, size_t size)
{
    static unsigned char is_resident[2 * SHM_SIZE_MIN / (4 * KIB)];
    size_t page = (size_t)getpagesize();
    INVARIANT(size <= 2 * SHM_SIZE_MIN && mincore(body, size, is_resident) == 0);
    for (size_t first = 0, end = 0; first < size / page; first = end) {
        while (end < size / page && (is_resident[end] & 1) == (is_resident[first] & 1))
            end++;
        if (is_resident[first] & 1)
            memset(body + first * page, 0, (end - first) * page);
        else
            INVARIANT(syscall(SYS_madvise, body + first * page, (end - first) * page,
                              MADV_DONTNEED) == 0);
    }
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
__typeof__(segment_create) __real_segment_create, __wrap_segment_create;
__typeof__(segment_close) __real_segment_close, __wrap_segment_close;

int __wrap_segment_create(struct segment *segment, size_t size, size_t most, uint32_t layout,
                          bool is_to_be_kept, struct failure *failure)
{
    int error = __real_segment_create(segment, size, most, layout, is_to_be_kept, failure);
    if (error)
        return error;
    size_t body_size = segment->mapped - HEADER_ROOM;
    move_body(segment->base + HEADER_ROOM,
              pool.count > 0 ? pool.bodies[--pool.count] : map_body(body_size), body_size);
    return 0;
}

void __wrap_segment_close(struct segment *segment)
{
    if (segment->base && pool.count < POOL_MAX) {
        size_t body_size = segment->mapped - HEADER_ROOM;
        void *body = pool.bodies[pool.count++] = map_body(body_size);
        move_body(body, segment->base + HEADER_ROOM, body_size);
        zero_body(body, segment->header->undo_offset - HEADER_ROOM);
    }
    __real_segment_close(segment);
}
// NOLINTEND(bugprone-reserved-identifier)
