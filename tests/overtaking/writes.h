/* The writer's script. reads.c has the requests that look at what it makes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * In a pattern, # is the number of the repetition, from zero, and #N that number modulo N. ~N is a
 * filler of up to N bytes. [N words] repeats the words N times, and # then counts those.
 */
struct write {
    uint64_t repetitions;
    const char *pattern;
    bool waits; /* it starts background work, and its client leaves without a reply */
};

/* Each ends with a row of zeros. They run in this order. */
extern const struct write writes_before_crash[], writes_next_day[], writes_left_unfinished[],
    writes_that_edit[], writes_that_free[], writes_that_reuse[], writes_that_lap[];
