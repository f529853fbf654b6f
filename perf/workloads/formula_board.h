/* Couriers ranked nationally and by city, on seven metrics, with a model of their scores. */
#pragma once

#include "perf/harness/comparison.h"

#define FORMULA_BOARD_CITIES 200

/* A peer gets a script instead. hotshelf must have a manual clock, or its day could end. */
void formula_board_fill(struct side *side);
void formula_board_verify(struct side *side);
void formula_board_verify_empty(struct side *side);
void formula_board_free(struct side *side);

/* Sends one record for every member. */
void formula_board_record_each(struct side *side);

/* Changes the model's formula. Returns the command, for g_free(), that changes the board's. */
char *formula_board_change(struct side *side);

extern const struct load formula_board_records;
