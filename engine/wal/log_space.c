#include "engine/wal/log_space.h"

#include "engine/wal/batch.h"

void log_space_update(struct log_space *space, uint64_t preallocated, bool is_stalled)
{
    uint64_t free = space->disk.free - MIN(space->disk.free, space->frame_bytes);
    uint64_t quarter = space->disk.margin / 4;
    space->is_full = is_stalled || space->is_starved || free < (space->is_full ? 3 : 2) * quarter;
    /* Even the largest of writes must leave a little for those that free the disk. */
    uint64_t usable = is_stalled ? 0 : preallocated + free - (space->is_full ? 0 : quarter);
    space->batch_max = MIN(usable - usable % FILES_ALIGNMENT, LOG_BATCH_MAX);
    space->batch_full = space->is_full ? 0 : MIN(space->batch_max / 2, LOG_BATCH_FULL);
}
