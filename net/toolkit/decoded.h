/* Gets plain C values out of a decoded reply. */
#pragma once

#include "engine/values/units.h"
#include "net/client/typed.h"

/* HOTSHELF_NO_TIME if it is unset. */
static inline int64_t decoded_integer(const hotshelf_value *map, const char *key)
{
    return typed_integer(hotshelf_field(map, key));
}

static inline struct bytes decoded_bytes(const hotshelf_value *value)
{
    return typed_text(value);
}

static inline struct bytes decoded_text(const hotshelf_value *map, const char *key)
{
    return decoded_bytes(hotshelf_field(map, key));
}

/* Formats a time as RFC 3339, in UTC. */
struct number_text decoded_time(int64_t time_ms);
