/*
 * Work that falls due with time. Each domain keeps its own alarms; this runs them, earliest first
 * across all domains, in slices short enough to go between two turns of requests.
 */
#pragma once

#include "engine/state.h"

/* Work is counted in entries looked at. These are what a fact costs, and a slice may. */
#define TIMERS_FACT_WORK 128
#define TIMERS_SLICE_WORK (256 * TIMERS_FACT_WORK)

/* When the first timer is due, or UNSET. */
int64_t timers_next_ms(struct state *state);

/* Does a slice of what is due at the call's time. Refuses only for want of room. */
hotshelf_status timers_run(struct call *call);
