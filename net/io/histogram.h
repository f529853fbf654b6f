/* Durations, in the buckets that the metrics show. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define HISTOGRAM_BOUNDS 18
#define US_NS INT64_C(1000)

extern const int64_t histogram_bounds_ns[HISTOGRAM_BOUNDS];

struct histogram {
    uint64_t counts[HISTOGRAM_BOUNDS + 1]; /* per bucket, not cumulative; the last is unbounded */
    uint64_t sum_us;
};

size_t histogram_bucket(int64_t duration_ns);

static inline uint64_t histogram_sum_us(int64_t duration_ns, uint64_t count)
{
    return ((uint64_t)duration_ns * count + US_NS / 2) / US_NS;
}

static inline void histogram_add(struct histogram *histogram, int64_t duration_ns, uint64_t count)
{
    histogram->counts[histogram_bucket(duration_ns)] += count;
    histogram->sum_us += histogram_sum_us(duration_ns, count);
}
