#include "net/io/chunk_list.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

bool chunk_list_add(struct chunk_list *list, struct buffer bytes, size_t sent)
{
    struct output_chunk *chunk = bytes.failed ? NULL : malloc(sizeof *chunk);
    if (!chunk) {
        buffer_free(&bytes);
        return false;
    }
    *chunk = (struct output_chunk){.bytes = bytes, .sent = sent};
    STAILQ_INSERT_TAIL(&list->chunks, chunk, entry);
    list->size += bytes.size;
    list->unsent += bytes.size - sent;
    return true;
}

static struct buffer take_first(struct chunk_list *list)
{
    struct output_chunk *chunk = STAILQ_FIRST(&list->chunks);
    STAILQ_REMOVE_HEAD(&list->chunks, entry);
    list->size -= chunk->bytes.size;
    list->unsent -= chunk->bytes.size - chunk->sent;
    struct buffer bytes = chunk->bytes;
    free(chunk);
    return bytes;
}

void chunk_list_drop_first(struct chunk_list *list)
{
    struct buffer bytes = take_first(list);
    buffer_free(&bytes);
}

void chunk_list_clear(struct chunk_list *list)
{
    while (!STAILQ_EMPTY(&list->chunks))
        chunk_list_drop_first(list);
}

void chunk_list_concat(struct chunk_list *list, struct chunk_list *from)
{
    STAILQ_CONCAT(&list->chunks, &from->chunks);
    list->size += from->size;
    list->unsent += from->unsent;
    from->size = from->unsent = 0;
}

void chunk_list_discard(struct chunk_list *garbage, struct buffer bytes)
{
    if (bytes.capacity > CHUNK_FREE_AT_ONCE)
        chunk_list_add(garbage, (struct buffer){bytes.data, .capacity = bytes.capacity}, 0);
    else
        buffer_free(&bytes);
}

void chunk_list_discard_first(struct chunk_list *garbage, struct chunk_list *list)
{
    chunk_list_discard(garbage, take_first(list));
}

/* Gives back the last pages of a large buffer, which then counts as that much smaller. */
static void shrink(struct buffer *buffer)
{
    size_t page = (size_t)getpagesize();
    size_t end = buffer->capacity - ((uintptr_t)buffer->data + buffer->capacity) % page;
    buffer->capacity = end - CHUNK_FREE_AT_ONCE / 2;
    madvise(buffer->data + buffer->capacity, end - buffer->capacity, MADV_DONTNEED);
}

void chunk_list_free_some(struct chunk_list *garbage)
{
    for (size_t freed = 0; freed < CHUNK_FREE_AT_ONCE && !STAILQ_EMPTY(&garbage->chunks);) {
        struct buffer *first = &STAILQ_FIRST(&garbage->chunks)->bytes;
        freed += first->capacity;
        if (first->capacity <= CHUNK_FREE_AT_ONCE) {
            chunk_list_drop_first(garbage);
        } else {
            shrink(first);
            freed -= first->capacity;
        }
    }
}
