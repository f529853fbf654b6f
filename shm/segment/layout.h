/*
 * What lies where in the segment.
 *
 *     | header | chunks of blocks ... | room to grow | undo area | slack | the writer's tables, if
 * any |
 *
 * A block is a whole number of 128-byte granules and starts with an 8-byte stamp (see undo.h). It
 * holds one object, or several small ones. Every object starts within its block's first granule,
 * so a reference alone gives the place of the stamp.
 */
#pragma once

#include "shm/base/bytes.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

#define SHM_LINE 64
#define SHM_GRANULE 128
#define SHM_STAMP_SIZE 8
#define SHM_CHUNK (64 * KIB)
#define SHM_OBJECT_MAX 8184
#define SHM_NAME_MAX 512
#define SHM_SIZE_MIN (16 * MIB)
#define SHM_SIZE_MAX (32 * GIB) /* what a reference can address */
#define SHM_SECRET_SIZE 192

/* An object's offset in the segment, in units of 8 bytes. Zero is no object. */
typedef uint32_t shm_ref;

static inline size_t shm_offset(shm_ref ref)
{
    return (size_t)ref * 8;
}

static inline size_t shm_block_offset(shm_ref ref)
{
    return shm_offset(ref) & ~(size_t)(SHM_GRANULE - 1);
}

#define SHM_STATS_PAGE_SIZE (63 * KIB / 2)

/* Figures for monitoring, which need not agree with any view: see stats_page.h. */
struct shm_stats_page {
    _Atomic uint64_t issue; /* how many have been posted */
    _Atomic uint64_t pages[2][SHM_STATS_PAGE_SIZE / sizeof(uint64_t)];
};

/* For those who read the files of a running server: numbers of the log's batches. */
struct shm_log_marks {
    _Atomic uint64_t shown; /* the batch that has, or will have, all that is published */
    _Atomic uint64_t synced;
};

#define SHM_ANY_NODE UINT64_MAX
#define SHM_ALWAYS_FRESH_MS 0 /* no other node can have a later state */
#define SHM_NEVER_FRESH_MS 1

/* What the relay and attached readers know of replication. A server without it leaves zeros. */
struct shm_position {
    _Atomic uint64_t epoch;     /* while it leads; else zero */
    _Atomic uint64_t place;     /* where the synced log ends: a file's number, and its blocks */
    _Atomic uint64_t synced;    /* a batch's number */
    _Atomic uint64_t committed; /* the last that has met the ack level */
    _Atomic uint64_t awaited;   /* the node that may be sent more than that */
    _Atomic uint64_t successor; /* the node that is to take over, once `epoch` is zero */
    /* Since when, on the monotonic clock, it may have acknowledged more than `committed`. */
    _Atomic int64_t ahead_since_ms;
    /* While it follows: whose history it has, and the highest epoch that it has seen. */
    _Atomic uint64_t followed_log_id, followed_epoch;
    /* While a remote follower can feed others: its links from the leader. `epoch` is zero then. */
    _Atomic uint64_t depth;
};

/* What every attached read looks at, and a lone server seldom writes. */
struct shm_clocks {
    /* Until when, on the steady clock, the published state is known to be the leader's. */
    _Atomic int64_t fresh_until_ms;
    /* The server's wall time is the steady clock plus the offset, and no earlier than the floor. */
    _Atomic int64_t wall_offset_ns, wall_floor_ms;
    /* A shard's data may be out of date, so reads are to go to the server, which has them wait. */
    _Atomic bool is_withheld;
};

/* Fields that change at different rates have cache lines of their own. */
struct shm_header {
    uint64_t magic;
    uint32_t layout; /* these two fields stay first in every layout */
    shm_ref root;
    uint64_t size;
    uint64_t undo_offset;
    uint64_t undo_size; /* a power of two */
    uint8_t hash_secret[SHM_SECRET_SIZE];
    uint64_t id; /* random. Two segments that were loaded from one image differ only in this */

    alignas(SHM_LINE) _Atomic uint64_t published; /* the view that a new read takes */
    alignas(SHM_LINE) _Atomic uint64_t horizon;   /* views older than this are lapped */

    alignas(SHM_LINE) _Atomic int64_t valid_until_ms; /* on the monotonic clock */
    pthread_mutex_t owner;                            /* robust: the kernel marks a death here */
    _Atomic uint32_t deputy;                          /* the same: see deputy.h */

    alignas(SHM_LINE) struct shm_clocks clocks;
    alignas(SHM_LINE) struct shm_position position;

    /* No read depends on these. */
    alignas(SHM_LINE) struct shm_log_marks log;
    alignas(SHM_LINE) struct shm_stats_page stats_page;
};

_Static_assert(offsetof(struct shm_header, log) == 640 && sizeof(struct shm_header) <= SHM_CHUNK,
               "shared layout");
