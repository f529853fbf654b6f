/* Commands given as plain words, and their replies read by field. */
#pragma once

#include "net/client/typed.h"

/* A command's name and its arguments, as words_call() takes them. */
#define WORDS_OF(...) ((const char *const[]){__VA_ARGS__, NULL})

/* hotshelf_call() of words that end with null. */
int words_call(hotshelf *handle, const char *const *words, const hotshelf_value **reply);

/* HOTSHELF_NO_TIME if it is unset. */
static inline int64_t words_integer(const hotshelf_value *map, const char *key)
{
    return typed_integer(hotshelf_field(map, key));
}

static inline struct bytes words_bytes(const hotshelf_value *value)
{
    hotshelf_bytes bytes = typed_bytes(value);
    return (struct bytes){bytes.data, bytes.size};
}

static inline struct bytes words_text(const hotshelf_value *map, const char *key)
{
    return words_bytes(hotshelf_field(map, key));
}

static inline hotshelf_value words_arg(struct bytes bytes)
{
    return hotshelf_arg((hotshelf_bytes){bytes.data, bytes.size});
}

/* Whether replies give a time under this key. */
bool words_key_is_time(struct bytes key);

/* RFC 3339, in UTC. */
struct number_text words_time(int64_t time_ms);
