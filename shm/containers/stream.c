#include "shm/containers/stream.h"

/* A block is the number of its first record, then each record's 16-bit size and its bytes. */
#define BLOCK_HEADER sizeof(uint64_t)

#define DROPS_PER_BLOCK 2 /* more than one, to catch up after a run of large records */

static struct tree_key key_of(int64_t first)
{
    return (struct tree_key){.score = first, .number = (uint64_t)first};
}

static bool find_dropped_block(struct view *view, const struct stream *stream,
                               struct tree_entry oldest[2])
{
    return tree_range(view, &stream->blocks, 0, 2, oldest) == 2 &&
           (uint64_t)oldest[1].score <= stream->dropped + 1;
}

bool stream_has_dropped_block(struct view *view, const struct stream *stream)
{
    return stream->blocks.count > 1 && find_dropped_block(view, stream, (struct tree_entry[2]){0});
}

void stream_free_dropped(struct heap *heap, struct stream *stream)
{
    struct tree_entry oldest[2];
    for (int drops = 0;
         drops < DROPS_PER_BLOCK && find_dropped_block(&heap->latest, stream, oldest); drops++) {
        struct tree_key key = key_of(oldest[0].score);
        tree_remove(heap, &stream->blocks, &key, oldest[0].item);
        heap_free(heap, oldest[0].item);
    }
}

static void begin_block(struct heap *heap, struct stream *stream)
{
    *(uint64_t *)heap_alloc(heap, SHM_OBJECT_MAX, &stream->tail) = stream->newest;
    stream->tail_size = BLOCK_HEADER;
    struct tree_key key = key_of((int64_t)stream->newest);
    tree_insert(heap, &stream->blocks, &key, stream->tail);
    stream_free_dropped(heap, stream);
}

void stream_append(struct heap *heap, struct stream *stream, struct bytes record)
{
    INVARIANT(record.size <= STREAM_RECORD_MAX);
    stream->newest++;
    uint16_t size = (uint16_t)record.size;
    if (!stream->tail || stream->tail_size + sizeof size + size > SHM_OBJECT_MAX)
        begin_block(heap, stream);
    char *end = heap_unreached(heap, stream->tail, stream->tail_size);
    memcpy(end, &size, sizeof size);
    bytes_copy(end + sizeof size, record);
    stream->tail_size += (uint32_t)(sizeof size + size);
}

void stream_open(struct stream_cursor *cursor, struct view *view, const struct stream *stream,
                 uint64_t number)
{
    cursor->view = view;
    cursor->stream = stream;
    cursor->number = cursor->last_in_block = number;
}

static struct bytes take_record(struct bytes *rest)
{
    uint16_t size;
    if (rest->size < sizeof size)
        return (struct bytes){0};
    memcpy(&size, rest->data, sizeof size);
    if (size > rest->size - sizeof size)
        return (struct bytes){0};
    struct bytes record = {rest->data + sizeof size, size};
    *rest = (struct bytes){record.data + size, rest->size - sizeof size - size};
    return record;
}

/* Fetches the block of the next record, and passes over those before it. */
static void enter_block(struct stream_cursor *cursor)
{
    const struct stream *stream = cursor->stream;
    int64_t next = (int64_t)cursor->number + 1;
    uint32_t rank = tree_rank(cursor->view, &stream->blocks, &(struct tree_key){next + 1}, 0);
    struct tree_entry blocks[2] = {{0}, {.score = (int64_t)stream->newest + 1}};
    tree_range(cursor->view, &stream->blocks, rank - 1, 2, blocks);
    size_t size = blocks[0].item == stream->tail ? stream->tail_size : SHM_OBJECT_MAX;
    const char *block = view_fetch(cursor->view, blocks[0].item, size, cursor->copy);
    cursor->rest = (struct bytes){block + BLOCK_HEADER, size - BLOCK_HEADER};
    cursor->last_in_block = (uint64_t)blocks[1].score - 1;
    for (int64_t number = blocks[0].score; number < next && !cursor->view->lapped; number++)
        take_record(&cursor->rest);
}

uint64_t stream_edit_block(struct heap *heap, const struct stream *stream, uint64_t number,
                           stream_editor *edit, void *context)
{
    struct view *view = &heap->latest;
    uint32_t rank = tree_rank(view, &stream->blocks, &(struct tree_key){(int64_t)number + 1}, 0);
    struct tree_entry blocks[2] = {{0}, {.score = (int64_t)stream->newest + 1}};
    tree_range(view, &stream->blocks, rank - MIN(rank, 1), 2, blocks);
    char *block = heap_edit(heap, blocks[0].item);
    struct bytes rest = {block + BLOCK_HEADER, SHM_OBJECT_MAX - BLOCK_HEADER};
    for (int64_t at = blocks[0].score; at < blocks[1].score; at++) {
        struct bytes record = take_record(&rest);
        edit((uint64_t)at, block + (record.data - block), record.size, context);
    }
    memset(block + (rest.data - block), 0, rest.size); /* what was appended and rolled back */
    return (uint64_t)blocks[1].score;
}

void stream_pass_to(struct stream_cursor *cursor, uint64_t number)
{
    if (number >= cursor->last_in_block)
        cursor->number = cursor->last_in_block = number;
    for (; cursor->number < number; cursor->number++)
        take_record(&cursor->rest);
}

struct bytes stream_next(struct stream_cursor *cursor)
{
    if (cursor->number >= cursor->stream->newest)
        return (struct bytes){0};
    if (cursor->number == cursor->last_in_block)
        enter_block(cursor);
    cursor->number++;
    return cursor->view->lapped ? (struct bytes){0} : take_record(&cursor->rest);
}

void stream_check(struct audit *audit, const struct stream *stream)
{
    tree_check(audit, &stream->blocks);
    struct tree_entry block = {0};
    for (uint32_t rank = 0; rank < stream->blocks.count && !audit->fault; rank++) {
        tree_range(&audit->heap->latest, &stream->blocks, rank, 1, &block);
        audit_claim(audit, block.item, SHM_OBJECT_MAX);
        audit_that(audit, rank > 0 || (uint64_t)block.score <= stream->dropped + 1,
                   "a stream has lost a record that it should keep");
    }
    if (!audit_that(audit, block.item == stream->tail, "a stream's last block is not its tail"))
        return;
    struct stream_cursor cursor;
    stream_open(&cursor, &audit->heap->latest, stream, stream->dropped);
    uint64_t records = 0;
    while (stream_next(&cursor).data)
        records++;
    audit_that(audit,
               records == stream->newest - stream->dropped && (!records || !cursor.rest.size),
               "a stream miscounts its records");
}
