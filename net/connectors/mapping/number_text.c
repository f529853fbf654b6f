#include "net/connectors/mapping/number_text.h"

#include "engine/values/units.h"

#include <gmp.h>

#define DIGITS_MAX 400

struct scientific {
    bool is_negative;
    char digits[DIGITS_MAX]; /* with no zero at either end, so zero has none */
    int64_t count;
    int64_t point; /* how many digits come before it; may be negative, or above `count` */
};

static bool parse(struct bytes text, struct scientific *number)
{
    const char *at = text.data;
    const char *end = at + text.size;
    number->is_negative = at < end && *at == '-';
    at += number->is_negative;
    number->count = number->point = 0;
    bool has_digit = false;
    for (bool has_point = false; at < end && g_ascii_tolower(*at) != 'e'; at++) {
        if (*at == '.' && !has_point) {
            has_point = true;
            continue;
        }
        if (!g_ascii_isdigit(*at) || number->count == DIGITS_MAX)
            return false;
        has_digit = true;
        bool is_leading_zero = *at == '0' && number->count == 0;
        number->point += !has_point - is_leading_zero;
        if (!is_leading_zero)
            number->digits[number->count++] = *at;
    }
    while (number->count > 0 && number->digits[number->count - 1] == '0')
        number->count--;
    int64_t exponent = 0;
    if (at < end && !parse_integer((struct bytes){at + 1, (size_t)(end - at - 1)}, &exponent))
        return false;
    return has_digit && !__builtin_add_overflow(number->point, exponent, &number->point);
}

static char digit_at(const struct scientific *number, int64_t place)
{
    return (char)(place >= 0 && place < number->count ? number->digits[place] : '0');
}

bool number_append_shifted(GString *out, struct bytes text, int64_t shift, bool is_whole)
{
    struct scientific number;
    int64_t point;
    if (!parse(text, &number) || __builtin_add_overflow(number.point, shift, &point) ||
        point > DIGITS_MAX || point < -DIGITS_MAX)
        return false;
    if (number.count == 0 || (is_whole && point <= 0)) {
        g_string_append_c(out, '0');
        return true;
    }
    if (number.is_negative)
        g_string_append_c(out, '-');
    int64_t end = is_whole ? point : MAX(point, number.count);
    for (int64_t place = point > 0 ? 0 : point - 1; place < end; place++) {
        if (place == point)
            g_string_append_c(out, '.');
        g_string_append_c(out, digit_at(&number, place));
    }
    return true;
}

bool number_append_base64(GString *out, struct bytes base64, int64_t scale)
{
    if (base64.size == 0 || base64.size > DIGITS_MAX / 2 || scale < -DIGITS_MAX)
        return false;
    g_autofree char *given = g_strndup(base64.data, base64.size);
    gsize size;
    g_autofree guchar *bytes = g_base64_decode(given, &size);
    g_autofree char *again = g_base64_encode(bytes, size); /* decoding passes over any mistake */
    if (!bytes_equal(bytes_of(again), base64))
        return false;
    bool is_negative = bytes[0] & 0x80;
    for (size_t i = 0; is_negative && i < size; i++)
        bytes[i] = (guchar)~bytes[i];
    mpz_t units;
    mpz_init(units);
    mpz_import(units, size, 1, 1, 1, 0, bytes);
    if (is_negative)
        mpz_com(units, units);
    char digits[DIGITS_MAX];
    mpz_get_str(digits, 10, units);
    mpz_clear(units);
    return number_append_shifted(out, bytes_of(digits), -scale, false);
}
