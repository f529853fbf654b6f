/* Much output is kept as a list of buffers, so that no large one has to be moved or regrown. */
#pragma once

#include "shm/base/buffer.h"

#include <sys/queue.h>

/* The kernel takes a millisecond or so to free this much. */
#define CHUNK_FREE_AT_ONCE (4 * MIB)

struct output_chunk {
    STAILQ_ENTRY(output_chunk) entry;
    struct buffer bytes;
    size_t sent;
};

struct chunk_list {
    STAILQ_HEAD(, output_chunk) chunks;
    size_t size, unsent; /* in bytes. What has been sent of a chunk is freed only with the rest */
};

/* Takes over the buffer's memory. False, having freed that, if it has failed or memory runs out. */
bool chunk_list_add(struct chunk_list *list, struct buffer bytes, size_t sent);
void chunk_list_drop_first(struct chunk_list *list);
void chunk_list_clear(struct chunk_list *list);

/* Moves all of `from` to the end of `list`. */
void chunk_list_concat(struct chunk_list *list, struct chunk_list *from);

/*
 * Lazy freeing, as giving back a reply of a gigabyte would stall the server. The first two free a
 * buffer or a list's first chunk, or move it to `garbage` if its capacity is large. The third gives
 * back about CHUNK_FREE_AT_ONCE of that.
 */
void chunk_list_discard(struct chunk_list *garbage, struct buffer bytes);
void chunk_list_discard_first(struct chunk_list *garbage, struct chunk_list *list);
void chunk_list_free_some(struct chunk_list *garbage);
