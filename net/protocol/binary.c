#include "net/protocol/binary.h"

#include <errno.h>

#define HELLO_MAGIC "\xb5HSP"
#define REQUEST_HEADER 10
#define DEPTH_MAX 16

static inline void put_value(struct buffer *out, const hotshelf_value *value)
{
    size_t text_size = value->type == HOTSHELF_BYTES ? value->bytes.size : 0;
    if (buffer_reserve(out, TAGGED_HEAD_MAX + text_size))
        out->size = (size_t)(tagged_value(out->data + out->size, value) - out->data);
}

static void put_count(struct buffer *out, hotshelf_type type, size_t count)
{
    if (buffer_reserve(out, TAGGED_HEAD_MAX))
        out->size = (size_t)(tagged_count(out->data + out->size, type, count) - out->data);
}

static void put_null(struct buffer *out, bool for_list)
{
    (void)for_list;
    put_value(out, &(hotshelf_value){HOTSHELF_NULL});
}

static void put_integer(struct buffer *out, int64_t number)
{
    put_value(out, &(hotshelf_value){HOTSHELF_INTEGER, {.integer = number}});
}

static void put_real(struct buffer *out, double number)
{
    put_value(out, &(hotshelf_value){HOTSHELF_REAL, {.real = number}});
}

static void put_decimal(struct buffer *out, hotshelf_decimal number)
{
    put_value(out, &(hotshelf_value){HOTSHELF_DECIMAL, {.decimal = number}});
}

static void put_text(struct buffer *out, struct bytes text)
{
    put_value(out, &(hotshelf_value){HOTSHELF_BYTES, {.bytes = {text.data, text.size}}});
}

static void put_error(struct buffer *out, struct bytes line)
{
    put_count(out, HOTSHELF_ERROR, line.size);
    buffer_append(out, line.data, line.size);
}

static void put_list(struct buffer *out, size_t count)
{
    put_count(out, HOTSHELF_LIST, count);
}

static void put_map(struct buffer *out, size_t pairs)
{
    put_count(out, HOTSHELF_MAP, pairs);
}

const struct reply_format binary_format = {
    put_null, put_integer, put_real, put_decimal, put_text,
    put_text, put_error,   put_list, put_map,     .is_tagged = true,
};

void binary_put_argument(struct buffer *out, const hotshelf_value *value)
{
    put_value(out, value);
}

static uint32_t read_u32(const char *bytes)
{
    uint32_t number;
    memcpy(&number, bytes, sizeof number);
    return number;
}

void binary_put_hello(struct buffer *out, uint32_t version)
{
    buffer_append(out, HELLO_MAGIC, 4);
    buffer_append(out, &version, sizeof version);
}

uint32_t binary_read_hello(const char hello[BINARY_HELLO_SIZE])
{
    return memcmp(hello, HELLO_MAGIC, 4) == 0 ? read_u32(hello + 4) : 0;
}

size_t binary_begin_reply(struct buffer *out, uint32_t id)
{
    size_t start = out->size;
    buffer_append(out, (uint32_t[]){0, id}, BINARY_REPLY_HEADER);
    return start;
}

size_t binary_begin_request(struct buffer *out, uint32_t id, uint16_t opcode)
{
    size_t start = binary_begin_reply(out, id);
    buffer_append(out, &opcode, sizeof opcode);
    return start;
}

void binary_end_frame(struct buffer *out, size_t start)
{
    uint32_t length = (uint32_t)(out->size - start - sizeof length);
    if (!out->failed)
        memcpy(out->data + start, &length, sizeof length);
}

size_t binary_frame_size(struct bytes input)
{
    size_t size = input.size < 4 ? SIZE_MAX : 4 + (size_t)read_u32(input.data);
    return size <= input.size ? size : 0;
}

static inline const char *take(struct bytes *input, size_t size)
{
    if (size > input->size)
        return NULL;
    *input = (struct bytes){input->data + size, input->size - size};
    return input->data - size;
}

static inline bool take_copy(struct bytes *input, void *to, size_t size)
{
    const char *from = take(input, size);
    return from && memcpy(to, from, size);
}

/* Takes one value off input that is not empty. Of a list or a map, takes only the count. */
ALWAYS_INLINE bool take_value(struct bytes *input, hotshelf_value *value)
{
    uint8_t tag = (uint8_t)*take(input, 1);
    if (tag >= TAG_SHORT_BYTES) {
        size_t size = (size_t)tag - TAG_SHORT_BYTES;
        *value = (hotshelf_value){HOTSHELF_BYTES, {.bytes = {take(input, size), size}}};
        return value->bytes.data != NULL;
    }
    if (tag >= TAG_SMALL_INTEGER) {
        *value = hotshelf_arg_integer(tag - TAG_SMALL_INTEGER);
        return true;
    }
    *value = (hotshelf_value){.type = tag};
    uint32_t count = 0;
    switch (tag) {
    case HOTSHELF_NULL:
        return true;
    case HOTSHELF_INTEGER:
    case HOTSHELF_REAL:
        return take_copy(input, &value->integer, sizeof value->integer);
    case HOTSHELF_DECIMAL:
        return take_copy(input, &value->decimal, sizeof(int64_t) + 1) &&
               value->decimal.scale <= DECIMAL_SCALE_MAX;
    case HOTSHELF_BYTES:
    case HOTSHELF_ERROR:
        if (take_copy(input, &count, sizeof count))
            value->bytes = (hotshelf_bytes){take(input, count), count};
        return value->bytes.data != NULL;
    case HOTSHELF_LIST:
    case HOTSHELF_MAP:
        if (!take_copy(input, &count, sizeof count))
            return false;
        value->list.count = count;
        return count <= input->size;
    default:
        return false;
    }
}

/* Takes short text or a small integer, as most arguments are. Null for any other. */
ALWAYS_INLINE const char *take_short(const char *at, const char *end, hotshelf_value *value)
{
    size_t tag = (uint8_t)*at++;
    if (tag >= TAG_SHORT_BYTES && tag - TAG_SHORT_BYTES <= (size_t)(end - at)) {
        value->type = HOTSHELF_BYTES;
        value->bytes = (hotshelf_bytes){at, tag - TAG_SHORT_BYTES};
        return at + (tag - TAG_SHORT_BYTES);
    }
    value->type = HOTSHELF_INTEGER;
    value->integer = (int64_t)tag - TAG_SMALL_INTEGER;
    return tag - TAG_SMALL_INTEGER < TAG_SHORT_BYTES - TAG_SMALL_INTEGER ? at : NULL;
}

/* Returns the end of the argument at `at`, or refuses it and returns null. */
static const char *take_long(const char *at, const char *end, hotshelf_value *value, size_t number,
                             struct refusal *refusal)
{
    struct bytes rest = {at, (size_t)(end - at)};
    bool whole = take_value(&rest, value);
    bool allowed = value->type >= HOTSHELF_INTEGER && value->type <= HOTSHELF_DECIMAL;
    if (whole && allowed)
        return rest.data;
    refusal_set(refusal, HOTSHELF_INVALID, "value %zu, with tag 0x%02x, is %s", number,
                (uint8_t)*at,
                allowed ? "cut short or out of range" : "of no type that a request can hold");
    return NULL;
}

static enum decoded decode_arguments(struct bytes body, struct arena *arena, struct frame *frame,
                                     struct refusal *refusal)
{
    hotshelf_value *first = frame->values = arena->values;
    hotshelf_value *value = first;
    frame->count = 0;
    for (const char *at = body.data, *end = at + body.size; at < end; value++) {
        if (value == first + REQUEST_VALUES_MAX) {
            refusal_set(refusal, HOTSHELF_TOO_LARGE, "a request may have %d values",
                        REQUEST_VALUES_MAX);
            return DECODED_REFUSED;
        }
        const char *next = take_short(at, end, value);
        at = next ? next : take_long(at, end, value, (size_t)(value - first) + 1, refusal);
        if (!at)
            return DECODED_REFUSED;
    }
    frame->count = (size_t)(value - first);
    arena->values = value;
    return DECODED_REQUEST;
}

enum decoded binary_decode_request(struct bytes input, struct arena *arena, struct frame *frame,
                                   struct refusal *refusal)
{
    frame->id = input.size >= 8 ? read_u32(input.data + 4) : 0;
    if (input.size < 4)
        return DECODED_PARTIAL;
    frame->size = 4 + (size_t)read_u32(input.data);
    if (frame->size < REQUEST_HEADER) {
        frame->id = 0;
        refusal_set(refusal, HOTSHELF_INVALID,
                    "a length of %zu leaves no room for an id and an opcode", frame->size - 4);
        return DECODED_BROKEN;
    }
    if (frame->size > REQUEST_BYTES_MAX) {
        refusal_set(refusal, HOTSHELF_TOO_LARGE, "the request has %zu bytes, and the limit is %zu",
                    frame->size, REQUEST_BYTES_MAX);
        return DECODED_BROKEN;
    }
    if (frame->size > input.size)
        return DECODED_PARTIAL;
    memcpy(&frame->opcode, input.data + 8, sizeof frame->opcode);
    return decode_arguments(
        (struct bytes){input.data + REQUEST_HEADER, frame->size - REQUEST_HEADER}, arena, frame,
        refusal);
}

struct decoding {
    struct bytes input;
    hotshelf_value *next;
    size_t room;
    size_t lacking;
};

/* Decodes `count` values side by side, with whatever they contain after them. */
static int decode_values(struct decoding *decoding, size_t count, uint32_t depth)
{
    if (count > decoding->room) {
        decoding->lacking = count;
        return -ENOSPC;
    }
    hotshelf_value *values = decoding->next;
    decoding->next += count;
    decoding->room -= count;
    for (hotshelf_value *value = values; value < values + count; value++) {
        if (depth > DEPTH_MAX || decoding->input.size == 0 || !take_value(&decoding->input, value))
            return -EPROTO;
        if (value->type != HOTSHELF_LIST && value->type != HOTSHELF_MAP)
            continue;
        value->list.items = decoding->next;
        size_t items = value->list.count * (value->type == HOTSHELF_MAP ? 2 : 1);
        int error = decode_values(decoding, items, depth + 1);
        if (error)
            return error;
    }
    return 0;
}

int binary_decode_reply(struct bytes frame, uint32_t *id, struct buffer *values)
{
    const char *header = take(&frame, BINARY_REPLY_HEADER);
    if (!header)
        return -EPROTO;
    *id = read_u32(header + 4);
    buffer_rewind(values, 0);
    for (size_t wanted = sizeof(hotshelf_value); buffer_reserve(values, wanted);) {
        struct decoding decoding = {frame, (hotshelf_value *)values->data,
                                    values->capacity / sizeof(hotshelf_value), 0};
        int error = decode_values(&decoding, 1, 0);
        if (error != -ENOSPC)
            return error == 0 && decoding.input.size > 0 ? -EPROTO : error;
        wanted = values->capacity + decoding.lacking * sizeof(hotshelf_value);
    }
    return -ENOMEM;
}
