/* One engine with its disk and its clock, through crashes and recoveries. */
#pragma once

#include "engine/runtime/engine_shard.h"
#include "support/disk.h"
#include "support/lines.h"

#define NODES_MAX 4

struct run;

struct node {
    uint32_t number;
    uint32_t life; /* rises with each crash */
    bool is_up;
    int64_t skew_ms;
    int64_t down_until_ms, cut_until_ms;
    struct {
        uint64_t batch, digest;
    } last_seen; /* at the last crash */
    struct disk disk;
    struct engine engine;
};

void node_init(struct run *run, struct node *node, uint32_t number);
void node_destroy(struct node *node);

/* It checks what has been recovered. */
void node_start(struct run *run, struct node *node);
void node_crash(struct run *run, struct node *node, int64_t down_ms);

/* Restarts it if that is due, sets its clock, and lets its disk and its tasks work. */
void node_begin_turn(struct run *run, struct node *node);
void node_commit(struct run *run, struct node *node);

/* Until it has published everything, and has no task due. No time passes. */
void node_settle(struct run *run, struct node *node);

hotshelf_status node_run(struct node *node, const struct request *request, struct answer *answer);
void node_begin_move(struct run *run, struct node *source, struct slot_range slots,
                     const struct node *target);
void node_check_state(struct run *run, struct node *node);

/* The batch of the log that the latest state is in, or will be. */
static inline uint64_t node_latest_batch(const struct node *node)
{
    const struct log *log = &node->engine.writer.log;
    if (engine_pending(&node->engine) == engine_published(&node->engine))
        return log->synced.last.number; /* any that is being written has no facts */
    return log->end.last.number + (log->open_size > 0);
}
