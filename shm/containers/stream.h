/*
 * A stream holds the latest of a series of records, which are numbered from 1 and never
 * change in size. They lie end to end in large blocks, which a tree finds by the number of their
 * first.
 *
 * How much of the last block is filled is kept in `struct stream`, not in the block. An append thus
 * writes only bytes that no view reaches, and takes no image of the block.
 */
#pragma once

#include "shm/containers/tree.h"

#define STREAM_RECORD_MAX (SHM_OBJECT_MAX - sizeof(uint64_t) - sizeof(uint16_t))

struct stream {
    struct tree blocks;
    uint64_t dropped; /* the number before the oldest that is kept */
    uint64_t newest;
    shm_ref tail;
    uint32_t tail_size;
};

_Static_assert(sizeof(struct stream) == 48, "shared layout");

/* These three take a stream that is already open for writing. */

/* When it begins a block, it calls stream_free_dropped(). */
void stream_append(struct heap *heap, struct stream *stream, struct bytes record);

/* Drops the records up to `number`, which is the newest's at most. */
static inline void stream_drop(struct stream *stream, uint64_t number)
{
    stream->dropped = MAX(stream->dropped, number);
}

/* Frees a block or two whose records are all dropped. The last block always stays. */
void stream_free_dropped(struct heap *heap, struct stream *stream);

bool stream_has_dropped_block(struct view *view, const struct stream *stream);

typedef void stream_editor(uint64_t number, char *record, size_t size, void *context);

/*
 * One step of the heap's. Takes the block that has record `number`, or else the oldest; offers all
 * its records to be changed in place, dropped ones too; and zeroes the rest of it. Returns the
 * number after its last. The stream must not be empty.
 */
uint64_t stream_edit_block(struct heap *heap, const struct stream *stream, uint64_t number,
                           stream_editor *edit, void *context);

struct stream_cursor {
    struct view *view;
    const struct stream *stream;
    uint64_t number; /* of the record last given */
    uint64_t last_in_block;
    struct bytes rest; /* of the block */
    alignas(8) char copy[SHM_OBJECT_MAX];
};

/* Stands after record `number`, which is `dropped` or later. */
void stream_open(struct stream_cursor *cursor, struct view *view, const struct stream *stream,
                 uint64_t number);

/* Moves on to stand after record `number`. */
void stream_pass_to(struct stream_cursor *cursor, uint64_t number);

/* The next record, valid until the next call. Its `data` is null at the end, or once lapped. */
struct bytes stream_next(struct stream_cursor *cursor);

/* The validator. */
void stream_check(struct audit *audit, const struct stream *stream);
