/*
 * A growable run of bytes in private memory. A failed growth is remembered rather than returned,
 * so that an encoder can append freely and check `failed` once at the end.
 */
#pragma once

#include "shm/base/bytes.h"

#define BUFFER_MAX GIB

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
};

bool buffer_grow(struct buffer *buffer, size_t more);
void buffer_free(struct buffer *buffer);
/* Removes the first `size` bytes. A large buffer that this empties gives its memory back. */
void buffer_drop(struct buffer *buffer, size_t size);
__attribute__((format(printf, 2, 3))) void buffer_printf(struct buffer *buffer, const char *format,
                                                         ...);

/* Makes room for `more` bytes at `data + size`, without counting them in. */
static inline bool buffer_reserve(struct buffer *buffer, size_t more)
{
    return more <= buffer->capacity - buffer->size || buffer_grow(buffer, more);
}

static inline void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    if (size > 0 && buffer_reserve(buffer, size)) {
        memcpy(buffer->data + buffer->size, data, size);
        buffer->size += size;
    }
}

/*
 * Growing a buffer copies it, which is a long pause for a large one. So once it has a megabyte,
 * this gives it all the room that it may need, if the system has that. Unused pages cost nothing.
 */
static inline void buffer_preallocate_if_large(struct buffer *buffer, size_t most)
{
    if (buffer->size >= MIB && buffer->capacity < most && !buffer->failed &&
        !buffer_grow(buffer, most - buffer->size))
        buffer->failed = false;
}

/* Starts a buffer that has no memory yet at its usual size, which saves growing it by steps. */
static inline void buffer_start_at(struct buffer *buffer, size_t usual)
{
    if (buffer->capacity == 0 && !buffer->failed && !buffer_reserve(buffer, usual))
        buffer->failed = false; /* less may be needed */
}

/* Goes back to an earlier size, and forgets a failure since then. */
static inline void buffer_rewind(struct buffer *buffer, size_t size)
{
    buffer->size = size;
    buffer->failed = false;
}

/* The contents from `offset` on. */
static inline struct bytes buffer_from(const struct buffer *buffer, size_t offset)
{
    return buffer->data ? (struct bytes){buffer->data + offset, buffer->size - offset} : BYTES("");
}
