/* Numbers, times and durations: their ranges, and how they are read from text. */
#pragma once

#include "hotshelf.h"
#include "shm/base/bytes.h"

/* An option or a time that has no value. It comes after every time, so "never" needs no test. */
#define UNSET INT64_MAX

#define SECOND_MS INT64_C(1000)
#define DAY_MS (86400 * SECOND_MS)
#define TIME_MAX_MS INT64_C(253402300799999) /* the end of the year 9999 */
#define DURATION_MAX_MS (36500 * DAY_MS)
#define SCALE_MAX 6          /* of a board */
#define DECIMAL_SCALE_MAX 18 /* of any decimal value */

/* A time after another, or UNSET if either is. */
static inline int64_t time_after(int64_t time_ms, int64_t duration_ms)
{
    return time_ms == UNSET || duration_ms == UNSET ? UNSET
                                                    : MIN(time_ms + duration_ms, TIME_MAX_MS);
}

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

static const int64_t powers_of_ten[] = {
    1,        10,        100,        1000,        10000,        100000,        1000000,
    10000000, 100000000, 1000000000, 10000000000, 100000000000, 1000000000000,
};

/* The nearest that fits in 64 bits. */
static inline int64_t saturate(int128 number)
{
    return number > INT64_MAX ? INT64_MAX : number < INT64_MIN ? INT64_MIN : (int64_t)number;
}

/* Rounds towards minus infinity. `divisor` is positive. */
static inline int64_t divide_down(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

bool parse_integer(struct bytes text, int64_t *number);
bool parse_time(struct bytes text, int64_t *time_ms);
bool parse_duration(struct bytes text, int64_t *duration_ms);

/* As Redis reads a score: infinities are numbers, NaN is not. */
bool parse_real(struct bytes text, double *number);

/* As it reads the end of a range, which may also be empty, spaced or too large. */
bool parse_bound(struct bytes text, double *number);

/* INVALID for what is no decimal number or has too many decimals; or OVERFLOW. */
hotshelf_status parse_decimal_to(struct bytes text, size_t most_decimals, hotshelf_decimal *number);

static inline hotshelf_status parse_decimal(struct bytes text, hotshelf_decimal *number)
{
    return parse_decimal_to(text, SCALE_MAX, number);
}

/* Counts a decimal in units of 10^-scale (to 12). INVALID if it has more decimals; or OVERFLOW. */
hotshelf_status decimal_units(hotshelf_decimal number, uint8_t scale, int64_t *units);

struct number_text {
    uint8_t size;
    char text[47]; /* terminated */
};

/* Without trailing zeros. The scale is at most DECIMAL_SCALE_MAX. */
struct number_text decimal_text(hotshelf_decimal number);

struct date_text {
    char text[32];
};

/* For a message: the time in UTC, to the second, such as 2027-01-31T08:00:00Z. */
struct date_text date_text(int64_t time_ms);

/* For the end of a message about a time that is too early: empty, unless it looks like seconds. */
const char *time_hint(int64_t time_ms);

/* Letters, digits and `_`, not starting with a digit. */
bool is_identifier(struct bytes text);

/* Whether `text` is `word`, in any letter case. */
bool is_word(struct bytes text, const char *word);

/* Takes the next item off a comma-separated list. False when there are no more. */
bool next_in_commas(struct bytes *list, struct bytes *item);
