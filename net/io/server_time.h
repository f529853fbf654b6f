/* The server's wall time, and the age of its data, for a reader on another thread or in another
 * process. */
#pragma once

#include "hotshelf.h"
#include "net/io/time.h"
#include "shm/segment/layout.h"

#include <stdlib.h>

/* A larger one is followed only by CLOCK.ACCEPT. */
#define SERVER_TIME_STEP_MAX_MS INT64_C(3600000)

/* The system's own clock may have taken a step which the server has not. */
static inline int64_t server_time_ms(const struct shm_clocks *clocks)
{
    /* Pairs with the release in wall_clock_read(): the floor is at least as new. */
    int64_t offset_ns = atomic_load_explicit(&clocks->wall_offset_ns, memory_order_acquire);
    int64_t floor_ms = atomic_load_explicit(&clocks->wall_floor_ms, memory_order_relaxed);
    int64_t wall_ms = (time_steady_ns() + offset_ns) / MS_NS;
    return MAX(wall_ms, floor_ms);
}

/* Whether the system's clock has taken a step that the server will follow, and has yet to. */
static inline bool server_time_has_stepped(const struct shm_clocks *clocks)
{
    int64_t step_ms = llabs(time_ns(CLOCK_REALTIME) - time_steady_ns() -
                            atomic_load_explicit(&clocks->wall_offset_ns, memory_order_relaxed)) /
                      MS_NS;
    return step_ms > 0 && step_ms <= SERVER_TIME_STEP_MAX_MS;
}

/* `fresh_ms` is as `fresh_until_ms` in struct shm_clocks. A bound of zero is the default one. */
static inline bool server_is_fresh(int64_t fresh_ms, int64_t now_ms, uint32_t bound_ms)
{
    if (fresh_ms == SHM_ALWAYS_FRESH_MS || bound_ms == HOTSHELF_ANY_STALENESS)
        return true;
    return fresh_ms != SHM_NEVER_FRESH_MS &&
           now_ms - fresh_ms <= (bound_ms ? bound_ms : HOTSHELF_DEFAULT_STALENESS_MS);
}
