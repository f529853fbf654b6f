/* The clocks. Neither takes a system call where the kernel has a vDSO. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MS_NS INT64_C(1000000)

static inline int64_t time_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static inline int64_t time_wall_ms(void)
{
    return time_ns(CLOCK_REALTIME) / MS_NS;
}

/* Unlike CLOCK_MONOTONIC it runs during a suspend, which a lease must not outlast. */
static inline int64_t time_steady_ns(void)
{
    return time_ns(CLOCK_BOOTTIME);
}

static inline int64_t time_steady_ms(void)
{
    return time_steady_ns() / MS_NS;
}
