/*
 * The wall clock as the server trusts it. It follows the system's through small steps. A step of
 * over an hour against the steady clock would expire data that cannot be brought back, so it goes
 * on from where it was until an administrator accepts the step, or the system's clock returns.
 */
#pragma once

#include "engine/command/command.h"
#include "shm/base/failure.h"

struct server;

struct wall_clock {
    int64_t offset_ns; /* the trusted time, less the steady clock's */
    int64_t floor_ms;  /* what the time had reached before the last small step back */
    int64_t step_ms;   /* that it has not followed; or zero */
};

/* Before the first recovery. A step that the last server had not followed is still not followed. */
void wall_clock_open(struct server *server);

/* After it: refuses stored time that is ahead of the clock, unless the options have it go back. */
int wall_clock_check_stored(struct server *server, struct failure *failure);

/* Each turn: gives the engine both clocks, and attached readers the same wall time. */
void wall_clock_read(struct server *server);

extern const struct command wall_clock_accept;
