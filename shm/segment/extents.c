#include "shm/segment/extents.h"

#include "shm/base/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mman.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define AHEAD_SHARE 4 /* a quarter of a region's size is backed ahead, at most */
#define AHEAD_MAX (4 * SEGMENT_EXTENT)

struct region {
    size_t start, end;
    size_t backed; /* extents below this are backed */
    size_t wanted; /* how far the thread is to go */
    bool busy;     /* the thread is at work on the extent at `backed` */
};

struct extents {
    int fd;
    uint8_t *base;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    bool started, stopping;
    struct region regions[2];
};

static int allocate(const struct extents *extents, size_t offset, size_t size)
{
    return TEMP_FAILURE_RETRY(fallocate(extents->fd, 0, (off_t)offset, (off_t)size)) < 0 ? -errno
                                                                                         : 0;
}

static int back(const struct extents *extents, size_t offset)
{
    /*
     * A huge page spares most of the TLB misses of random access. It is quickest made from a single
     * small one. Failing that, one call spares 512 page faults. Only speed is lost if both fail.
     */
    uint8_t *extent = extents->base + offset;
    bool huge =
        allocate(extents, offset, 1) == 0 && madvise(extent, SEGMENT_EXTENT, MADV_COLLAPSE) == 0;
    int error = allocate(extents, offset, SEGMENT_EXTENT);
    if (!error && !huge)
        madvise(extent, SEGMENT_EXTENT, MADV_POPULATE_WRITE);
    return error;
}

static void *keep_ahead(void *argument)
{
    struct extents *extents = argument;
    pthread_mutex_lock(&extents->lock);
    while (!extents->stopping) {
        struct region *region =
            &extents->regions[extents->regions[1].backed < extents->regions[1].wanted];
        if (region->backed >= region->wanted) {
            pthread_cond_wait(&extents->changed, &extents->lock);
            continue;
        }
        size_t offset = region->backed;
        region->busy = true;
        pthread_mutex_unlock(&extents->lock);
        int error = back(extents, offset);
        pthread_mutex_lock(&extents->lock);
        region->busy = false;
        if (error)
            region->wanted = offset; /* the writer will meet the error for itself */
        else
            region->backed += SEGMENT_EXTENT;
        pthread_cond_broadcast(&extents->changed);
    }
    pthread_mutex_unlock(&extents->lock);
    return NULL;
}

/* Signals are for the host's own threads. Without the thread, the writer does all the backing. */
struct extents *extents_create(int fd, uint8_t *base, size_t chunks_end, size_t undo_offset,
                               size_t undo_size)
{
    struct extents *extents = malloc(sizeof *extents);
    if (extents)
        *extents = (struct extents){
            fd, base, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
            .regions = {{0, chunks_end}, {undo_offset, undo_offset + undo_size, undo_offset}}};
    return extents;
}

void extents_destroy(struct extents *extents)
{
    if (extents && extents->started) {
        pthread_mutex_lock(&extents->lock);
        extents->stopping = true;
        pthread_cond_broadcast(&extents->changed);
        pthread_mutex_unlock(&extents->lock);
        pthread_join(extents->thread, NULL);
    }
    free(extents);
}

void extents_set_chunks_end(struct extents *extents, size_t chunks_end)
{
    pthread_mutex_lock(&extents->lock);
    extents->regions[0].end = chunks_end;
    pthread_mutex_unlock(&extents->lock);
}

int extents_back(struct extents *extents, size_t offset)
{
    struct region *region = &extents->regions[offset >= extents->regions[1].start];
    pthread_mutex_lock(&extents->lock);
    while (region->busy && region->backed == offset)
        pthread_cond_wait(&extents->changed, &extents->lock);
    int error = offset < region->backed ? 0 : back(extents, offset);
    if (!error) {
        size_t end = offset + SEGMENT_EXTENT;
        size_t ahead = (end - region->start) / AHEAD_SHARE / SEGMENT_EXTENT * SEGMENT_EXTENT;
        region->backed = MAX(region->backed, end);
        region->wanted = MIN(end + MIN(ahead, AHEAD_MAX), region->end);
    }
    if (region->backed < region->wanted && !extents->started)
        extents->started = thread_start(&extents->thread, keep_ahead, extents) == 0;
    pthread_cond_broadcast(&extents->changed);
    pthread_mutex_unlock(&extents->lock);
    return error;
}
