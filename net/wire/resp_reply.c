#include "net/wire/resp.h"

#include "engine/real.h"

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
    struct number_text text = real_text(number);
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
    struct number_text text = real_text(number);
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
