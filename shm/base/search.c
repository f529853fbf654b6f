#include "shm/base/search.h"

static uint32_t below_portable(const int64_t *scores, uint32_t count, int64_t score)
{
    uint32_t below = 0;
    for (uint32_t i = 0; i < count; i++)
        below += scores[i] < score;
    return below;
}

static uint32_t item_portable(const uint32_t *items, uint32_t count, uint32_t item)
{
    uint32_t position = 0;
    while (position < count && items[position] != item)
        position++;
    return position;
}

static uint32_t sum_portable(const uint32_t *sizes, uint32_t count)
{
    uint32_t sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += sizes[i];
    return sum;
}

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,popcnt")))
#define CHOOSE(avx2, vector, portable) ((avx2) ? (vector) : (portable))

bool search_has_avx2(void)
{
    return __builtin_cpu_supports("avx2");
}

AVX2 static inline __m256i less_of_4(const int64_t *scores, __m256i wanted)
{
    return _mm256_cmpgt_epi64(wanted, _mm256_loadu_si256((const void *)scores));
}

AVX2 static inline __m256i less_of_8(const int64_t *scores, __m256i wanted)
{
    return _mm256_packs_epi32(less_of_4(scores, wanted), less_of_4(scores + 4, wanted));
}

AVX2 static inline __m256i less_of_16(const int64_t *scores, __m256i wanted)
{
    return _mm256_packs_epi16(less_of_8(scores, wanted), less_of_8(scores + 8, wanted));
}

/*
 * Narrows 32 comparisons to a byte each. Packing keeps to halves, which leaves them in this order.
 */
AVX2 static inline uint32_t below_of_32(const int64_t *scores, uint32_t count, int64_t score)
{
    __m256i order = _mm256_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 16, 17, 20, 21, 24, 25, 28, 29, 2, 3,
                                     6, 7, 10, 11, 14, 15, 18, 19, 22, 23, 26, 27, 30, 31);
    __m256i wanted = _mm256_set1_epi64x(score);
    __m256i less = _mm256_packs_epi16(less_of_16(scores, wanted), less_of_16(scores + 16, wanted));
    __m256i counted = _mm256_cmpgt_epi8(_mm256_set1_epi8((char)count), order);
    return (uint32_t)__builtin_popcount(
        (uint32_t)_mm256_movemask_epi8(_mm256_and_si256(less, counted)));
}

/* Scores ascend, so one comparison says which 32 the answer is among. */
AVX2 static uint32_t below_avx2(const int64_t *scores, uint32_t count, int64_t score)
{
    const uint32_t extra = SEARCH_ENTRIES - 32;
    uint32_t skipped = count >= extra && scores[extra - 1] < score ? extra : 0;
    return skipped + below_of_32(scores + skipped, count - skipped, score);
}

AVX2 static uint32_t item_avx2(const uint32_t *items, uint32_t count, uint32_t item)
{
    __m256i wanted = _mm256_set1_epi32((int32_t)item);
    uint64_t found = UINT64_C(1) << count;
#pragma GCC unroll 5
    for (uint32_t i = 0; i < SEARCH_ENTRIES; i += 8) {
        __m256i same = _mm256_cmpeq_epi32(wanted, _mm256_loadu_si256((const void *)&items[i]));
        found |= (uint64_t)_mm256_movemask_ps(_mm256_castsi256_ps(same)) << i;
    }
    return (uint32_t)__builtin_ctzll(found);
}

/* The last vector overlaps the one before, so its first two lanes never count. */
AVX2 static uint32_t sum_avx2(const uint32_t *sizes, uint32_t count)
{
    static const int32_t positions[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                        11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                        22, 23, 99, 99, 24, 25, 26, 27, 28, 29};
    __m256i end = _mm256_set1_epi32((int32_t)count);
    __m256i sum = _mm256_setzero_si256();
#pragma GCC unroll 4
    for (size_t i = 0; i < SEARCH_SIZES; i += 8) {
        __m256i wanted = _mm256_cmpgt_epi32(end, _mm256_loadu_si256((const void *)&positions[i]));
        __m256i loaded = _mm256_loadu_si256((const void *)&sizes[i < 24 ? i : SEARCH_SIZES - 8]);
        sum = _mm256_add_epi32(sum, _mm256_and_si256(wanted, loaded));
    }
    __m128i half = _mm_add_epi32(_mm256_castsi256_si128(sum), _mm256_extracti128_si256(sum, 1));
    half = _mm_add_epi32(half, _mm_unpackhi_epi64(half, half));
    return (uint32_t)_mm_cvtsi128_si32(half) + (uint32_t)_mm_extract_epi32(half, 1);
}
#else
#define CHOOSE(avx2, vector, portable) ((void)(avx2), (portable))

bool search_has_avx2(void)
{
    return false;
}
#endif

uint32_t search_scores(bool avx2, const int64_t scores[SEARCH_ENTRIES], uint32_t count,
                       int64_t score)
{
    return CHOOSE(avx2, below_avx2(scores, count, score), below_portable(scores, count, score));
}

uint32_t search_item(bool avx2, const uint32_t items[SEARCH_ENTRIES], uint32_t count, uint32_t item)
{
    return CHOOSE(avx2, item_avx2(items, count, item), item_portable(items, count, item));
}

uint32_t search_sum(bool avx2, const uint32_t sizes[SEARCH_SIZES], uint32_t count)
{
    return CHOOSE(avx2, sum_avx2(sizes, count), sum_portable(sizes, count));
}
