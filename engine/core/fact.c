#include "engine/core/fact.h"

#include <errno.h>

static inline uint8_t *put_varint(uint8_t *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (uint8_t)(number | 0x80);
    *out++ = (uint8_t)number;
    return out;
}

static inline bool take_varint(struct bytes *input, uint64_t *number)
{
    if (input->size > 0 && (uint8_t)*input->data < 0x80) {
        *number = (uint8_t)*input->data++;
        input->size--;
        return true;
    }
    *number = 0;
    for (uint32_t shift = 0; shift < 64 && input->size > 0; shift += 7) {
        uint8_t byte = (uint8_t)*input->data++;
        input->size--;
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* UNSET zigzags to the second highest number, so all below that move up to free zero for it. */
#define ZIGZAG_UNSET (UINT64_MAX - 1)

static uint64_t pack(int64_t number)
{
    uint64_t zigzag = (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0);
    return zigzag == ZIGZAG_UNSET ? 0 : zigzag + (zigzag < ZIGZAG_UNSET);
}

static int64_t unpack(uint64_t packed)
{
    uint64_t zigzag = packed == 0 ? ZIGZAG_UNSET : packed - (packed < UINT64_MAX);
    return (int64_t)(zigzag >> 1 ^ (zigzag & 1 ? UINT64_MAX : 0));
}

static uint8_t *put_numbers(uint8_t *out, const struct fact_numbers *numbers)
{
    out = put_varint(out, numbers->given);
    for (uint32_t rest = numbers->given; rest; rest &= rest - 1)
        out = put_varint(out, pack(numbers->each[__builtin_ctz(rest)]));
    return out;
}

static inline bool take_numbers(struct bytes *input, uint64_t given, struct fact_numbers *numbers)
{
    if (given >> FACT_NUMBERS_MAX)
        return false;
    numbers->given = (uint32_t)given;
    for (uint32_t rest = numbers->given; rest; rest &= rest - 1) {
        uint64_t packed;
        if (!take_varint(input, &packed))
            return false;
        numbers->each[__builtin_ctz(rest)] = unpack(packed);
    }
    return true;
}

static bool all_fit(const struct fact_field *field, const struct fact_numbers *numbers)
{
    for (uint32_t rest = numbers->given; rest; rest &= rest - 1) {
        int64_t number = numbers->each[__builtin_ctz(rest)];
        if (number < field->min || number > field->max)
            return false;
    }
    return true;
}

static inline bool is_number(const struct fact_field *field)
{
    return field->kind == FACT_FIELD_NUMBER || field->kind == FACT_FIELD_OPTIONAL;
}

static inline bool number_fits(const struct fact_field *field, int64_t number)
{
    return (number >= field->min && number <= field->max) ||
           (number == UNSET && field->kind == FACT_FIELD_OPTIONAL);
}

static inline bool text_fits(const struct fact_field *field, struct bytes text)
{
    return text.size <= (size_t)field->max && (text.data || field->kind != FACT_FIELD_NAME);
}

size_t fact_encode(const struct fact_type *type, const void *fact, uint8_t *out)
{
    uint8_t *start = out;
    const struct fact_field *end = type->fields + type->field_count;
    *out++ = type->code;
    *out++ = type->field_count;
    bool fits = true;
    for (const struct fact_field *field = type->fields; field < end; field++) {
        const void *member = (const char *)fact + field->offset;
        fits &= field->offset + sizeof(struct bytes) <= FACT_STRUCT_MAX;
        if (is_number(field)) {
            fits &= number_fits(field, *(const int64_t *)member);
            out = put_varint(out, pack(*(const int64_t *)member));
        } else if (field->kind == FACT_FIELD_NUMBERS) {
            fits &= all_fit(field, member);
            out = put_numbers(out, member);
        } else {
            struct bytes text = *(const struct bytes *)member;
            INVARIANT(text_fits(field, text));
            out = put_varint(out, text.data ? text.size + 1 : 0);
            bytes_copy(out, text);
            out += text.size;
        }
    }
    INVARIANT(fits); /* what recovery would refuse must never be acknowledged */
    return (size_t)(out - start);
}

/* `first` is the varint that it begins with. */
static inline bool take_field(const struct fact_field *field, uint64_t first, struct bytes *input,
                              void *member)
{
    if (is_number(field))
        return number_fits(field, *(int64_t *)member = unpack(first));
    if (field->kind == FACT_FIELD_NUMBERS)
        return take_numbers(input, first, member) && all_fit(field, member);
    struct bytes text = first ? (struct bytes){input->data, first - 1} : (struct bytes){0};
    if (text.size > input->size)
        return false;
    *input = (struct bytes){input->data + text.size, input->size - text.size};
    return text_fits(field, *(struct bytes *)member = text);
}

int fact_decode(const struct fact_type *type, struct bytes *input, void *fact)
{
    if (input->size < 2)
        return -EBADMSG;
    const struct fact_field *fields = type->fields;
    size_t count = type->field_count;
    size_t stored = (uint8_t)input->data[1];
    if (stored > count)
        return -ENOTSUP;
    struct bytes rest = {input->data + 2, input->size - 2};
    for (size_t i = 0; i < count; i++) {
        uint64_t first = 0;
        if ((i < stored && !take_varint(&rest, &first)) ||
            !take_field(&fields[i], first, &rest, (char *)fact + fields[i].offset))
            return -EBADMSG;
    }
    *input = rest;
    return 0;
}
