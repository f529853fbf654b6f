/*
 * Parses numbers and times as people and spreadsheets write them. Some, such as 1,234 and
 * 01/02/2027, can be read in two ways. The file's other values or an option decide those; it never
 * guesses.
 */
#pragma once

#include "engine/values/units.h"
#include "engine/values/zones.h"

enum decimal_mark { MARK_UNKNOWN, MARK_POINT, MARK_COMMA };
enum date_order { ORDER_UNKNOWN, ORDER_DAY_FIRST, ORDER_MONTH_FIRST };

#define STEADY_DAYS 1024

/* A day in the zone that is far from any change of its offset. */
struct steady_day {
    int32_t number; /* one more than the days since 1970, or zero */
    int32_t offset_ms;
};

struct cell_parser {
    enum decimal_mark mark; /* before the decimals */
    enum date_order order;
    bool order_is_given;
    bool point_is_usual;  /* a point is taken as the decimal mark, as in comma-separated files */
    bool trusts_integers; /* an integer time is Unix milliseconds, however small */
    struct zone *zone;    /* for times without an offset; optional */
    struct steady_day *steady_days; /* an optional cache of STEADY_DAYS, which starts as zeros */
    bool is_ambiguous;              /* the last problem is one that a later value may solve */
    bool was_rounded;               /* the last number had more decimals than were asked for */
    bool had_fraction; /* it was written with decimals, if only zeros, or with an exponent */
};

/* Each returns null, or the problem as words to follow the value. The text is terminated UTF-8. */

/* Rounds half away from zero to `decimals`, of which there may be DECIMAL_SCALE_MAX. */
const char *cell_parser_number(struct cell_parser *parser, const char *text, bool is_json,
                               int64_t decimals, hotshelf_decimal *number);

/* A date alone is the start of that day or, for a deadline, its end. */
const char *cell_parser_time(struct cell_parser *parser, const char *text, bool is_deadline,
                             int64_t *time_ms);
