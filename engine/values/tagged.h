/*
 * Values as the binary protocol and attached reads have them; docs/protocol.md gives the tags. This
 * is here, and inline, so that a reply's keys and types are worked out as its handler is compiled.
 */
#pragma once

#include "engine/values/units.h"

/* The other tags are the numbers of hotshelf_type. */
#define TAG_SMALL_INTEGER 0x40 /* to 0x7f */
#define TAG_SHORT_BYTES 0x80   /* to 0xff */

#define TAGGED_HEAD_MAX 10 /* the size of any value, but for its text */

/* These write at `end`, and return the new end. */

ALWAYS_INLINE char *tagged_count(char *end, hotshelf_type type, size_t count)
{
    *end = (char)type;
    return mempcpy(end + 1, &(uint32_t){(uint32_t)count}, sizeof(uint32_t));
}

ALWAYS_INLINE char *tagged_text(char *end, struct bytes text)
{
    if (text.size < 0x100 - TAG_SHORT_BYTES)
        *end++ = (char)(TAG_SHORT_BYTES + text.size);
    else
        end = tagged_count(end, HOTSHELF_BYTES, text.size);
    bytes_copy(end, text);
    return end + text.size;
}

/* Of null, bytes or a number. */
ALWAYS_INLINE char *tagged_value(char *end, const hotshelf_value *value)
{
    if (value->type == HOTSHELF_BYTES)
        return tagged_text(end, (struct bytes){value->bytes.data, value->bytes.size});
    if (value->type == HOTSHELF_INTEGER &&
        (uint64_t)value->integer < TAG_SHORT_BYTES - TAG_SMALL_INTEGER) {
        *end = (char)(TAG_SMALL_INTEGER + value->integer);
        return end + 1;
    }
    *end++ = (char)value->type;
    if (value->type != HOTSHELF_NULL)
        end = mempcpy(end, &(int64_t){value->integer}, sizeof(int64_t));
    if (value->type == HOTSHELF_DECIMAL)
        *end++ = (char)value->decimal.scale;
    return end;
}
