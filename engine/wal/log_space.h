/*
 * How much the log may take of the disk, so that a write is refused before it is applied, rather
 * than fail after that. The last of the free space, the disk's margin, is shared out:
 *
 *     free space         what stops
 *     under the margin   checkpoints, and all files but the log's current one and those of events
 *     under half of it   writes, until three quarters are free again: the disk is "full".
 *                        A checkpoint may then use the margin, to free the log
 *     under a quarter    frames of events. If one has to wait, here or for a quota, the disk is
 *                        full too, and a follower's log stops once its events fill their memory
 *     none               the acknowledgements that free event files, and a follower's log
 *
 * Another process may take the disk at any moment, so a batch can still fail: see log.h.
 */
#pragma once

#include "engine/wal/files.h"

struct log_space {
    struct disk_space disk; /* as last measured, less what the log has appended since */
    uint64_t frame_bytes; /* of events, which are being written and so may not have been measured */
    bool is_starved;      /* a frame of events is waiting for room */
    bool is_full;
    size_t batch_max;  /* the most that the open batch may take, header and padding included */
    size_t batch_full; /* no write starts once its facts have this size. Zero if `is_full` */
};

/* How much frames of events may take. Writes stop sooner, so those admitted find room here. */
static inline uint64_t log_space_for_events(struct disk_space disk)
{
    return disk.free - MIN(disk.free, disk.margin / 4);
}

/*
 * Works out the rest from `disk`. The log can count on `preallocated` bytes besides. With
 * `is_stalled`, the disk is full whatever it says.
 */
void log_space_update(struct log_space *space, uint64_t preallocated, bool is_stalled);
