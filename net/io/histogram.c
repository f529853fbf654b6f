#include "net/io/histogram.h"

#include "net/io/time.h"

const int64_t histogram_bounds_ns[HISTOGRAM_BOUNDS] = {
    10 * US_NS,  25 * US_NS,   50 * US_NS,  100 * US_NS,  250 * US_NS,  500 * US_NS,
    MS_NS,       2500 * US_NS, 5 * MS_NS,   10 * MS_NS,   25 * MS_NS,   50 * MS_NS,
    100 * MS_NS, 250 * MS_NS,  500 * MS_NS, 1000 * MS_NS, 2500 * MS_NS, 5000 * MS_NS,
};

size_t histogram_bucket(int64_t duration_ns)
{
    size_t bucket = 0;
    while (bucket < HISTOGRAM_BOUNDS && duration_ns > histogram_bounds_ns[bucket])
        bucket++;
    return bucket;
}
