/*
 * Debian's libraries for the shortest digits are all C++, and the client library needs only libc.
 * So 128-bit integers find them for any likely score, and printf() for the huge and the tiny.
 */
#include "engine/values/real.h"

#include "engine/values/ascii.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define FRACTION_BITS_MAX 100 /* with more, a significand times a power of five would overflow */
#define LOG10_OF_2 0.30103

/* The number digits * 10^power. */
struct shortest {
    int64_t digits;
    int power;
};

static struct shortest shortest_by_printf(double magnitude)
{
    char text[32];
    locale_t own = uselocale(ascii_locale());
    /* Fifteen digits, less their trailing zeros, cover all shorter forms but for subnormals. */
    int decimals = isnormal(magnitude) ? DBL_DIG - 1 : 0;
    for (;; decimals++) {
        snprintf(text, sizeof text, "%.*e", decimals, magnitude);
        if (decimals == DBL_DECIMAL_DIG - 1 || strtod(text, NULL) == magnitude)
            break;
    }
    uselocale(own);
    int64_t digits = 0;
    const char *at = text;
    for (; *at != 'e'; at++)
        if (*at != '.')
            digits = digits * 10 + (*at - '0');
    return (struct shortest){digits, (int)strtol(at + 1, NULL, 10) - decimals};
}

/*
 * Of significand / 2^bits. A decimal reads back as that double if it is less than half way to the
 * next one. The first round's decimals are further apart than doubles, so at most one does, and any
 * shorter form is that one. In the second round they are closer than doubles.
 */
static struct shortest shortest_by_integers(int64_t significand, int bits)
{
    int decimals = (int)(bits * LOG10_OF_2);
    int128 gap = 1; /* between two doubles, where that between two decimals is `step` */
    for (int i = 0; i < decimals; i++)
        gap *= 5;
    bool is_power_of_two = significand == INT64_C(1) << (DBL_MANT_DIG - 1);
    for (;; decimals++, gap *= 5) {
        int128 step = (int128)1 << (bits - decimals);
        int64_t below = (int64_t)((significand * gap) >> (bits - decimals));
        int128 down = (significand * gap) & (step - 1);
        int128 up = step - down;
        bool below_fits = down * (is_power_of_two ? 4 : 2) < gap;
        bool above_is_nearer = up < down || (up == down && below % 2 == 1);
        if (up * 2 < gap && (above_is_nearer || !below_fits))
            return (struct shortest){below + 1, -decimals};
        if (below_fits)
            return (struct shortest){below, -decimals};
    }
}

static struct shortest shortest_of(double magnitude)
{
    int exponent;
    int64_t significand = (int64_t)(frexp(magnitude, &exponent) * 0x1p53);
    int bits = DBL_MANT_DIG - exponent;
    struct shortest number = bits > 0 && bits <= FRACTION_BITS_MAX
                                 ? shortest_by_integers(significand, bits)
                                 : shortest_by_printf(magnitude);
    for (; number.digits % 10 == 0; number.digits /= 10)
        number.power++;
    return number;
}

/* These write at `end`, and return the new end. */

static char *put_with_point(char *end, const struct number_text *digits, int before_point)
{
    end = mempcpy(end, digits->text, (size_t)before_point);
    if (before_point < digits->size)
        *end++ = '.';
    return mempcpy(end, digits->text + before_point, (size_t)(digits->size - before_point));
}

/* In the notation that Redis would choose. */
static char *put_magnitude(char *end, struct shortest number)
{
    struct number_text digits = decimal_text((hotshelf_decimal){number.digits, 0});
    int exponent = digits.size - 1 + number.power;
    if (number.power >= 0 && number.power < 8)
        return mempcpy(stpcpy(end, digits.text), "0000000", (size_t)number.power);
    if (number.power >= 0 || (number.power <= -7 && abs(exponent) >= 4)) {
        struct number_text suffix = decimal_text((hotshelf_decimal){exponent, 0});
        end = stpcpy(put_with_point(end, &digits, 1), exponent < 0 ? "e" : "e+");
        return stpcpy(end, suffix.text);
    }
    if (exponent < 0)
        return stpcpy(mempcpy(end, "0.00000", (size_t)(1 - exponent)), digits.text);
    return put_with_point(end, &digits, exponent + 1);
}

struct number_text real_text(double number)
{
    if (fabs(number) <= 0x1p62 && number == (double)(int64_t)number)
        return decimal_text((hotshelf_decimal){(int64_t)number, 0});
    /* Up to fifteen digits that give the number back are the shortest that do. */
    int64_t millionths = fabs(number) < 1e9 ? (int64_t)(number * 1e6 + copysign(0.5, number)) : 0;
    if ((double)millionths / 1e6 == number)
        return decimal_text((hotshelf_decimal){millionths, 6});
    struct number_text out = {0, "-"};
    char *end = out.text + (number < 0);
    end = isfinite(number) ? put_magnitude(end, shortest_of(fabs(number)))
                           : stpcpy(end, isnan(number) ? "nan" : "inf");
    out.size = (uint8_t)(end - out.text);
    return out;
}
