#include "net/wire/resp.h"

#include <glib.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Leaves the significant digits of a finite number in `digits`, and returns its exponent. */
static int shortest_digits(double magnitude, char digits[G_ASCII_DTOSTR_BUF_SIZE])
{
    /* Fifteen digits with their trailing zeros dropped cover all shorter forms, but for subnormals.
     */
    for (int count = isnormal(magnitude) ? 15 : 1; count <= 17; count++) {
        char format[8];
        snprintf(format, sizeof format, "%%.%de", count - 1);
        g_ascii_formatd(digits, G_ASCII_DTOSTR_BUF_SIZE, format, magnitude);
        if (g_ascii_strtod(digits, NULL) == magnitude)
            break;
    }
    char *end = strchr(digits, 'e');
    int exponent = (int)strtol(end + 1, NULL, 10);
    if (digits[1] == '.')
        memmove(digits + 1, digits + 2, (size_t)(--end - digits - 1));
    while (end[-1] == '0')
        end--;
    *end = 0;
    return exponent;
}

struct number_text resp_real_text(double number)
{
    if (fabs(number) <= 0x1p62 && number == (double)(int64_t)number)
        return decimal_text((hotshelf_decimal){(int64_t)number, 0});
    struct number_text out;
    const char *sign = number < 0 ? "-" : "";
    char digits[G_ASCII_DTOSTR_BUF_SIZE] = "inf";
    int exponent = isinf(number) ? 2 : shortest_digits(fabs(number), digits);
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

static void put_line(struct buffer *out, char type, const char *text, size_t size)
{
    buffer_append(out, &type, 1);
    buffer_append(out, text, size);
    buffer_append(out, "\r\n", 2);
}

static void put_number(struct buffer *out, char type, int64_t number)
{
    if (number >= 0 && number <= 9) {
        buffer_append(out, (char[]){type, (char)('0' + number), '\r', '\n'}, 4);
        return;
    }
    struct number_text text = decimal_text((hotshelf_decimal){number, 0});
    put_line(out, type, text.text, text.size);
}

static void put_integer(struct buffer *out, int64_t number)
{
    put_number(out, ':', number);
}

static void put_text(struct buffer *out, struct bytes text)
{
    put_number(out, '$', (int64_t)text.size);
    buffer_append(out, text.data, text.size);
    buffer_append(out, "\r\n", 2);
}

static void put_decimal(struct buffer *out, hotshelf_decimal number)
{
    struct number_text text = decimal_text(number);
    put_text(out, (struct bytes){text.text, text.size});
}

static void put_status(struct buffer *out, struct bytes line)
{
    put_line(out, '+', line.data, line.size);
}

static void put_error(struct buffer *out, struct bytes line)
{
    put_line(out, '-', line.data, line.size);
}

static void put_list(struct buffer *out, size_t count)
{
    put_number(out, '*', (int64_t)count);
}

static void put_null2(struct buffer *out, bool for_list)
{
    put_number(out, for_list ? '*' : '$', -1);
}

static void put_real2(struct buffer *out, double number)
{
    struct number_text text = resp_real_text(number);
    put_text(out, (struct bytes){text.text, text.size});
}

static void put_map2(struct buffer *out, size_t pairs)
{
    put_list(out, 2 * pairs);
}

const struct reply_format resp2_format = {
    put_null2,  put_integer, put_real2, put_decimal, put_text,
    put_status, put_error,   put_list,  put_map2,    .flat_pairs = true,
};

static void put_null3(struct buffer *out, bool for_list)
{
    (void)for_list;
    buffer_append(out, "_\r\n", 3);
}

static void put_real3(struct buffer *out, double number)
{
    struct number_text text = resp_real_text(number);
    put_line(out, ',', text.text, text.size);
}

static void put_map3(struct buffer *out, size_t pairs)
{
    put_number(out, '%', (int64_t)pairs);
}

const struct reply_format resp3_format = {
    put_null3,  put_integer, put_real3, put_decimal, put_text,
    put_status, put_error,   put_list,  put_map3,
};
