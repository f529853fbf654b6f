/*
 * What the server counts and times about itself. It keeps these in private memory, and posts a copy
 * in the segment each second, whether or not a console is there to read it.
 */
#pragma once

#include "engine/command/command_table.h"
#include "engine/domains/board/model/board_constants.h"
#include "engine/domains/coupon/model/coupon_constants.h"
#include "engine/domains/todo/model/todo_constants.h"
#include "engine/values/hash_slot.h"
#include "net/io/address.h"
#include "net/io/histogram.h"
#include "shm/segment/layout.h"

#define METRICS_FORMAT 8 /* raise it with any change to struct metrics */
#define METRICS_FOLLOWERS_MAX 16

struct engine;

enum latency { LATENCY_READ, LATENCY_WRITE, LATENCIES };

/* Replies that leave together, and when their requests came. */
struct reply_timing {
    int64_t since_ns;
    uint32_t counts[LATENCIES];
};

struct follower_metrics {
    struct address address;
    uint8_t is_healthy;
    uint8_t unused[5];
    uint64_t node, lag_batches;
};

struct shard_metrics {
    uint8_t is_shard;              /* it has only a part of a cluster's data */
    char name[SHARD_NAME_MAX + 1]; /* empty, and the rest zero, unless it runs under --shard */
    uint8_t has_catalog, reaches_catalog, move_stage;

    /* So many of the map's nodes fill the unused end of `followers`: the page has no other room. */
    uint8_t seed_count;
    uint8_t unused[2];

    uint32_t slots, leaderless_slots; /* the second is of the whole map */
    int64_t map_age_ms, catalog_version, catalog_lag_ms;
    int64_t move_age_ms, move_idle_ms;
    int64_t stock_waits, stock_refusals;
};

struct metrics {
    uint64_t format;
    int64_t posted_ms, started_ms; /* on the monotonic clock */
    int64_t has_port, has_tenants; /* which say whom a console may admit */

    uint64_t commands[TABLE_GROUPS][TABLE_GROUP_ROWS]; /* by opcode; unknown ones under zero */
    uint64_t outcomes[STATUSES];
    uint64_t reconciles[HOTSHELF_FILTER_QUIET + 1];
    struct histogram latencies[LATENCIES], syncs;

    int64_t connections, connections_max, connections_refused, client_bytes;
    int64_t used_bytes, capacity_bytes, backed_bytes;
    int64_t available_bytes, fragmented_bytes, defrag_passes;
    int64_t log_bytes, checkpoint_bytes, checkpoint_failed; /* log_bytes: since the last one */
    int64_t disk_full;
    int64_t certificate_expires_ms; /* zero without one */
    int64_t erasures, purge_age_ms;
    int64_t timer_lag_ms;
    int64_t sync_age_ms;        /* of the one that is under way */
    int64_t clock_step_seconds; /* signed: the wall clock's step that is being ignored */

    int64_t leads, takes_writes, epoch, position;
    int64_t link_up, lag_ms; /* UNSET unless it follows; the lag also until it has caught up */
    int64_t can_fail_over;   /* UNSET unless it leads through etcd */
    int64_t etcd_alarm;      /* 1 while etcd has an alarm, else 0; UNSET without etcd */
    int64_t stale;           /* 1 while it refuses reads, as it may be far behind its leader */
    int64_t follower_count;
    struct follower_metrics followers[METRICS_FOLLOWERS_MAX];
    struct shard_metrics shard;

    int64_t time_ms; /* the engine's */
    struct board_meter boards[BOARD_METERS];
    struct kind_meter kinds[KIND_METERS];
    struct claim_meters claims;
};

_Static_assert(sizeof(struct metrics) <= SHM_STATS_PAGE_SIZE, "shared layout");

static inline void metrics_count(struct metrics *metrics, uint16_t opcode, hotshelf_status status)
{
    metrics->commands[opcode >> 8][opcode & 0xff]++;
    metrics->outcomes[status]++;
}

/* Of the commands that have been answered, refusals included. */
uint64_t metrics_answered(const struct metrics *metrics);
uint64_t metrics_refused(const struct metrics *metrics);

/* Notes that those replies are leaving, and clears their counts. */
void metrics_time(struct metrics *metrics, struct reply_timing *timing, int64_t now_ns);

/* Fills in the figures that the engine keeps. */
void metrics_measure_engine(struct metrics *metrics, struct engine *engine);
