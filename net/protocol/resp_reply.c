#include "net/protocol/resp.h"

#include "engine/values/real.h"

#define NUMBER_LINE_MAX 24

static void put_line(struct buffer *out, char type, const char *text, size_t size)
{
    buffer_append(out, &type, 1);
    buffer_append(out, text, size);
    buffer_append(out, "\r\n", 2);
}

/* Returns the end of the line. */
static inline char *place_number(char *start, char type, int64_t number)
{
    *start++ = type;
    if (number < 0)
        *start++ = '-';
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    char *end = start + 1;
    for (uint64_t power = 10; power <= rest; power *= 10) /* 10^19 still fits */
        end++;
    for (char *digit = end; digit > start; rest /= 10)
        *--digit = (char)('0' + rest % 10);
    return mempcpy(end, "\r\n", 2);
}

static void put_number(struct buffer *out, char type, int64_t number)
{
    if (buffer_reserve(out, NUMBER_LINE_MAX))
        out->size = (size_t)(place_number(out->data + out->size, type, number) - out->data);
}

static void put_integer(struct buffer *out, int64_t number)
{
    put_number(out, ':', number);
}

static void put_text(struct buffer *out, struct bytes text)
{
    if (!buffer_reserve(out, NUMBER_LINE_MAX + text.size + 2))
        return;
    char *end = place_number(out->data + out->size, '$', (int64_t)text.size);
    bytes_keep(&end, text);
    out->size = (size_t)((char *)mempcpy(end, "\r\n", 2) - out->data);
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
