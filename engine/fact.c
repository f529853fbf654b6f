#include "engine/fact.h"

#include <errno.h>

static uint8_t *put_varint(uint8_t *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (uint8_t)(number | 0x80);
    *out++ = (uint8_t)number;
    return out;
}

static bool take_varint(struct bytes *input, uint64_t *number)
{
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

static bool is_number(const struct fact_field *field)
{
    return field->kind == FACT_FIELD_NUMBER || field->kind == FACT_FIELD_OPTIONAL;
}

static uint8_t *put_numbers(uint8_t *out, const struct fact_numbers *numbers)
{
    out = put_varint(out, numbers->given);
    for (uint32_t rest = numbers->given; rest; rest &= rest - 1)
        out = put_varint(out, pack(numbers->each[__builtin_ctz(rest)]));
    return out;
}

static bool take_numbers(struct bytes *input, uint64_t given, struct fact_numbers *numbers)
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

static bool fits(const struct fact_field *field, const void *member)
{
    if (field->kind == FACT_FIELD_NUMBERS)
        return all_fit(field, member);
    const int64_t *number = member;
    const struct bytes *text = member;
    if (is_number(field))
        return (*number >= field->min && *number <= field->max) ||
               (*number == UNSET && field->kind == FACT_FIELD_OPTIONAL);
    return field->kind == FACT_FIELD_NAME ? text->data && text->size <= SHM_NAME_MAX
                                          : text->size <= (size_t)field->max;
}

size_t fact_encode(const struct fact_type *type, const void *fact, uint8_t *out)
{
    uint8_t *start = out;
    *out++ = type->code;
    *out++ = type->field_count;
    for (const struct fact_field *field = type->fields; field < type->fields + type->field_count;
         field++) {
        const void *member = (const char *)fact + field->offset;
        /* What recovery would refuse must never be acknowledged. */
        INVARIANT(fits(field, member) && field->offset + sizeof(struct bytes) <= FACT_STRUCT_MAX);
        if (is_number(field)) {
            out = put_varint(out, pack(*(const int64_t *)member));
            continue;
        }
        if (field->kind == FACT_FIELD_NUMBERS) {
            out = put_numbers(out, member);
            continue;
        }
        const struct bytes *text = member;
        out = put_varint(out, text->data ? text->size + 1 : 0);
        bytes_copy(out, *text);
        out += text->size;
    }
    return (size_t)(out - start);
}

int fact_decode(const struct fact_type *type, struct bytes *input, void *fact)
{
    if (input->size < 2)
        return -EBADMSG;
    uint8_t stored = (uint8_t)input->data[1];
    if (stored > type->field_count)
        return -ENOTSUP;
    *input = (struct bytes){input->data + 2, input->size - 2};
    for (size_t i = 0; i < type->field_count; i++) {
        const struct fact_field *field = &type->fields[i];
        void *member = (char *)fact + field->offset;
        uint64_t number = 0;
        if (i < stored && !take_varint(input, &number))
            return -EBADMSG;
        if (is_number(field)) {
            *(int64_t *)member = unpack(number);
        } else if (field->kind == FACT_FIELD_NUMBERS) {
            if (!take_numbers(input, number, member))
                return -EBADMSG;
        } else if (number == 0) {
            *(struct bytes *)member = (struct bytes){0};
        } else if (--number <= input->size) {
            *(struct bytes *)member = (struct bytes){input->data, number};
            *input = (struct bytes){input->data + number, input->size - number};
        } else {
            return -EBADMSG;
        }
        if (!fits(field, member))
            return -EBADMSG;
    }
    return 0;
}
