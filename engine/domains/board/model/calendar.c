#include "engine/domains/board/model/calendar.h"

#include <glib.h>
#include <stdio.h>

#define EPOCH_JULIAN 719163 /* 1970-01-01, as GLib counts days */
#define EPOCH_WEEKDAY 3     /* a Thursday, with Monday as 0 */

static GDate date_of(int64_t day)
{
    GDate date = {0};
    g_date_set_julian(&date, (guint32)(day + EPOCH_JULIAN));
    return date;
}

static int64_t day_of(int64_t year, int64_t month, int64_t day_of_month)
{
    GDate date = {0};
    g_date_set_dmy(&date, (GDateDay)day_of_month, (GDateMonth)month, (GDateYear)year);
    return (int64_t)g_date_get_julian(&date) - EPOCH_JULIAN;
}

static int64_t number_of_day(int64_t unit, int64_t day)
{
    if (unit != PERIOD_MONTH)
        return unit == PERIOD_DAY ? day : divide_down(day + EPOCH_WEEKDAY, 7);
    GDate date = date_of(day);
    return (g_date_get_year(&date) - 1970) * 12 + (int64_t)g_date_get_month(&date) - 1;
}

static int64_t first_day(int64_t unit, int64_t number)
{
    if (unit != PERIOD_MONTH)
        return unit == PERIOD_DAY ? number : number * 7 - EPOCH_WEEKDAY;
    int64_t years = divide_down(number, 12);
    return day_of(1970 + years, number - years * 12 + 1, 1);
}

static int64_t offset_at(const struct calendar *calendar, int64_t time_ms)
{
    return calendar->zone ? zone_offset_ms(calendar->zone, time_ms) : calendar->offset_ms;
}

static int64_t start_of(const struct calendar *calendar, int64_t number)
{
    int64_t day = first_day(calendar->unit, number);
    return calendar->zone ? zone_day_start_ms(calendar->zone, day)
                          : day * DAY_MS - calendar->offset_ms;
}

int64_t calendar_number_at(const struct calendar *calendar, int64_t time_ms)
{
    if (calendar->unit == PERIOD_NONE)
        return 0;
    int64_t number =
        number_of_day(calendar->unit, divide_down(time_ms + offset_at(calendar, time_ms), DAY_MS));
    return number + (start_of(calendar, number + 1) <= time_ms);
}

struct period_span calendar_span(const struct calendar *calendar, int64_t number)
{
    if (calendar->unit == PERIOD_NONE)
        return (struct period_span){.ends_ms = UNSET};
    int64_t ends_ms = start_of(calendar, number + 1);
    return (struct period_span){number, start_of(calendar, number), ends_ms,
                                offset_at(calendar, ends_ms)};
}

struct number_text calendar_label(int64_t unit, int64_t number)
{
    /* A week belongs to the year of its Thursday. */
    GDate date = date_of(first_day(unit, number) + (unit == PERIOD_WEEK ? EPOCH_WEEKDAY : 0));
    struct number_text label;
    int size =
        unit == PERIOD_WEEK
            ? snprintf(label.text, sizeof label.text, "%04d-W%02u", g_date_get_year(&date),
                       g_date_get_iso8601_week_of_year(&date))
            : snprintf(label.text, sizeof label.text, "%04d-%02u-%02u", g_date_get_year(&date),
                       g_date_get_month(&date), g_date_get_day(&date));
    label.size = (uint8_t)(unit == PERIOD_MONTH ? size - 3 : size);
    label.text[label.size] = 0;
    return label;
}

static bool digits_at(struct bytes label, size_t at, size_t count, int64_t most, int64_t *number)
{
    return at + count <= label.size &&
           parse_integer((struct bytes){label.data + at, count}, number) && *number >= 1 &&
           *number <= most;
}

/* Reads the digits by position, then checks the rest by formatting that period and comparing. */
bool calendar_parse(int64_t unit, struct bytes label, int64_t *number)
{
    int64_t year;
    int64_t month = 1;
    int64_t week = 1;
    int64_t day = unit == PERIOD_WEEK ? 4 : 1; /* the first week is the one with January 4 */
    if (unit == PERIOD_NONE || !digits_at(label, 0, 4, 9999, &year) ||
        !(unit == PERIOD_WEEK ? digits_at(label, 6, 2, 53, &week)
                              : digits_at(label, 5, 2, 12, &month)) ||
        (unit == PERIOD_DAY && !digits_at(label, 8, 2, 31, &day)))
        return false;
    *number = number_of_day(unit, day_of(year, month, 1) + day - 1) + week - 1;
    return is_word(label, calendar_label(unit, *number).text);
}
