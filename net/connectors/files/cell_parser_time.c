#include "net/connectors/files/cell_parser.h"

#include <glib.h>
#include <stdlib.h>
#include <time.h>

#define NO_TIME "is not a time such as 2026-12-25 18:30"
#define UNIX_MS_MIN INT64_C(100000000000) /* 1973; in seconds it would be the year 5138 */
#define JULIAN_1970 INT64_C(719163)       /* as GLib numbers the days */

/* Days since 1970, or UNSET. */
static int64_t day_by_format(const char *text, const char *format)
{
    struct tm date = {0};
    const char *end = strptime(text, format, &date);
    if (!end || *end || date.tm_year < 70 ||
        !g_date_valid_dmy((GDateDay)date.tm_mday, (GDateMonth)(date.tm_mon + 1),
                          (GDateYear)(date.tm_year + 1900)))
        return UNSET;
    return timegm(&date) * SECOND_MS / DAY_MS;
}

static const char *read_ordered_day(struct cell_parser *parser, const char *text, bool has_dots,
                                    int64_t *day)
{
    const char *year = strrchr(text, '/');
    bool is_short = year && strlen(year) == 3;
    int64_t day_first = day_by_format(text, is_short ? "%d/%m/%y" : "%d/%m/%Y");
    int64_t month_first = day_by_format(text, is_short ? "%m/%d/%y" : "%m/%d/%Y");
    if (day_first == UNSET && month_first == UNSET)
        return NO_TIME;
    if (is_short && !parser->order_is_given)
        return "has a year of two digits; write all four, or give --dates dmy or --dates mdy";
    if (!parser->order && day_first != month_first)
        parser->order = day_first == UNSET                 ? ORDER_MONTH_FIRST
                        : month_first == UNSET || has_dots ? ORDER_DAY_FIRST
                                                           : ORDER_UNKNOWN;
    parser->is_ambiguous = !parser->order && day_first != month_first;
    if (parser->is_ambiguous)
        return "may have the day or the month first; give --dates dmy or --dates mdy";
    *day = parser->order == ORDER_MONTH_FIRST ? month_first : day_first;
    return *day == UNSET ? "has its day and month in another order than the rest of the file"
                         : NULL;
}

static const char *read_day(struct cell_parser *parser, char *text, int64_t *day)
{
    static const char *const formats[] = {
        "%Y/%m/%d",  "%Y年%m月%d日", "%d %b %Y",      "%d/%b/%Y",     "%d/%b/%y",
        "%b %d, %Y", "%b %d %Y",     "%a, %b %d, %Y", "%a, %d %b %Y",
    };
    bool has_dots = strchr(text, '.');
    g_strdelimit(text, "-.", '/');
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if ((*day = day_by_format(text, formats[i])) != UNSET)
            return NULL;
    return read_ordered_day(parser, text, has_dots, day);
}

/* Sets the milliseconds since midnight. Returns what follows them, or null. */
static const char *read_clock(const char *text, int64_t *clock_ms)
{
    static const char *const formats[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct tm clock = {0};
        const char *rest = strptime(text, formats[i], &clock);
        if (!rest)
            continue;
        *clock_ms = ((clock.tm_hour * 60 + clock.tm_min) * 60 + clock.tm_sec) * SECOND_MS;
        if (strcmp(formats[i], "%H:%M:%S") == 0 && (*rest == '.' || *rest == ','))
            for (int64_t worth = 100; g_ascii_isdigit(*++rest); worth /= 10)
                *clock_ms += (*rest - '0') * worth;
        return rest + strspn(rest, " ");
    }
    return NULL;
}

static const char *place_by_offset(const char *text, int64_t local_ms, int64_t *time_ms)
{
    struct tm offset = {0};
    if (g_ascii_strncasecmp(text, "UTC", 3) == 0 || g_ascii_strncasecmp(text, "GMT", 3) == 0)
        text += 3;
    const char *end = *text ? strptime(text, "%z", &offset) : text;
    *time_ms = local_ms - offset.tm_gmtoff * SECOND_MS;
    return end && !*end ? NULL : NO_TIME;
}

static const char *place_in_zone(struct zone *zone, int64_t local_ms, int64_t *time_ms)
{
    int64_t early_ms = local_ms - zone_offset_ms(zone, local_ms - DAY_MS);
    int64_t late_ms = local_ms - zone_offset_ms(zone, local_ms + DAY_MS);
    bool is_early = early_ms + zone_offset_ms(zone, early_ms) == local_ms;
    bool is_late = late_ms + zone_offset_ms(zone, late_ms) == local_ms;
    *time_ms = is_early ? early_ms : late_ms;
    return early_ms == late_ms || is_early != is_late ? NULL
           : is_early ? "comes twice in that zone, as clocks go back; add its offset"
                      : "does not exist in that zone, as clocks go forward";
}

static const char *read_time(struct cell_parser *parser, char *text, bool is_deadline,
                             int64_t *time_ms)
{
    char *clock = strchr(text, ':');
    int64_t clock_ms = 0;
    const char *rest = "";
    if (clock) {
        while (clock > text && g_ascii_isdigit(clock[-1]))
            clock--;
        if (clock == text || !(rest = read_clock(clock, &clock_ms)))
            return NO_TIME;
        while (clock > text && strchr(" T,", clock[-1]))
            *--clock = 0;
        if (*clock)
            return NO_TIME;
    }
    int64_t day;
    const char *problem = read_day(parser, text, &day);
    if (problem)
        return problem;
    if (*rest)
        return place_by_offset(rest, day * DAY_MS + clock_ms, time_ms);
    if (!parser->zone)
        return "has no offset; give the file's time zone, as in --zone Asia/Shanghai";
    if (clock)
        return place_in_zone(parser->zone, day * DAY_MS + clock_ms, time_ms);
    /* A deadline is exclusive, so it is the next midnight. 9999-12-31 often means never. */
    *time_ms = MIN(zone_day_start_ms(parser->zone, day + is_deadline), TIME_MAX_MS);
    return NULL;
}

static int two_digits(const char *text)
{
    return (text[0] - '0') * 10 + (text[1] - '0');
}

/*
 * Databases and exports write millions of times as 2026-12-25 18:30:00, which this reads ten times
 * as fast as the general ways. Returns what follows, or null if the text has another form.
 */
static const char *read_usual_time(const char *text, int64_t *local_ms)
{
    static const char form[] = "0000-00-00T00:00:00";
    for (size_t i = 0; form[i]; i++)
        if (form[i] == '0' ? !g_ascii_isdigit(text[i])
                           : text[i] != form[i] && (form[i] != 'T' || text[i] != ' '))
            return NULL;
    GDateYear year = (GDateYear)(two_digits(text) * 100 + two_digits(text + 2));
    GDateMonth month = (GDateMonth)two_digits(text + 5);
    GDateDay day = (GDateDay)two_digits(text + 8);
    int64_t clock[] = {two_digits(text + 11), two_digits(text + 14), two_digits(text + 17)};
    if (year < 1970 || !g_date_valid_dmy(day, month, year) || clock[0] > 23 ||
        MAX(clock[1], clock[2]) > 59)
        return NULL;
    GDate date = {0};
    g_date_set_dmy(&date, day, month, year);
    *local_ms = (g_date_get_julian(&date) - JULIAN_1970) * DAY_MS +
                ((clock[0] * 60 + clock[1]) * 60 + clock[2]) * SECOND_MS;
    const char *rest = text + strlen(form);
    if (*rest == '.' && g_ascii_isdigit(rest[1]))
        for (int64_t worth = 100; g_ascii_isdigit(*++rest); worth /= 10)
            *local_ms += (*rest - '0') * worth;
    return rest;
}

/* Null if the offset changes about then. Looking offsets up would take much of a row's time. */
static const struct steady_day *find_steady_day(const struct cell_parser *parser, int64_t local_ms)
{
    int64_t day = local_ms / DAY_MS;
    struct steady_day *steady =
        parser->steady_days ? &parser->steady_days[day % STEADY_DAYS] : NULL;
    if (!steady || steady->number == day + 1)
        return steady;
    int64_t offset_ms = zone_offset_ms(parser->zone, (day - 1) * DAY_MS);
    for (int64_t later = day; later <= day + 2; later++)
        if (zone_offset_ms(parser->zone, later * DAY_MS) != offset_ms)
            return NULL;
    *steady = (struct steady_day){(int32_t)day + 1, (int32_t)offset_ms};
    return steady;
}

/* False if the general ways have to read it, or say what is wrong with it. */
static bool place_usual_time(const struct cell_parser *parser, const char *text, int64_t *time_ms)
{
    int64_t local_ms;
    const char *rest = read_usual_time(text, &local_ms);
    if (rest && *rest)
        return strchr("Z+-", *rest) && !place_by_offset(rest, local_ms, time_ms);
    if (!rest || !parser->zone)
        return false;
    const struct steady_day *steady = find_steady_day(parser, local_ms);
    if (!steady)
        return !place_in_zone(parser->zone, local_ms, time_ms);
    *time_ms = local_ms - steady->offset_ms;
    return true;
}

const char *cell_parser_time(struct cell_parser *parser, const char *text, bool is_deadline,
                             int64_t *time_ms)
{
    parser->is_ambiguous = false;
    const char *problem = NULL;
    if (parse_integer(bytes_of(text), time_ms)) {
        if (*time_ms < UNIX_MS_MIN && !parser->trusts_integers)
            return "is too small for Unix milliseconds; write a time such as 2026-12-25 18:30";
    } else if (!place_usual_time(parser, text, time_ms) && !parse_time(bytes_of(text), time_ms)) {
        g_autofree char *plain = g_utf8_normalize(text, -1, G_NORMALIZE_NFKC);
        problem = plain ? read_time(parser, plain, is_deadline, time_ms) : NO_TIME;
    }
    return !problem && (*time_ms < 0 || *time_ms > TIME_MAX_MS) ? "is not from 1970 to 9999"
                                                                : problem;
}
