#include "engine/domains/board/model/period.h"
#include "engine/values/tzdata.h"
#include "support/require.h"

#include <glib.h>
#include <stdio.h>

TestSuite(calendar, .timeout = 120);

static const char *const zones_that_change[] = {
    "America/Santiago", "America/Havana", "America/St_Johns",    "America/Sao_Paulo",
    "Asia/Beirut",      "Pacific/Apia",   "Australia/Lord_Howe", "Africa/Casablanca",
};

static void check_boundaries(const struct calendar *calendar, int64_t number)
{
    struct period_span span = calendar_span(calendar, number);
    if (span.starts_ms == span.ends_ms) /* a date that the zone left out */
        return;
    REQUIRE(calendar_number_at(calendar, span.starts_ms - 1) < number);
    REQUIRE(calendar_number_at(calendar, span.starts_ms) == number);
    REQUIRE(calendar_number_at(calendar, span.starts_ms + DAY_MS / 48) == number);
    REQUIRE(calendar_number_at(calendar, span.ends_ms - 1) == number);

    /* A reader, who has no zone, must see the next one begin at the same instant. */
    struct board board = {.unit = (uint8_t)calendar->unit, .span = span};
    REQUIRE(period_current(&board, span.ends_ms - 1) == number);
    REQUIRE(period_current(&board, span.ends_ms) == calendar_number_at(calendar, span.ends_ms));
}

Test(calendar, periods_tile_time_in_every_awkward_zone_and_readers_agree)
{
    struct zones zones = {.load = tzdata_load};
    for (size_t i = 0; i < COUNT_OF(zones_that_change); i++) {
        for (int64_t unit = PERIOD_DAY; unit < PERIOD_NONE; unit++) {
            struct calendar calendar = {unit, zones_find(&zones, bytes_of(zones_that_change[i]))};
            cr_assert_not_null(calendar.zone);
            int64_t last = calendar_number_at(&calendar, DAY_MS * 365 * 75);
            for (int64_t number = -1; number < last; number++)
                check_boundaries(&calendar, number);
        }
    }
    zones_destroy(&zones);
}

Test(calendar, a_label_reads_back_and_nothing_else_does)
{
    int64_t number;
    for (int64_t unit = PERIOD_DAY; unit < PERIOD_NONE; unit++)
        for (int64_t wanted = -100; wanted < 40000; wanted++)
            REQUIRE(calendar_parse(unit, bytes_of(calendar_label(unit, wanted).text), &number) &&
                    number == wanted);
    const char *const wrong[] = {"2026-02-29", "2026-13", "2027-W53",    "2026-1-1", "0000-01", "",
                                 "2026/12/25", "+026-12", "2026-12-25 ", "2026-W5",  "2026-00"};
    for (int64_t unit = PERIOD_DAY; unit <= PERIOD_NONE; unit++)
        for (size_t i = 0; i < COUNT_OF(wrong); i++)
            cr_assert_not(calendar_parse(unit, bytes_of(wrong[i]), &number), "%s", wrong[i]);
}

static void check_label(int64_t unit, int64_t day, const GDate *date)
{
    char expected[32];
    if (unit == PERIOD_WEEK)
        snprintf(expected, sizeof expected, "%04d-W%02u", g_date_get_year(date),
                 g_date_get_iso8601_week_of_year(date));
    else
        snprintf(expected, sizeof expected, unit == PERIOD_DAY ? "%04d-%02u-%02u" : "%04d-%02u",
                 g_date_get_year(date), g_date_get_month(date), g_date_get_day(date));
    int64_t number = calendar_number_at(&(struct calendar){.unit = unit}, day * DAY_MS);
    int64_t parsed;
    REQUIRE(strcmp(calendar_label(unit, number).text, expected) == 0);
    REQUIRE(calendar_parse(unit, bytes_of(expected), &parsed) && parsed == number);
}

/* Every day of the first 2,500 years, and of the last hundred. Thursdays stand for their weeks. */
Test(calendar, labels_agree_with_glib)
{
    for (uint32_t julian = 1; julian <= 3652059; julian += julian == 913106 ? 2702400 : 1) {
        GDate date = {0};
        g_date_set_julian(&date, julian);
        int64_t day = (int64_t)julian - 719163;
        check_label(PERIOD_DAY, day, &date);
        if (g_date_get_day(&date) == 1 || g_date_is_last_of_month(&date))
            check_label(PERIOD_MONTH, day, &date);
        if (g_date_get_weekday(&date) == G_DATE_THURSDAY)
            check_label(PERIOD_WEEK, day, &date);
    }
}
