#include "shm/containers/stream.h"

#include "shm/containers/lazy_free.h"

/* A block is the number of its first record, then each record's 16-bit size and its bytes. */
#define BLOCK_HEADER sizeof(uint64_t)

#define DROPS_PER_BLOCK 2 /* more than one, to catch up after a run of large records */

static struct tree_key key_of(int64_t first)
{
    return (struct tree_key){.score = first, .number = (uint64_t)first};
}

static void free_dropped_blocks(struct heap *heap, struct tape *tape)
{
    for (int drops = 0; drops < DROPS_PER_BLOCK; drops++) {
        struct tree_entry oldest[2];
        if (tree_range(&heap->latest, &tape->blocks, 0, 2, oldest) < 2 ||
            (uint64_t)oldest[1].score > tape->dropped + 1)
            return;
        struct tree_key key = key_of(oldest[0].score);
        tree_remove(heap, &tape->blocks, &key, oldest[0].item);
        heap_free(heap, oldest[0].item);
    }
}

static void begin_block(struct heap *heap, struct tape *tape)
{
    *(uint64_t *)heap_alloc(heap, SHM_OBJECT_MAX, &tape->tail) = tape->newest;
    tape->tail_size = BLOCK_HEADER;
    struct tree_key key = key_of((int64_t)tape->newest);
    tree_insert(heap, &tape->blocks, &key, tape->tail);
    free_dropped_blocks(heap, tape);
}

void tape_append(struct heap *heap, struct tape *tape, struct bytes record, uint64_t keep)
{
    INVARIANT(record.size <= TAPE_RECORD_MAX && keep > 0);
    if (++tape->newest - tape->dropped > keep)
        tape->dropped = tape->newest - keep;
    uint16_t size = (uint16_t)record.size;
    if (!tape->tail || tape->tail_size + sizeof size + size > SHM_OBJECT_MAX)
        begin_block(heap, tape);
    char *end = heap_unreached(heap, tape->tail, tape->tail_size);
    memcpy(end, &size, sizeof size);
    bytes_copy(end + sizeof size, record);
    tape->tail_size += (uint32_t)(sizeof size + size);
}

uint64_t tape_end_of_oldest(struct heap *heap, const struct tape *tape)
{
    struct tree_entry second;
    INVARIANT(tree_range(&heap->latest, &tape->blocks, 1, 1, &second) == 1);
    return (uint64_t)second.score - 1;
}

void tape_drop(struct heap *heap, struct tape *tape, uint64_t number)
{
    tape->dropped = MAX(tape->dropped, number);
    free_dropped_blocks(heap, tape);
}

void tape_scrap(struct heap *heap, const struct tape *tape)
{
    scrap_tree(heap, &tape->blocks, heap_free);
}

void tape_open(struct tape_cursor *cursor, struct view *view, const struct tape *tape,
               uint64_t number)
{
    cursor->view = view;
    cursor->tape = tape;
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
static void enter_block(struct tape_cursor *cursor)
{
    const struct tape *tape = cursor->tape;
    int64_t next = (int64_t)cursor->number + 1;
    uint32_t rank = tree_rank(cursor->view, &tape->blocks, &(struct tree_key){next + 1}, 0);
    struct tree_entry blocks[2] = {{0}, {.score = (int64_t)tape->newest + 1}};
    tree_range(cursor->view, &tape->blocks, rank - 1, 2, blocks);
    size_t size = blocks[0].item == tape->tail ? tape->tail_size : SHM_OBJECT_MAX;
    const char *block = view_fetch(cursor->view, blocks[0].item, size, cursor->copy);
    cursor->rest = (struct bytes){block + BLOCK_HEADER, size - BLOCK_HEADER};
    cursor->last_in_block = (uint64_t)blocks[1].score - 1;
    for (int64_t number = blocks[0].score; number < next && !cursor->view->lapped; number++)
        take_record(&cursor->rest);
}

void tape_pass_to(struct tape_cursor *cursor, uint64_t number)
{
    if (number >= cursor->last_in_block)
        cursor->number = cursor->last_in_block = number;
    for (; cursor->number < number; cursor->number++)
        take_record(&cursor->rest);
}

struct bytes tape_next(struct tape_cursor *cursor)
{
    if (cursor->number >= cursor->tape->newest)
        return (struct bytes){0};
    if (cursor->number == cursor->last_in_block)
        enter_block(cursor);
    cursor->number++;
    return cursor->view->lapped ? (struct bytes){0} : take_record(&cursor->rest);
}

void tape_check(struct audit *audit, const struct tape *tape)
{
    tree_check(audit, &tape->blocks);
    struct tree_entry block = {0};
    for (uint32_t rank = 0; rank < tape->blocks.count && !audit->fault; rank++) {
        tree_range(&audit->heap->latest, &tape->blocks, rank, 1, &block);
        audit_claim(audit, block.item, SHM_OBJECT_MAX);
        audit_that(audit, rank > 0 || (uint64_t)block.score <= tape->dropped + 1,
                   "a tape has lost a record that it should keep");
    }
    if (!audit_that(audit, block.item == tape->tail, "a tape's last block is not its tail"))
        return;
    struct tape_cursor cursor;
    tape_open(&cursor, &audit->heap->latest, tape, tape->dropped);
    uint64_t records = 0;
    while (tape_next(&cursor).data)
        records++;
    audit_that(audit, records == tape->newest - tape->dropped && (!records || !cursor.rest.size),
               "a tape miscounts its records");
}
