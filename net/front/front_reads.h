/* Answers the reads of a front thread's connections, and forwards whatever else they send. */
#pragma once

#include "net/front/front_state.h"

/* Null without memory. */
struct front_reads *front_reads_create(struct front *front);
void front_reads_destroy(struct front_reads *reads);

/* In each turn. It takes a millisecond or two at most, and leaves the rest ready. */
void front_reads_run(struct front_reads *reads);

/* When that next has work, or UNSET. */
int64_t front_reads_due_ms(const struct front_reads *reads);
