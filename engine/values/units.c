#include "engine/values/units.h"

#include "engine/values/ascii.h"
#include "engine/values/glib_text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <time.h>

#define TIME_TEXT_MAX 64
#define REAL_TEXT_MAX 512
#define EXACT_MAX (INT64_C(1) << 53) /* up to here, every whole number is a double */

hotshelf_status parse_decimal_to(struct bytes text, size_t most_decimals, hotshelf_decimal *number)
{
    bool has_sign = text.size > 0 && (text.data[0] == '-' || text.data[0] == '+');
    size_t point = has_sign;
    while (point < text.size && ascii_is_digit(text.data[point]))
        point++;
    size_t end = text.size;
    if (point < end && text.data[point] != '.')
        return HOTSHELF_INVALID;
    if (end == (size_t)has_sign + (point < end))
        return HOTSHELF_INVALID;
    while (end > point + 1 && text.data[end - 1] == '0')
        end--;
    size_t scale = end > point ? end - point - 1 : 0;
    if (scale > most_decimals)
        return HOTSHELF_INVALID;

    /* Summed below zero, where there is room for one more. */
    int64_t units = 0;
    bool overflow = false;
    for (size_t at = has_sign; at < end; at++) {
        if (at == point)
            continue;
        if (!ascii_is_digit(text.data[at]))
            return HOTSHELF_INVALID;
        overflow |= __builtin_mul_overflow(units, 10, &units);
        overflow |= __builtin_sub_overflow(units, text.data[at] - '0', &units);
    }
    if (text.data[0] != '-')
        overflow |= __builtin_sub_overflow(0, units, &units);
    *number = (hotshelf_decimal){units, (uint8_t)scale};
    return overflow ? HOTSHELF_OVERFLOW : HOTSHELF_OK;
}

hotshelf_status decimal_units(hotshelf_decimal number, uint8_t scale, int64_t *units)
{
    for (; number.scale > scale; number.scale--, number.units /= 10)
        if (number.units % 10 != 0)
            return HOTSHELF_INVALID;
    return __builtin_mul_overflow(number.units, powers_of_ten[scale - number.scale], units)
               ? HOTSHELF_OVERFLOW
               : HOTSHELF_OK;
}

struct number_text decimal_text(hotshelf_decimal number)
{
    for (; number.scale > 0 && number.units % 10 == 0; number.scale--)
        number.units /= 10;
    uint64_t rest = number.units < 0 ? -(uint64_t)number.units : (uint64_t)number.units;
    char digits[24];
    char *first = digits + sizeof digits;
    for (int place = -number.scale; rest > 0 || place <= 0; place++, rest /= 10) {
        if (place == 0 && number.scale > 0)
            *--first = '.';
        *--first = (char)('0' + rest % 10);
    }
    if (number.units < 0)
        *--first = '-';
    struct number_text text = {.size = (uint8_t)(digits + sizeof digits - first)};
    memcpy(text.text, first, text.size);
    return text;
}

bool parse_integer(struct bytes text, int64_t *number)
{
    hotshelf_decimal decimal;
    if (parse_decimal(text, &decimal) != HOTSHELF_OK || memchr(text.data, '.', text.size))
        return false;
    *number = decimal.units;
    return true;
}

/* For the C library's parsers, which want a terminator and no other zero byte. */
static bool terminate(struct bytes text, char *copy, size_t room)
{
    if (text.size == 0 || text.size >= room || memchr(text.data, 0, text.size))
        return false;
    memcpy(copy, text.data, text.size);
    copy[text.size] = 0;
    return true;
}

bool parse_real(struct bytes text, double *number)
{
    int64_t whole;
    if (parse_integer(text, &whole)) {
        *number = (double)whole;
        return true;
    }
    hotshelf_decimal decimal;
    if (parse_decimal(text, &decimal) == HOTSHELF_OK && decimal.units != 0 &&
        decimal.units > -EXACT_MAX && decimal.units < EXACT_MAX) {
        /* The quotient of two exact doubles is rounded just as the text would be. */
        *number = (double)decimal.units / (double)powers_of_ten[decimal.scale];
        return true;
    }
    char copy[REAL_TEXT_MAX];
    if (!terminate(text, copy, sizeof copy) || ascii_is_space(copy[0]))
        return false;
    char *end;
    errno = 0;
    *number = ascii_strtod(copy, &end);
    bool out_of_range = errno == ERANGE && (isinf(*number) || *number == 0);
    return *end == 0 && !out_of_range && !isnan(*number);
}

bool parse_bound(struct bytes text, double *number)
{
    char copy[REAL_TEXT_MAX] = "";
    if (text.size > 0 && !terminate(text, copy, sizeof copy))
        return false;
    char *end;
    *number = ascii_strtod(copy, &end);
    return *end == 0 && !isnan(*number);
}

bool parse_time(struct bytes text, int64_t *time_ms)
{
    if (parse_integer(text, time_ms))
        return true;
    char copy[TIME_TEXT_MAX];
    if (!terminate(text, copy, sizeof copy))
        return false;
    for (size_t i = 0; i < text.size; i++)
        copy[i] = (char)toupper_l((uint8_t)copy[i], ascii_locale());
    return text_parse_date(copy, time_ms);
}

bool parse_duration(struct bytes text, int64_t *duration_ms)
{
    static const struct {
        const char *name;
        int64_t ms;
    } units[] = {
        {"ms", 1}, {"s", SECOND_MS}, {"m", 60 * SECOND_MS}, {"h", 3600 * SECOND_MS}, {"d", DAY_MS}};
    size_t digits = 0;
    while (digits < text.size && ascii_is_digit(text.data[digits]))
        digits++;
    int64_t count;
    if (!parse_integer((struct bytes){text.data, digits}, &count))
        return false;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (is_word((struct bytes){text.data + digits, text.size - digits}, units[i].name))
            return !__builtin_mul_overflow(count, units[i].ms, duration_ms);
    return false;
}

bool is_identifier(struct bytes text)
{
    __extension__ static const bool allowed[UINT8_MAX + 1] = {
        ['0' ... '9'] = true, ['A' ... 'Z'] = true, ['_'] = true, ['a' ... 'z'] = true};
    for (size_t i = 0; i < text.size; i++)
        if (!allowed[(uint8_t)text.data[i]])
            return false;
    return text.size > 0 && !ascii_is_digit(text.data[0]);
}

static int fold(char letter)
{
    return letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter;
}

bool is_word(struct bytes text, const char *word)
{
    for (size_t i = 0; i < text.size; i++)
        if (word[i] == 0 || (text.data[i] != word[i] && fold(text.data[i]) != fold(word[i])))
            return false;
    return word[text.size] == 0;
}

bool next_in_commas(struct bytes *list, struct bytes *item)
{
    if (!list->data)
        return false;
    const char *comma = memchr(list->data, ',', list->size);
    *item = (struct bytes){list->data, comma ? (size_t)(comma - list->data) : list->size};
    *list = comma ? (struct bytes){comma + 1, list->size - item->size - 1} : (struct bytes){0};
    return true;
}

struct date_text date_text(int64_t time_ms)
{
    struct date_text date = {""};
    time_t seconds = MIN(MAX(time_ms, 0), TIME_MAX_MS) / SECOND_MS;
    strftime(date.text, sizeof date.text, "%FT%TZ", gmtime_r(&seconds, &(struct tm){0}));
    return date;
}

const char *time_hint(int64_t time_ms)
{
    /* As seconds these are the years 2001 to 2286, and as milliseconds all are early in 1970. */
    bool looks_like_seconds = time_ms >= INT64_C(1000000000) && time_ms < INT64_C(10000000000);
    return looks_like_seconds ? "; the number looks like seconds, but times are in milliseconds"
                              : "";
}
