/*
 * The wall clock as the server trusts it. It follows the system's clock through small steps. A step
 * of over an hour would expire data that cannot be brought back, so it is ignored: time goes on by
 * the steady clock until an administrator accepts the step, or the system's clock returns.
 */
#pragma once

#include "net/server/server_options.h"

struct wall_clock {
    const struct server_options *options;
    int directory_fd;
    int64_t offset_ns; /* the trusted time, less the steady clock's */
    int64_t floor_ms;  /* what the time had reached before the last small step back */
    int64_t step_ms;   /* the step that is being ignored, or zero */
};

/* Before the first recovery. A step that the last server was ignoring is still ignored. */
void wall_clock_open(struct wall_clock *clock, const struct server_options *options,
                     int directory_fd);

/* After it: fails if the stored time is ahead of the clock, unless the options say to rewind. */
int wall_clock_check_stored(const struct wall_clock *clock, struct engine *engine,
                            struct failure *failure);

/* Gives the engine both clocks, and attached readers the wall time. Returns the steady time. */
int64_t wall_clock_read(struct wall_clock *clock, struct engine *engine);

/* Follows the step that is being ignored, from the next reading on. */
void wall_clock_accept_step(struct wall_clock *clock, struct engine *engine);
