#include "shm/mvcc/snapshot.h"

#include "shm/base/failure.h"

#include <errno.h>
#include <sys/mman.h>

#define WARM_STEP (128 * KIB)
#define SHRINK_STEP (2 * MIB)

static size_t places_size(size_t blocks_end)
{
    return round_up(blocks_end / SHM_GRANULE * sizeof(uint32_t), SHRINK_STEP);
}

int snapshot_map(struct snapshot *snapshot, size_t blocks_end)
{
    /* A chunk that is emptied and turned over to shared blocks may be copied a second time. */
    size_t size = places_size(blocks_end) + 2 * blocks_end;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return -errno;
    *snapshot = (struct snapshot){.places = memory,
                                  .blocks_end = blocks_end,
                                  .mapped = size,
                                  .used = places_size(blocks_end)};
    return 0;
}

int snapshot_extend(struct snapshot *snapshot, size_t blocks_end)
{
    if (snapshot->position || !snapshot->blocks_end)
        return 0;
    struct snapshot old = *snapshot;
    int error = snapshot_map(snapshot, blocks_end);
    if (!error)
        munmap(old.places, old.mapped);
    return error;
}

/* Without this, each of the first writes would take several page faults, all in one turn. */
bool snapshot_warm(struct snapshot *snapshot, size_t backed)
{
    if (snapshot->warm >= backed / SHM_GRANULE * sizeof(uint32_t))
        return false;
    madvise((char *)snapshot->places + snapshot->warm, WARM_STEP, MADV_POPULATE_WRITE);
    snapshot->warm += WARM_STEP;
    return true;
}

void snapshot_keep(struct snapshot *snapshot, const uint8_t *base, shm_ref ref, size_t block_size)
{
    const uint8_t *block = base + shm_block_offset(ref);
    if (shm_offset(ref) >= snapshot->blocks_end || *(const uint64_t *)block >= snapshot->position ||
        *snapshot_place(snapshot, ref))
        return;
    INVARIANT(snapshot->used + block_size <= snapshot->mapped);
    memcpy((char *)snapshot->places + snapshot->used, block, block_size);
    *snapshot_place(snapshot, ref) = (uint32_t)(snapshot->used / SHM_GRANULE);
    snapshot->used += block_size;
}

bool snapshot_shrink(struct snapshot *snapshot)
{
    if (snapshot->mapped == 0)
        return false;
    size_t kept = round_up(snapshot->used, SHRINK_STEP) - SHRINK_STEP;
    munmap((char *)snapshot->places + kept, snapshot->mapped - kept);
    *snapshot = (struct snapshot){.places = snapshot->places, .mapped = kept, .used = kept};
    return kept > 0;
}
