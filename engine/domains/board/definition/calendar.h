/* Days, ISO weeks and months as consecutive numbers, from the ones that hold 1970-01-01. */
#pragma once

#include "engine/values/units.h"
#include "engine/values/zones.h"

/* Wider than any valid time needs, so that adding to a number cannot leave the range. */
#define PERIOD_MIN INT32_MIN
#define PERIOD_MAX INT32_MAX

/* With no unit there is one period, number 0, which never ends. */
enum period_unit { PERIOD_DAY, PERIOD_WEEK, PERIOD_MONTH, PERIOD_NONE };

struct calendar {
    int64_t unit;
    struct zone *zone; /* null in a reader, which has no tzdata and uses `offset_ms` */
    int64_t offset_ms;
    int64_t shift_ms; /* how much later than midnight of its first date a period begins */
};

/* A shift is less than the unit's shortest period. */
static inline int64_t calendar_shortest_days(int64_t unit)
{
    return unit == PERIOD_DAY ? 1 : unit == PERIOD_WEEK ? 7 : 28;
}

struct period_span {
    int64_t number;
    int64_t starts_ms, ends_ms;
    int64_t offset_ms; /* of the zone, as the period ends */
};

/*
 * A period begins the first time that the local time reaches its start, so it is not repeated when
 * the clocks go back.
 */
int64_t calendar_number_at(const struct calendar *calendar, int64_t time_ms);
struct period_span calendar_span(const struct calendar *calendar, int64_t number);

/* Such as 2026-12-25, 2026-W52 and 2026-12. */
struct number_text calendar_label(int64_t unit, int64_t number);
bool calendar_parse(int64_t unit, struct bytes label, int64_t *number);
