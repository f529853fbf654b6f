/*
 * The simulator: the real engine and store, over a simulated disk, clock and allocator. A seed
 * decides everything. A life is one run of the engine, from its start to a crash or a clean stop,
 * and each seed's world goes through many.
 *
 * It is checked in two ways. A plain model (model.h) predicts the replies to a part of the traffic,
 * and the data that follows from them. The rest of the traffic (random_traffic.h) reaches every
 * other kind of state, which is compared with reply hashs (reply_hash.h): what the reads replied
 * when a batch was sealed.
 */
#pragma once

#include "simulation/event_readers.h"
#include "simulation/full_disk.h"
#include "simulation/model.h"
#include "simulation/random_traffic.h"
#include "simulation/reply_hash.h"
#include "support/disk.h"

#define HISTORY 8 /* batches; no more than two are ever in doubt */
#define LIFE_WRITES_MAX 4096
#define WORLD_EVENTS_KEPT 30

struct statistics {
    uint64_t crashes, power_cuts, in_recovery, in_checkpoints, clean_stops;
    uint64_t disk_failures, allocation_failures, exhaustions, torn_tails, checkpoints, writes;
    uint64_t oom_refusals, full_turns, full_disk_turns, stalled_turns;
    uint64_t with_event_files, with_event_floors, event_misses, event_fetches;
    uint64_t from_images, pauses, purges;
    uint64_t failovers, cuts, installs, early_checkpoints; /* of a pair */
    uint64_t traffic_accepted[TRAFFIC_PATTERNS_MAX];
    uint64_t digest; /* of every reply hash, to show that a seed repeats itself */
};

/* The state that a batch of the log leaves. */
struct moment {
    uint64_t batch, reply_hash;
    struct model model;
};

struct world {
    uint64_t seed;
    uint32_t life;
    struct statistics *statistics;
    struct random random;
    struct disk disk;
    int64_t wall_ms, steady_ms;
    bool rewinds;  /* its time is brought back now and then, so it has random traffic alone and no
                      model */
    bool defrags;  /* every object is moved, over and over, between its requests */
    bool restarts; /* it also has the images and pauses of restarts.h */
    bool fills;    /* it also has the traffic of full_memory.h */
    uint32_t bulk_todos;
    bool is_purging; /* see traces.h */
    struct full_disk full_disk;

    struct engine engine;
    struct command_table table;
    struct answer answer;
    struct model model;
    struct traffic traffic;
    struct reply_hasher reply_hasher;
    struct event_ledger event_ledger; /* a pair has its own */
    struct event_reader event_readers[EVENT_READERS];

    struct moment logged[HISTORY];
    uint64_t sealed_reply_hashs[HISTORY];
    uint64_t newest_logged, newest_sealed;

    /* The model's writes in this life, after the first `first_write`. */
    struct {
        uint64_t batch;
        int64_t steady_ms;
    } writes[LIFE_WRITES_MAX];
    uint64_t first_write, acknowledged;
    bool may_lose_a_second;
    int64_t shown_grant;           /* the highest id that any reader could have seen, in any life */
    uint64_t shown_batch;          /* of the log: a start has shown its state */
    uint64_t events_gone_by_batch; /* see event_floor_note() */
};

void world_run(uint64_t seed, struct statistics *statistics);

/* For a zeroed world. All engines draw their random bytes from the last world that was set up. */
void world_init(struct world *world, uint64_t seed, struct statistics *statistics);
void world_free(struct world *world);
void world_move_clocks(struct world *world);

/* Before its engine is closed: ends what its clients were doing, and counts its event files. */
void world_end_life(struct world *world);

/* Keeps the highest grant id that is published, and expects writes to go on from no lower. */
void world_watch_ids(struct world *world, int64_t *shown_grant);

/* Ends the process, naming the seed, unless `holds`. */
__attribute__((format(printf, 3, 4))) void world_expect(const struct world *world, bool holds,
                                                        const char *format, ...);

static inline uint32_t world_below(struct world *world, uint64_t bound)
{
    return random_below(&world->random, bound);
}

/*
 * Each runs a command on the latest state. The reply is in `answer`, until the next. Unless the
 * world `fills` its memory, OOM ends the run if no allocation was made to fail within the command.
 * A request that has waited may have met that failure earlier, which its sender must check.
 */
hotshelf_status world_call_line(struct world *world, struct line *line);
__attribute__((format(printf, 2, 3))) hotshelf_status world_call(struct world *world,
                                                                 const char *format, ...);
