/* The times at which what has been idle for many days is forgotten. */
#pragma once

#include "engine/values/units.h"

/* The first midnight UTC that is more than so many days after a time, which is not UNSET. */
static inline int64_t midnight_after(int64_t time_ms, int64_t days)
{
    return (time_ms / DAY_MS + days + 1) * DAY_MS;
}
