/* Couriers ranked nationally and by city, on seven metrics, with a model of their scores. */
#pragma once

#include "perf/harness/comparison.h"

/* The server must have a manual clock, or the board's day could end. */
void riders_fill(struct side *side);
void riders_verify(struct side *side);
void riders_free(struct side *side);

extern const struct load riders_records;
