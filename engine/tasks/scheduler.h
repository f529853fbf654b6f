/*
 * Work that no request does: what falls due with time, and big work in steps. Each domain lists its
 * chores; this runs them in slices short enough to go between two turns of requests. Those that are
 * due share a slice equally, so that a long one cannot make another late.
 */
#pragma once

#include "engine/core/state.h"

/* Work is counted in entries looked at. These are what a fact costs, and a slice may. */
#define TIMERS_FACT_WORK 128
#define TIMERS_SLICE_WORK (256 * TIMERS_FACT_WORK)

/* When the first chore is due, or UNSET. */
int64_t timers_next_ms(struct writer *writer);

/* How long the oldest deadline has waited. Work that is simply due at once does not count. */
int64_t timers_lag_ms(struct writer *writer, int64_t now_ms);

/* Does a slice of what is due at the call's time. Refuses only for want of room. */
hotshelf_status timers_run(struct call *call);
