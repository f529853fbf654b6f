/*
 * The encoding of a fact's fields, which fact.h describes. fact.c interprets any table of fields.
 * For the few facts that come by the million, FACT_CODEC() has the compiler unroll the same code
 * over one table, which takes a third of the instructions.
 */
#pragma once

#include "engine/core/fact.h"

ALWAYS_INLINE uint8_t *field_put_varint(uint8_t *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (uint8_t)(number | 0x80);
    *out++ = (uint8_t)number;
    return out;
}

ALWAYS_INLINE bool field_take_varint(struct bytes *input, uint64_t *number)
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

ALWAYS_INLINE uint64_t field_pack(int64_t number)
{
    uint64_t zigzag = (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0);
    return zigzag == ZIGZAG_UNSET ? 0 : zigzag + (zigzag < ZIGZAG_UNSET);
}

ALWAYS_INLINE int64_t field_unpack(uint64_t packed)
{
    uint64_t zigzag = packed == 0 ? ZIGZAG_UNSET : packed - (packed < UINT64_MAX);
    return (int64_t)(zigzag >> 1 ^ (zigzag & 1 ? UINT64_MAX : 0));
}

ALWAYS_INLINE uint8_t *field_put_numbers(uint8_t *out, const struct fact_numbers *numbers)
{
    out = field_put_varint(out, numbers->given);
    for (uint32_t rest = numbers->given; rest; rest &= rest - 1)
        out = field_put_varint(out, field_pack(numbers->each[__builtin_ctz(rest)]));
    return out;
}

ALWAYS_INLINE bool field_take_numbers(struct bytes *input, uint64_t given,
                                      struct fact_numbers *numbers)
{
    if (given >> FACT_NUMBERS_MAX)
        return false;
    numbers->given = (uint32_t)given;
    for (uint32_t rest = numbers->given; rest; rest &= rest - 1) {
        uint64_t packed;
        if (!field_take_varint(input, &packed))
            return false;
        numbers->each[__builtin_ctz(rest)] = field_unpack(packed);
    }
    return true;
}

ALWAYS_INLINE bool field_all_fit(const struct fact_field *field, const struct fact_numbers *numbers)
{
    for (uint32_t rest = numbers->given; rest; rest &= rest - 1) {
        int64_t number = numbers->each[__builtin_ctz(rest)];
        if (number < field->min || number > field->max)
            return false;
    }
    return true;
}

ALWAYS_INLINE bool field_is_number(const struct fact_field *field)
{
    return field->kind == FACT_FIELD_NUMBER || field->kind == FACT_FIELD_OPTIONAL;
}

ALWAYS_INLINE bool field_number_fits(const struct fact_field *field, int64_t number)
{
    return (number >= field->min && number <= field->max) ||
           (number == UNSET && field->kind == FACT_FIELD_OPTIONAL);
}

ALWAYS_INLINE bool field_text_fits(const struct fact_field *field, struct bytes text)
{
    return text.size <= (size_t)field->max && (text.data || field->kind != FACT_FIELD_NAME);
}

/* What recovery would refuse must never be acknowledged, so a value out of range aborts. */
ALWAYS_INLINE uint8_t *fact_put_field(const struct fact_field *field, const void *fact,
                                      uint8_t *out)
{
    const void *member = (const char *)fact + field->offset;
    INVARIANT(field->offset + sizeof(struct bytes) <= FACT_STRUCT_MAX);
    if (field_is_number(field)) {
        int64_t number = *(const int64_t *)member;
        INVARIANT(field_number_fits(field, number));
        return field_put_varint(out, field_pack(number));
    }
    if (field->kind == FACT_FIELD_NUMBERS) {
        INVARIANT(field_all_fit(field, member));
        return field_put_numbers(out, member);
    }
    struct bytes text = *(const struct bytes *)member;
    INVARIANT(field_text_fits(field, text));
    out = field_put_varint(out, text.data ? text.size + 1 : 0);
    bytes_copy(out, text);
    return out + text.size;
}

/* A field that is not stored reads as one that begins with a zero. */
ALWAYS_INLINE bool fact_take_field(const struct fact_field *field, bool is_stored,
                                   struct bytes *input, void *fact)
{
    void *member = (char *)fact + field->offset;
    uint64_t first = 0;
    if (is_stored && !field_take_varint(input, &first))
        return false;
    if (field_is_number(field))
        return field_number_fits(field, *(int64_t *)member = field_unpack(first));
    if (field->kind == FACT_FIELD_NUMBERS)
        return field_take_numbers(input, first, member) && field_all_fit(field, member);
    struct bytes text = first ? (struct bytes){input->data, first - 1} : (struct bytes){0};
    if (text.size > input->size)
        return false;
    *input = (struct bytes){input->data + text.size, input->size - text.size};
    return field_text_fits(field, *(struct bytes *)member = text);
}

/* clang-format off */
#define FACT_CODEC(array)                                                                          \
    static uint8_t *array##_put(const void *fact, uint8_t *out)                                    \
    {                                                                                              \
        _Pragma("GCC unroll 32")                                                                   \
        for (size_t i = 0; i < COUNT_OF(array); i++)                                               \
            out = fact_put_field(&(array)[i], fact, out);                                          \
        return out;                                                                                \
    }                                                                                              \
    static bool array##_take(struct bytes *input, void *fact)                                      \
    {                                                                                              \
        struct bytes rest = *input;                                                                \
        _Pragma("GCC unroll 32")                                                                   \
        for (size_t i = 0; i < COUNT_OF(array); i++)                                               \
            if (!fact_take_field(&(array)[i], true, &rest, fact))                                  \
                return false;                                                                      \
        *input = rest;                                                                             \
        return true;                                                                               \
    }                                                                                              \
    static const struct fact_codec array##_codec = {array##_put, array##_take}
/* clang-format on */

/* In place of FIELDS(), for a table that has had FACT_CODEC(). */
#define FIELDS_WITH_CODEC(array) FIELDS(array), .codec = &array##_codec
