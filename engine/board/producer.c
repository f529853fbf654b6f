#include "engine/board/producer.h"

void producers_init(struct index *producers)
{
    *producers = (struct index){.name_offset = sizeof(struct producer)};
}

static bool apply_moved(struct state *state, const void *data)
{
    const struct producer_moved *fact = data;
    struct heap *heap = &state->heap;
    const struct board *board = board_named(state, fact->board);
    if (!board)
        return false;
    shm_ref ref = index_find(&heap->latest, &board->producers, fact->producer);
    struct producer *producer =
        ref ? heap_edit(heap, ref)
            : index_upsert(heap, &board_edit(heap, board)->producers, fact->producer, &(bool){0});
    producer->last = fact->last;
    return true;
}

static const struct fact_field moved_fields[] = {
    FACT_NAME(struct producer_moved, board),
    FACT_NAME(struct producer_moved, producer),
    FACT_NUMBER(struct producer_moved, last, 0, INT64_MAX),
};

const struct fact_type producer_moved = {0x35, FIELDS(moved_fields), apply_moved};

hotshelf_status producer_admit(struct call *call, const struct board *board,
                               const struct producer_moved *fact, bool *replayed)
{
    shm_ref ref = index_find(call->view, &board->producers, fact->producer);
    *replayed = ref && fact->last <= ((const struct producer *)view_peek(call->view, ref))->last;
    if (!ref && board->producers.count >= PRODUCERS_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE, "board %s has %d producers, which is the limit",
                      QUOTE(fact->board), PRODUCERS_MAX);
    return HOTSHELF_OK;
}

static void reply_producer(shm_ref ref, void *context)
{
    struct call *call = context;
    struct name_copy name;
    struct producer copy;
    const struct producer *producer = view_fetch(call->view, ref, sizeof copy, &copy);
    reply_text(call->reply, text_fetch_name(call->view, ref, sizeof copy, &name));
    reply_integer(call->reply, producer->last);
}

void producers_reply(struct call *call, const struct index *producers)
{
    reply_map(call->reply, producers->count);
    for (uint32_t cursor = 0;
         (cursor = index_scan(call->view, producers, cursor, reply_producer, call)) != 0;)
        continue;
}

static void check_producer(struct audit *audit, shm_ref ref, void *context)
{
    (void)context;
    text_claim(audit, ref, sizeof(struct producer));
}

void producers_check(struct audit *audit, const struct index *producers)
{
    index_check(audit, producers, check_producer, NULL);
}
