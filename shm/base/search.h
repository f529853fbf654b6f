/*
 * Searches within one tree node, each in a portable and an AVX2 form. The vector forms read whole
 * arrays and mask the result, so that they never branch on the data.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SEARCH_SHORT 32 /* array lengths that the vector forms are built for */
#define SEARCH_LONG 40

bool search_has_avx2(void);

/* How many of the first `count` sorted scores are below `score`. */
uint32_t search_short(bool avx2, const int64_t scores[SEARCH_SHORT], uint32_t count, int64_t score);
uint32_t search_long(bool avx2, const int64_t scores[SEARCH_LONG], uint32_t count, int64_t score);

/* The position of `item` among the first `count`, or `count`. */
uint32_t search_item(bool avx2, const uint32_t items[SEARCH_LONG], uint32_t count, uint32_t item);

/* The sum of the first `count` sizes. */
uint32_t search_sum(bool avx2, const uint32_t sizes[SEARCH_SHORT], uint32_t count);
