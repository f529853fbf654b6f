#include "engine/domains/board/model/producer.h"

void producers_init(struct index *producers)
{
    *producers = (struct index){.name_offset = sizeof(struct producer)};
}

static bool apply_advanced(struct state *state, const void *data)
{
    const struct producer_advanced *fact = data;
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

static const struct fact_field advanced_fields[] = {
    FACT_NAME(struct producer_advanced, board),
    FACT_NAME(struct producer_advanced, producer),
    FACT_NUMBER(struct producer_advanced, last, 0, INT64_MAX),
};

const struct fact_type producer_advanced = {
    .code = 0x35,
    FIELDS(advanced_fields),
    .apply = apply_advanced,
};

int64_t producer_last(struct view *view, const struct board *board, struct bytes producer)
{
    shm_ref ref = index_find(view, &board->producers, producer);
    return ref ? ((const struct producer *)view_peek(view, ref))->last : -1;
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
