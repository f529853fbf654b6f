#include "engine/domains/board/model/shadow.h"

/* The first period that the job covers, of those from this number on. Or zero. */
static shm_ref covered_from(struct heap *heap, const struct board *board, int64_t number)
{
    if (board->rerank)
        return period_from(&heap->latest, board, MAX(number, board->span.number));
    return number <= board->freezing ? period_find(&heap->latest, board, board->freezing) : 0;
}

const struct period *shadow_find_unfinished(struct heap *heap, const struct board *board)
{
    shm_ref ref;
    for (int64_t from = PERIOD_MIN; (ref = covered_from(heap, board, from));) {
        const struct period *period = heap_peek(heap, ref);
        if (period->shadow.ranking.order.count != period->standings.ranking.order.count)
            return period;
        from = period->number + 1;
    }
    return NULL;
}

static void empty_shadows(struct heap *heap, const struct board *board)
{
    shm_ref ref;
    for (int64_t from = PERIOD_MIN; (ref = covered_from(heap, board, from));) {
        struct period *period = heap_edit(heap, ref);
        standings_free_lazily(heap, &period->shadow);
        standings_init(&period->shadow, board_tree_ties(board->ties), board->shadow_slots);
        from = period->number + 1;
    }
}

void shadow_begin(struct state *state, const struct board *board, uint8_t slots)
{
    struct board *edited = board_edit(&state->heap, board);
    edited->shadow_slots = slots;
    edited->shadow_number = ++board_edit_lists(state)->last_shadow;
    empty_shadows(&state->heap, board);
    board_set_deadline(state, board, BOARD_TASK_SHADOW, state->root->time_ms);
}

void shadow_end(struct state *state, const struct board *board)
{
    empty_shadows(&state->heap, board);
    struct board *edited = board_edit(&state->heap, board);
    edited->freezing = UNSET;
    edited->shadow_number = 0;
    board_set_deadline(state, board, BOARD_TASK_SHADOW, UNSET);
}

void shadow_put(struct heap *heap, const struct member_ref *member, int64_t score)
{
    struct view *view = &heap->latest;
    const struct board *board = member->board;
    const struct ranking *ranking = &member->period->standings.ranking;
    struct member_metrics copy;
    const struct member_metrics *from =
        standings_metrics(view, ranking, member->ranked.record, &copy);
    struct bytes group = standings_peek_group_name(view, from->group);
    size_t count = standings_width(ranking) + from->extra;
    if (!board->rerank) {
        struct metric_values values;
        member_read_values(view, member, &values);
        count = board->schema.metric_count;
        copy.recorded = (uint16_t)values.recorded;
        memcpy(copy.slots, values.each, count * sizeof *copy.slots);
        from = &copy;
    }
    struct period *period = heap_edit(heap, member->period_ref);
    struct tree_key key = member->ranked.key;
    key.score = board_flip(board, score);
    standings_put_whole(heap, &period->shadow, &key, group, from, count);
}

static bool apply_copied(struct state *state, const void *data)
{
    const struct shadow_copied *fact = data;
    struct member_ref member;
    if (!member_of_fact(state, fact->hint, fact->board, fact->period, fact->member, &member) ||
        !member.ranked.record || !shadow_covers(member.board, fact->period))
        return false;
    shadow_put(&state->heap, &member, fact->score);
    return true;
}

static const struct fact_field copied_fields[] = {
    FACT_NAME(struct shadow_copied, board),
    FACT_NAME(struct shadow_copied, member),
    FACT_NUMBER(struct shadow_copied, period, PERIOD_MIN, PERIOD_MAX),
    FACT_NUMBER(struct shadow_copied, score, INT64_MIN, INT64_MAX),
};

const struct fact_type shadow_copied = {
    .code = 0x3b,
    FIELDS(copied_fields),
    .apply = apply_copied,
};
