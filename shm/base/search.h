/*
 * Searches within one tree node. None branches on the data. Those that are told of `avx2` have a
 * portable form and a vector form, which reads the whole array and masks the result.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The array lengths that these are built for. */
#define SEARCH_SEPARATORS 31
#define SEARCH_SIZES 30
#define SEARCH_ENTRIES 40

bool search_has_avx2(void);

/* How many of the sorted scores are below `score`. Unused ones must be INT64_MAX. */
static inline uint32_t search_separators(const int64_t scores[SEARCH_SEPARATORS], int64_t score)
{
    size_t below = 0;
#pragma GCC unroll 5
    for (size_t half = (SEARCH_SEPARATORS + 1) / 2; half > 0; half /= 2)
        below += (scores[below + half - 1] < score) * half;
    return (uint32_t)below;
}

/* How many of the first `count` sorted scores are below `score`. */
uint32_t search_scores(bool avx2, const int64_t scores[SEARCH_ENTRIES], uint32_t count,
                       int64_t score);

/* The position of `item` among the first `count`, or `count`. */
uint32_t search_item(bool avx2, const uint32_t items[SEARCH_ENTRIES], uint32_t count,
                     uint32_t item);

/* The sum of the first `count` sizes. */
uint32_t search_sum(bool avx2, const uint32_t sizes[SEARCH_SIZES], uint32_t count);
