#include "engine/domains/board/definition/calendar.h"

#include <stdio.h>

/*
 * Attached readers work out labels, and must take no lock, as gmtime_r() does. So dates are counted
 * here, in years that begin in March: the leap day then comes last, and the months from March on
 * repeat their lengths every five, in 153 days.
 */
#define EPOCH_DAYS 719468 /* from 0000-03-01 to 1970-01-01 */
#define EPOCH_WEEKDAY 3   /* a Thursday, with Monday as 0 */

struct date {
    int32_t year, month, day;
};

static int64_t day_of(int64_t year, int64_t month, int64_t day_of_month)
{
    int64_t years = year - (month < 3);
    int64_t leap_days = years / 4 - years / 100 + years / 400;
    return years * 365 + leap_days + (153 * ((month + 9) % 12) + 2) / 5 + day_of_month - 1 -
           EPOCH_DAYS;
}

static struct date date_of(int64_t day)
{
    int64_t year = (day + EPOCH_DAYS + 2) * 400 / 146097; /* that has its March, or the next */
    year -= day < day_of(year, 3, 1);
    int64_t in_year = day - day_of(year, 3, 1);
    int64_t months = (5 * in_year + 2) / 153;
    return (struct date){(int32_t)(year + (months >= 10)), (int32_t)((months + 2) % 12 + 1),
                         (int32_t)(in_year - (153 * months + 2) / 5 + 1)};
}

static int64_t number_of_day(int64_t unit, int64_t day)
{
    if (unit != PERIOD_MONTH)
        return unit == PERIOD_DAY ? day : divide_down(day + EPOCH_WEEKDAY, 7);
    struct date date = date_of(day);
    return (date.year - 1970) * 12 + date.month - 1;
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
    int64_t local_ms = first_day(calendar->unit, number) * DAY_MS + calendar->shift_ms;
    return calendar->zone ? zone_first_ms(calendar->zone, local_ms)
                          : local_ms - calendar->offset_ms;
}

int64_t calendar_number_at(const struct calendar *calendar, int64_t time_ms)
{
    if (calendar->unit == PERIOD_NONE)
        return 0;
    int64_t shifted_ms = time_ms + offset_at(calendar, time_ms) - calendar->shift_ms;
    int64_t number = number_of_day(calendar->unit, divide_down(shifted_ms, DAY_MS));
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
    int64_t day = first_day(unit, number) + (unit == PERIOD_WEEK ? EPOCH_WEEKDAY : 0);
    struct date date = date_of(day);
    int32_t week = (int32_t)((day - day_of(date.year, 1, 1)) / 7 + 1);
    struct number_text label;
    int size = unit == PERIOD_WEEK
                   ? snprintf(label.text, sizeof label.text, "%04d-W%02d", date.year, week)
                   : snprintf(label.text, sizeof label.text, "%04d-%02d-%02d", date.year,
                              date.month, date.day);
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
