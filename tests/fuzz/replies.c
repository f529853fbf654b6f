#include "fuzz/replies.h"

#include "fuzz/fuzz.h"
#include "net/protocol/binary.h"
#include "net/protocol/resp.h"

#include <glib.h>
#include <math.h>

static struct bytes text_of(const hotshelf_value *value)
{
    return (struct bytes){value->bytes.data, value->bytes.size};
}

static size_t items_of(const hotshelf_value *value)
{
    return value->type == HOTSHELF_MAP    ? 2 * value->list.count
           : value->type == HOTSHELF_LIST ? value->list.count
                                          : 0;
}

static bool value_equal(const hotshelf_value *a, const hotshelf_value *b)
{
    if (a->type != b->type)
        return false;
    switch (a->type) {
    case HOTSHELF_NULL:
        return true;
    case HOTSHELF_INTEGER:
    case HOTSHELF_REAL:
        return a->integer == b->integer;
    case HOTSHELF_DECIMAL:
        return a->decimal.units == b->decimal.units && a->decimal.scale == b->decimal.scale;
    case HOTSHELF_BYTES:
    case HOTSHELF_ERROR:
        return bytes_equal(text_of(a), text_of(b));
    default:
        return a->list.count == b->list.count &&
               values_equal(a->list.items, b->list.items, items_of(a));
    }
}

bool values_equal(const hotshelf_value *a, const hotshelf_value *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!value_equal(&a[i], &b[i]))
            return false;
    return true;
}

static void check_error(struct bytes line, hotshelf_status status)
{
    INVARIANT(status_of_error(line) == status);
    INVARIANT(line.size > strlen(hotshelf_status_word(status)) + 1);
    INVARIANT(g_utf8_validate_len(line.data, line.size, NULL));
    INVARIANT(!memchr(line.data, '\r', line.size) && !memchr(line.data, '\n', line.size));
}

static void check_value(const hotshelf_value *value)
{
    INVARIANT(value->type != HOTSHELF_ERROR);
    INVARIANT(value->type != HOTSHELF_REAL || !isnan(value->real));
    for (size_t i = 0; i < items_of(value); i++) {
        const hotshelf_value *item = &value->list.items[i];
        INVARIANT(value->type != HOTSHELF_MAP || i % 2 || item->type == HOTSHELF_BYTES);
        check_value(item);
    }
}

static void check_binary(struct bytes body, hotshelf_status status)
{
    static struct buffer frame, values;
    buffer_rewind(&frame, 0);
    binary_begin_reply(&frame, 0);
    buffer_append(&frame, body.data, body.size);
    binary_end_frame(&frame, 0);
    INVARIANT(binary_decode_reply(buffer_from(&frame, 0), &(uint32_t){0}, &values) == 0);
    const hotshelf_value *value = (const hotshelf_value *)values.data;
    if (status) {
        INVARIANT(value->type == HOTSHELF_ERROR);
        check_error(text_of(value), status);
    } else {
        check_value(value);
    }
}

/* Takes `size` bytes, and the line end that must follow them. */
static struct bytes take_ended(struct bytes *rest, size_t size)
{
    INVARIANT(size + 2 <= rest->size && memcmp(rest->data + size, "\r\n", 2) == 0);
    struct bytes taken = {rest->data, size};
    *rest = (struct bytes){rest->data + size + 2, rest->size - size - 2};
    return taken;
}

static struct bytes take_line(struct bytes *rest)
{
    size_t size = 0;
    while (size < rest->size && rest->data[size] != '\r' && rest->data[size] != '\n')
        size++;
    return take_ended(rest, size);
}

static void take_resp_value(struct bytes *rest, bool resp3)
{
    char type = (char)fuzz_take(rest, 1);
    struct bytes line = take_line(rest);
    if (type == '+' || (resp3 && type == '_' && line.size == 0))
        return;
    if (resp3 && type == ',') {
        INVARIANT(parse_real(line, &(double){0}));
        return;
    }
    int64_t number;
    INVARIANT(parse_integer(line, &number));
    if (type == ':')
        return;
    INVARIANT(type == '$' || type == '*' || (resp3 && type == '%'));
    INVARIANT(number >= (resp3 ? 0 : -1));
    if (type == '$' && number >= 0)
        take_ended(rest, (size_t)number);
    for (int64_t i = 0; type != '$' && i < number * (type == '%' ? 2 : 1); i++)
        take_resp_value(rest, resp3);
}

void reply_check(const struct reply *reply, hotshelf_status status)
{
    struct bytes rest = buffer_from(reply->out, 0);
    if (reply->format == &binary_format) {
        check_binary(rest, status);
        return;
    }
    if (status) {
        INVARIANT(fuzz_take(&rest, 1) == '-');
        check_error(take_line(&rest), status);
    } else {
        take_resp_value(&rest, reply->format == &resp3_format);
    }
    INVARIANT(rest.size == 0);
}
