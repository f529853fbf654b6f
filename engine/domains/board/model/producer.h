/* Each producer's last SEQ number on a board, by which a replayed record is recognised. */
#pragma once

#include "engine/domains/board/model/board.h"

#define PRODUCERS_MAX 10000 /* of a board */

/* The producer's name is stored after it. */
struct producer {
    int64_t last;
};

void producers_init(struct index *producers);

struct producer_advanced {
    struct bytes board, producer;
    int64_t last;
};

extern const struct fact_type producer_advanced;

/* Its last number, or -1 if the board has none for it. */
int64_t producer_last(struct view *view, const struct board *board, struct bytes producer);

void producers_check(struct audit *audit, const struct index *producers);
