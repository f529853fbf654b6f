/*
 * Text in the segment is a 16-bit size followed by the bytes. It is either an object of its own or
 * the tail of a record, as the name by which an index finds that record.
 */
#pragma once

#include "shm/heap/audit.h"

#define TEXT_PREFIX sizeof(uint16_t)
#define TEXT_MAX (4 * KIB)

/* Room to fetch a name into, and room for any text. */
struct name_copy {
    alignas(8) char bytes[TEXT_PREFIX + SHM_NAME_MAX];
};

struct text_copy {
    alignas(8) char bytes[TEXT_PREFIX + TEXT_MAX];
};

static inline struct bytes text_at(const void *record, size_t offset)
{
    const char *text = (const char *)record + offset;
    return (struct bytes){text + TEXT_PREFIX, *(const uint16_t *)text};
}

static inline void text_store(void *record, size_t offset, struct bytes text)
{
    char *place = (char *)record + offset;
    *(uint16_t *)place = (uint16_t)text.size;
    bytes_copy(place + TEXT_PREFIX, text);
}

/* For the writer: an optional text object. `data` is null if there is none. */
static inline struct bytes text_peek(const struct heap *heap, shm_ref ref)
{
    return ref ? text_at(heap_peek(heap, ref), 0) : (struct bytes){0};
}

/* Equality of optional texts. A missing text differs from an empty one. */
static inline bool text_same(struct bytes a, struct bytes b)
{
    return a.data && b.data ? bytes_equal(a, b) : a.data == b.data;
}

/* Allocates `offset` zeroed bytes with `text` after them. */
void *text_alloc(struct heap *heap, size_t offset, struct bytes text, shm_ref *ref);

/* Sets an optional text object. A null `text.data` leaves none. */
void text_replace(struct heap *heap, shm_ref *ref, struct bytes text);

struct bytes text_copy_out(struct view *view, shm_ref record, size_t offset, char *copy,
                           size_t room);

ALWAYS_INLINE struct bytes text_fetch_name(struct view *view, shm_ref record, size_t offset,
                                           struct name_copy *copy)
{
    return view->concurrent ? text_copy_out(view, record, offset, copy->bytes, sizeof copy->bytes)
                            : text_at(view_peek(view, record), offset);
}

static inline struct bytes text_fetch_tail(struct view *view, shm_ref record, size_t offset,
                                           struct text_copy *copy)
{
    return view->concurrent ? text_copy_out(view, record, offset, copy->bytes, sizeof copy->bytes)
                            : text_at(view_peek(view, record), offset);
}

/* An optional text object; `data` is null if there is none. */
static inline struct bytes text_fetch(struct view *view, shm_ref ref, struct text_copy *copy)
{
    return ref ? text_fetch_tail(view, ref, 0, copy) : (struct bytes){0};
}

/* Claims a record that ends in text, and returns it; null after any fault. */
const void *text_claim(struct audit *audit, shm_ref record, size_t offset);

/* As text_peek(), in any view of the writer's thread. */
static inline struct bytes text_peek_in(const struct view *view, shm_ref ref)
{
    return ref ? text_at(view_peek(view, ref), 0) : (struct bytes){0};
}
