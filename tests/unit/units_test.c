#include "engine/core/fact.h"
#include "engine/values/real.h"
#include "engine/values/status.h"
#include "engine/values/tzdata.h"
#include "engine/values/zones.h"
#include "support/random.h"
#include "support/require.h"

#include <errno.h>
#include <math.h>

TestSuite(units, .timeout = 120);

Test(units, decimals_are_exact_and_print_without_trailing_zeros)
{
    const char *const same[][2] = {
        {"0", "0"},
        {"-0.0", "0"},
        {"171.50", "171.5"},
        {"-28", "-28"},
        {"+.5", "0.5"},
        {"5.", "5"},
        {"-0.000001", "-0.000001"},
        {"100", "100"},
        {"1.0000000000000000000000", "1"},
        {"9223372036854775807", "9223372036854775807"},
        {"-9223372036854.775808", "-9223372036854.775808"},
    };
    hotshelf_decimal number;
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        cr_assert_eq(parse_decimal(bytes_of(same[i][0]), &number), HOTSHELF_OK, "%s", same[i][0]);
        cr_assert_str_eq(decimal_text(number).text, same[i][1]);
    }
    const char *const invalid[] = {"",   "-",   ".",         "-.",  "1e3", "1.2.3",
                                   " 1", "1,5", "0.0000001", "nan", "1.x0"};
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        cr_assert_eq(parse_decimal(bytes_of(invalid[i]), &number), HOTSHELF_INVALID, "%s",
                     invalid[i]);
    cr_assert_eq(parse_decimal(BYTES("9223372036854775808"), &number), HOTSHELF_OVERFLOW);
    cr_assert_eq(parse_decimal(BYTES("-9223372036854775809"), &number), HOTSHELF_OVERFLOW);
}

Test(units, times_keep_every_millisecond_and_need_an_offset)
{
    int64_t time_ms;
    for (int ms = 0; ms < 60000; ms++) {
        char text[40];
        snprintf(text, sizeof text, "2026-03-01T16:00:%02d.%03d+08:00", ms / 1000, ms % 1000);
        REQUIRE(parse_time(bytes_of(text), &time_ms) && time_ms == INT64_C(1772352000000) + ms);
    }
    cr_assert(parse_time(BYTES("2026-03-01t08:00:00z"), &time_ms) &&
              time_ms == INT64_C(1772352000000));
    cr_assert(parse_time(BYTES("2026-03-01 03:00:00-05:00"), &time_ms) &&
              time_ms == INT64_C(1772352000000));
    const char *const invalid[] = {
        "2026-03-01T08:00:00", "2026-03-01", "2026-02-30T08:00:00Z", "soon", "1.5", ""};
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        cr_assert_not(parse_time(bytes_of(invalid[i]), &time_ms), "%s", invalid[i]);
}

Test(units, durations_need_a_whole_number_and_a_unit)
{
    int64_t ms;
    cr_assert(parse_duration(BYTES("250ms"), &ms) && ms == 250);
    cr_assert(parse_duration(BYTES("5M"), &ms) && ms == 300000);
    cr_assert(parse_duration(BYTES("7d"), &ms) && ms == 604800000);
    const char *const invalid[] = {"5", "m", "1.5h", "-1s", "1h30m", "1w", "999999999999999999d"};
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        cr_assert_not(parse_duration(bytes_of(invalid[i]), &ms), "%s", invalid[i]);
}

static int64_t day_at(struct zones *zones, const char *zone, const char *time)
{
    int64_t time_ms;
    cr_assert(parse_time(bytes_of(time), &time_ms));
    return zone_day(zones_find(zones, bytes_of(zone)), time_ms);
}

Test(units, days_follow_a_zones_clock_changes_past_2038_too)
{
    struct zones zones = {.load = tzdata_load};
    cr_assert_eq(day_at(&zones, "America/New_York", "1970-01-01T00:00:00Z"), -1);
    cr_assert_eq(day_at(&zones, "America/New_York", "2026-03-08T04:59:59Z"), 20519);
    cr_assert_eq(day_at(&zones, "America/New_York", "2026-03-08T05:00:00Z"), 20520);
    cr_assert_eq(day_at(&zones, "America/New_York", "2026-03-09T04:00:00Z"), 20521);
    cr_assert_eq(day_at(&zones, "America/New_York", "2050-07-01T04:00:00Z"),
                 day_at(&zones, "UTC", "2050-07-01T12:00:00Z"));
    cr_assert_eq(day_at(&zones, "America/St_Johns", "2010-11-06T23:30:00-03:30"),
                 day_at(&zones, "UTC", "2010-11-07T12:00:00Z"), "the clocks went back at 00:01");
    const char *const unknown[] = {"Mars/Olympus", "Asia", "ABC3",     "+08",
                                   "../UTC",       "/UTC", "zone.tab", "localtime"};
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        cr_assert_null(zones_find(&zones, bytes_of(unknown[i])), "%s", unknown[i]);
    zones_destroy(&zones);
}

Test(units, a_quoted_value_is_one_short_line)
{
    cr_assert_str_eq(QUOTE(BYTES("骑手\r\n\xff\0")), "'骑手\\x0d\\x0a\\xff\\x00'");
    char rubbish[600];
    memset(rubbish, 0xfe, sizeof rubbish);
    cr_assert(strstr(QUOTE(((struct bytes){rubbish, sizeof rubbish})), "\\xfe...'"));
}

struct sample {
    int64_t number;
    struct bytes text;
    int64_t added;
};

static const struct fact_field sample_fields[] = {
    FACT_NUMBER(struct sample, number, INT64_MIN, INT64_MAX),
    FACT_TEXT(struct sample, text),
    FACT_OPTIONAL(struct sample, added, 0, 9),
};

Test(units, a_fact_reads_back_in_a_release_with_more_fields_but_not_with_fewer)
{
    const struct fact_type older = {1, sample_fields, 2};
    const struct fact_type newer = {1, sample_fields, 3};
    const int64_t numbers[] = {0, -1, 63, 64, INT64_MAX, INT64_MAX - 1, INT64_MIN, INT64_MIN + 1};
    uint8_t stored[64];
    struct sample read;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sample fact = {numbers[i], i % 2 ? BYTES("") : (struct bytes){0}, 5};
        size_t size = fact_encode(&older, &fact, stored);
        struct bytes input = {(const char *)stored, size};
        cr_assert(fact_decode(&newer, &input, &read) == 0 && input.size == 0);
        cr_assert(read.number == fact.number && !read.text.data == !fact.text.data &&
                  read.added == UNSET);
        while (size-- > 0)
            cr_assert_eq(fact_decode(&older, &(struct bytes){(const char *)stored, size}, &read),
                         -EBADMSG);
        input = (struct bytes){(const char *)stored, fact_encode(&newer, &fact, stored)};
        cr_assert_eq(fact_decode(&older, &input, &read), -ENOTSUP);
    }
}

Test(units, short_decimals_are_read_and_printed_as_the_c_library_has_them)
{
    struct random random = RANDOM_FOR_THIS_TEST();
    for (int i = 0; i < 200000; i++) {
        int64_t units = (int64_t)((uint64_t)random_below(&random, INT32_MAX) << 31 |
                                  random_below(&random, INT32_MAX));
        units >>= random_below(&random, 62);
        struct number_text text = decimal_text(
            (hotshelf_decimal){i % 2 ? units : -units, (uint8_t)random_below(&random, 7)});
        double number;
        REQUIRE(parse_real((struct bytes){text.text, text.size}, &number));
        REQUIRE(number == strtod(text.text, NULL));
        REQUIRE(strtod(real_text(number).text, NULL) == number);
        REQUIRE(units >= 1000000000000000 || strcmp(real_text(number).text, text.text) == 0);
        REQUIRE(strtod(real_text(number / 3).text, NULL) == number / 3);
    }
}

Test(units, doubles_are_printed_in_the_notation_of_redis)
{
    const char *const texts[] = {"0.30000000000000004",
                                 "-0.0012345678901234567",
                                 "1.2345678901234567e-4",
                                 "1e-7",
                                 "0.000001",
                                 "1234.5678901234567",
                                 "1.2345678901234567e+4",
                                 "4503599627370495.5",
                                 "1000000000.000001",
                                 "5.960464477539063e-8",
                                 "12345678901234567000",
                                 "-1e+300",
                                 "5e-324",
                                 "inf",
                                 "-inf",
                                 "1.7976931348623157e+308"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct number_text text = real_text(strtod(texts[i], NULL));
        cr_assert_str_eq(text.text, texts[i]);
        cr_assert_eq(text.size, strlen(texts[i]));
    }
}

/* Without leading or trailing zeros. */
static int64_t significant_digits(const char *text)
{
    int128 digits = 0;
    for (; *text && *text != 'e'; text++)
        if (*text != '.')
            digits = digits * 10 + (*text - '0');
    while (digits % 10 == 0)
        digits /= 10;
    return (int64_t)digits;
}

Test(units, a_double_has_the_digits_of_the_shortest_printf_that_reads_back)
{
    struct random random = RANDOM_FOR_THIS_TEST();
    for (int i = 0; i < 100000; i++) {
        uint64_t significand = UINT64_C(1) << 52 | (uint64_t)random_below(&random, 1 << 26) << 26 |
                               random_below(&random, 1 << 26);
        if (i % 2) /* few bits make ties, and one makes a power of two */
            significand &= UINT64_MAX << random_below(&random, 53);
        double number = ldexp((double)significand, -(int)random_below(&random, 110));
        char printed[32] = "";
        for (int decimals = 14; strtod(printed, NULL) != number; decimals++)
            snprintf(printed, sizeof printed, "%.*e", decimals, number);
        struct number_text text = real_text(number);
        REQUIRE(strtod(text.text, NULL) == number);
        int64_t ours = significant_digits(text.text);
        int64_t theirs = significant_digits(printed);
        /* Only at a power of two can a shorter form lie further off than one that does not fit. */
        REQUIRE(ours == theirs || (significand == UINT64_C(1) << 52 && ours <= theirs / 10 + 1));
    }
}

Test(units, short_runs_are_compared_and_copied_to_the_byte)
{
    const char letters[] = "abcdefghijklmnopqrstuvwxyz";
    for (size_t size = 0; size < 20; size++) {
        struct bytes run = {letters, size};
        char copy[24] = {0};
        bytes_copy(copy + 1, run);
        REQUIRE(copy[0] == 0 && strlen(copy + 1) == size && memcmp(copy + 1, letters, size) == 0);
        REQUIRE(bytes_equal(run, (struct bytes){copy + 1, size}));
        for (size_t at = 1; at <= size; at++) {
            copy[at]++;
            REQUIRE(!bytes_equal(run, (struct bytes){copy + 1, size}));
            copy[at]--;
        }
    }
}
