/*
 * Numbers and times as people and spreadsheets write them. Some, such as 1,234 and 01/02/2027, can
 * be read in two ways. The file's other values decide those, or an option does; never a guess.
 */
#pragma once

#include "engine/values/units.h"
#include "engine/values/zones.h"

enum spelling_mark { MARK_UNKNOWN, MARK_POINT, MARK_COMMA };
enum spelling_order { ORDER_UNKNOWN, ORDER_DAY_FIRST, ORDER_MONTH_FIRST };

struct spelling {
    enum spelling_mark mark; /* before the decimals */
    enum spelling_order order;
    bool order_is_given;
    bool point_is_usual;  /* as where commas separate the columns */
    bool trusts_integers; /* to be milliseconds, however small */
    struct zone *zone;    /* for times without an offset; optional */
    bool is_ambiguous;    /* the last problem is one that a later value may solve */
    bool was_rounded;     /* the last number had more decimals than were asked for */
};

/* Each returns null, or the problem as words to follow the value. The text is terminated UTF-8. */

/* Rounds half away from zero to `decimals`, of which there may be DECIMAL_SCALE_MAX. */
const char *spelling_number(struct spelling *spelling, const char *text, bool is_json,
                            int64_t decimals, hotshelf_decimal *number);

/* A date alone is the start of that day or, for a deadline, its end. */
const char *spelling_time(struct spelling *spelling, const char *text, bool is_deadline,
                          int64_t *time_ms);
