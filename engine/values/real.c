#include "engine/values/real.h"

#include "engine/values/ascii.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define DIGITS_SIZE 40

/* Leaves the significant digits of a finite number in `digits`, and returns its exponent. */
static int shortest_digits(double magnitude, char digits[DIGITS_SIZE])
{
    locale_t own = uselocale(ascii_locale());
    /* Fifteen digits, less their trailing zeros, cover all shorter forms but for subnormals. */
    for (int count = isnormal(magnitude) ? 15 : 1; count <= 17; count++) {
        snprintf(digits, DIGITS_SIZE, "%.*e", count - 1, magnitude);
        if (strtod(digits, NULL) == magnitude)
            break;
    }
    uselocale(own);
    char *end = strchr(digits, 'e');
    int exponent = (int)strtol(end + 1, NULL, 10);
    if (digits[1] == '.')
        memmove(digits + 1, digits + 2, (size_t)(--end - digits - 1));
    while (end[-1] == '0')
        end--;
    *end = 0;
    return exponent;
}

struct number_text real_text(double number)
{
    if (fabs(number) <= 0x1p62 && number == (double)(int64_t)number)
        return decimal_text((hotshelf_decimal){(int64_t)number, 0});
    /* Up to fifteen digits that give the number back are the shortest that do. */
    int64_t millionths = fabs(number) < 1e9 ? (int64_t)(number * 1e6 + copysign(0.5, number)) : 0;
    if ((double)millionths / 1e6 == number)
        return decimal_text((hotshelf_decimal){millionths, 6});
    struct number_text out;
    const char *sign = number < 0 ? "-" : "";
    char digits[DIGITS_SIZE];
    memcpy(digits, isnan(number) ? "nan" : "inf", sizeof "inf");
    int exponent = !isfinite(number) ? 2 : shortest_digits(fabs(number), digits);
    int count = (int)strlen(digits);
    int decimals = count - 1 - exponent;
    int size;
    if (decimals <= 0 && decimals > -8)
        size = snprintf(out.text, sizeof out.text, "%s%s%.*s", sign, digits, -decimals, "0000000");
    else if (decimals <= 0 || (decimals >= 7 && abs(exponent) >= 4))
        size = snprintf(out.text, sizeof out.text, "%s%c%s%se%+d", sign, digits[0],
                        count > 1 ? "." : "", digits + 1, exponent);
    else if (exponent < 0)
        size =
            snprintf(out.text, sizeof out.text, "%s0.%.*s%s", sign, -exponent - 1, "00000", digits);
    else
        size = snprintf(out.text, sizeof out.text, "%s%.*s.%s", sign, exponent + 1, digits,
                        digits + exponent + 1);
    out.size = (uint8_t)size;
    return out;
}
