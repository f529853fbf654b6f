/* A borrowed run of bytes, and the few helpers that all of the code needs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h> /* MIN, MAX */

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "the log and the protocol copy integers as they lie in memory");

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define OWNER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

struct bytes {
    const char *data;
    size_t size;
};

#define BYTES(literal) ((struct bytes){"" literal, sizeof(literal) - 1})

static inline struct bytes bytes_of(const char *text)
{
    return (struct bytes){text, strlen(text)};
}

/*
 * Most names have 4 to 16 bytes. Two words, which may overlap, cover one of those for less than it
 * costs to call memcmp or memcpy.
 */

ALWAYS_INLINE uint64_t bytes_word(const char *data, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, data, size);
    return word;
}

ALWAYS_INLINE bool bytes_ends_equal(const char *a, const char *b, size_t size, size_t word)
{
    return ((bytes_word(a, word) ^ bytes_word(b, word)) |
            (bytes_word(a + size - word, word) ^ bytes_word(b + size - word, word))) == 0;
}

ALWAYS_INLINE void bytes_copy_ends(char *to, struct bytes from, size_t word)
{
    memcpy(to, from.data, word);
    memcpy(to + from.size - word, from.data + from.size - word, word);
}

ALWAYS_INLINE bool bytes_equal(struct bytes a, struct bytes b)
{
    if (a.size != b.size)
        return false;
    if (a.size < 4 || a.size > 16)
        return a.size == 0 || memcmp(a.data, b.data, a.size) == 0;
    return a.size >= 8 ? bytes_ends_equal(a.data, b.data, a.size, 8)
                       : bytes_ends_equal(a.data, b.data, a.size, 4);
}

/* Orders as memcmp does, with a prefix before its extensions. */
static inline int bytes_compare(struct bytes a, struct bytes b)
{
    size_t common = MIN(a.size, b.size);
    int order = common == 0 ? 0 : memcmp(a.data, b.data, common);
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

/* Unlike memcpy, takes an empty run whose pointer is null. */
ALWAYS_INLINE void bytes_copy(void *to, struct bytes from)
{
    if (from.size >= 8 && from.size <= 16)
        bytes_copy_ends(to, from, 8);
    else if (from.size >= 4 && from.size < 8)
        bytes_copy_ends(to, from, 4);
    else if (from.size > 0)
        memcpy(to, from.data, from.size);
}

/* Copies a run to `*space`, moves that past it, and returns the copy. */
static inline struct bytes bytes_keep(char **space, struct bytes bytes)
{
    struct bytes kept = {*space, bytes.size};
    bytes_copy(*space, bytes);
    *space += bytes.size;
    return kept;
}

/* `unit` is a power of two. */
static inline size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) & ~(unit - 1);
}
