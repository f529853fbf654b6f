/*
 * Work that no request does: what falls due with time, and big work in steps. Each domain lists its
 * tasks; this runs them in slices short enough to go between two turns of requests. Those that are
 * due share a slice equally, so that a long one cannot make another late.
 */
#pragma once

#include "engine/core/state.h"

/* Work is counted in entries looked at. These are what a fact costs, and a slice may. */
#define TASK_FACT_WORK 128
#define TASK_SLICE_WORK (256 * TASK_FACT_WORK)

/* When the first task is due, or UNSET. */
int64_t scheduler_next_ms(struct writer *writer);

/* How long the oldest deadline has waited. Work that is simply due at once does not count. */
int64_t scheduler_lag_ms(struct writer *writer, int64_t now_ms);

/* Does a slice of what is due at the call's time. Refuses only for want of room. */
hotshelf_status scheduler_run(struct call *call);
