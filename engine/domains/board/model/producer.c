#include "engine/domains/board/model/producer.h"

void producers_init(struct board *board)
{
    board->producers = (struct index){.name_offset = sizeof(struct producer)};
    board->forgotten_active_ms = UNSET;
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
    /* If time has been set back, records with later times have still been counted. */
    producer->active_ms =
        MAX(producer->active_ms, fact->active_ms == UNSET ? state->root->time_ms : fact->active_ms);
    return true;
}

static const struct fact_field advanced_fields[] = {
    FACT_NAME(struct producer_advanced, board),
    FACT_NAME(struct producer_advanced, producer),
    FACT_NUMBER(struct producer_advanced, last, 0, INT64_MAX),
    FACT_OPTIONAL(struct producer_advanced, active_ms, 0, TIME_MAX_MS),
};

const struct fact_type producer_advanced = {
    .code = 0x35,
    FIELDS(advanced_fields),
    .apply = apply_advanced,
};

static bool apply_forgotten(struct state *state, const void *data)
{
    const struct producer_forgotten *fact = data;
    struct heap *heap = &state->heap;
    const struct board *found = board_named(state, fact->board);
    if (!found)
        return false;
    struct board *board = board_edit(heap, found);
    if (board->forgotten_active_ms == UNSET || board->forgotten_active_ms < fact->active_ms)
        board->forgotten_active_ms = fact->active_ms;
    if (!fact->producer.data)
        return true;
    shm_ref ref = index_find(&heap->latest, &board->producers, fact->producer);
    if (!ref)
        return false;
    index_remove(heap, &board->producers, fact->producer, ref);
    heap_free(heap, ref);
    return true;
}

static const struct fact_field forgotten_fields[] = {
    FACT_NAME(struct producer_forgotten, board),
    FACT_OPTIONAL_NAME(struct producer_forgotten, producer),
    FACT_NUMBER(struct producer_forgotten, active_ms, 0, TIME_MAX_MS),
};

const struct fact_type producer_forgotten = {
    .code = 0x74,
    FIELDS(forgotten_fields),
    .apply = apply_forgotten,
};

const struct producer *producer_find(struct view *view, const struct board *board,
                                     struct bytes name)
{
    shm_ref ref = index_find(view, &board->producers, name);
    return ref ? view_peek(view, ref) : NULL;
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
