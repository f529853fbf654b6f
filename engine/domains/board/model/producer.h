/*
 * Each producer's last SEQ number on a board, by which a replayed record is recognised.
 *
 * A producer that has been idle for PRODUCER_IDLE_DAYS is forgotten. The board then keeps only the
 * latest time at which any such producer was active. A record that happened after that time cannot
 * be a replay of theirs.
 */
#pragma once

#include "engine/domains/board/model/board.h"

#define PRODUCERS_MAX 10000 /* of a board */
#define PRODUCER_IDLE_DAYS 60

/* The producer's name is stored after it. */
struct producer {
    int64_t last;
    int64_t active_ms; /* of its latest record that counted, or on the day of a later replay */
};

void producers_init(struct board *board);

struct producer_advanced {
    struct bytes board, producer;
    int64_t last;
    int64_t active_ms; /* UNSET is the engine's time, as in the log and in old checkpoints */
};

/* In a checkpoint it names no producer, and only gives the board's `forgotten_active_ms`. */
struct producer_forgotten {
    struct bytes board, producer;
    int64_t active_ms;
};

extern const struct fact_type producer_advanced, producer_forgotten;

/* For the writer's thread. Null if the board has none of that name. */
const struct producer *producer_find(struct view *view, const struct board *board,
                                     struct bytes name);

void producers_check(struct audit *audit, const struct index *producers);
