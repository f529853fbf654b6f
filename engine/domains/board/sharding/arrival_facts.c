#include "engine/domains/board/sharding/arrival_facts.h"

#include "engine/domains/board/model/member.h"

static struct period *edit_or_open(struct state *state, const struct board *board,
                                   const struct member_arrived *fact)
{
    struct heap *heap = &state->heap;
    shm_ref ref = period_find(&heap->latest, board, fact->period);
    if (ref || !fact->formula.data || fact->period == PERIOD_STAGED)
        return ref ? heap_edit(heap, ref) : NULL;
    struct period *period = period_add(state, board, fact->period, fact->ends_ms);
    return scoring_set(heap, &period->scoring, board->order, &board->schema, fact->formula) ? period
                                                                                            : NULL;
}

/* Null if the board has no such standings. */
static struct standings *edit_standings(struct state *state, const struct board *board,
                                        const struct member_arrived *fact)
{
    if (fact->is_frozen) {
        struct frozen *frozen = board->frozen ? heap_edit(&state->heap, board->frozen) : NULL;
        return frozen && frozen->period == fact->period ? &frozen->standings : NULL;
    }
    struct period *period = edit_or_open(state, board, fact);
    if (period && period->windows) {
        struct window_edit edit = window_edit_begin(state, board, period);
        packed_list_drop(&state->heap, edit.lists, fact->member.member);
        window_edit_end(&edit);
    }
    return period ? &period->standings : NULL;
}

static bool apply_member(struct state *state, const void *data)
{
    const struct member_arrived *fact = data;
    const struct saved_member *record = &fact->member;
    struct heap *heap = &state->heap;
    const struct board *board = board_named(state, fact->board);
    struct standings *standings = board ? edit_standings(state, board, fact) : NULL;
    if (!standings || !saved_member_fits(record, standings))
        return false;
    standings_remove_named(heap, standings, record->member);
    struct tree_key key = {record->key, (uint64_t)record->tie, record->member};
    struct member_metrics *stored =
        standings_put(heap, standings, &(struct ranking_member){0}, &key, record->group);
    stored->recorded = (uint16_t)record->recorded;
    saved_member_fill(record, stored);
    return true;
}

static const struct fact_field member_fields[] = {
    FACT_NAME(struct member_arrived, board),
    FACT_NUMBER(struct member_arrived, period, PERIOD_MIN, PERIOD_MAX),
    FACT_NUMBER(struct member_arrived, is_frozen, 0, 1),
    FACT_TEXT(struct member_arrived, formula),
    FACT_OPTIONAL(struct member_arrived, ends_ms, -TIME_MAX_MS, 2 * TIME_MAX_MS),
    SAVED_MEMBER_FIELDS,
};

_Static_assert(offsetof(struct member_arrived, member) == 0, "the shared fields lie alike");

const struct fact_type member_arrived = {0x0d, FIELDS(member_fields), apply_member};

static bool apply_row(struct state *state, const void *data)
{
    const struct window_row_arrived *fact = data;
    struct member_ref member;
    uint32_t count = (uint32_t)__builtin_popcount(fact->row.sums.given);
    if (!member_of_fact(state, NULL, fact->board, fact->period, fact->member, &member) ||
        !member.ranked.record || count - 1 >= member.board->schema.windowed_count ||
        fact->row.sums.given != (1U << count) - 1)
        return false;
    struct window_edit edit =
        window_edit_begin(state, member.board, heap_edit(&state->heap, member.period_ref));
    memcpy(window_edit_row(&edit, fact->member, fact->row.end_ms)->sums, fact->row.sums.each,
           count * sizeof(int64_t));
    window_edit_end(&edit);
    return true;
}

static const struct fact_field row_fields[] = {
    FACT_NAME(struct window_row_arrived, board),
    FACT_NAME(struct window_row_arrived, member),
    FACT_NUMBER(struct window_row_arrived, period, PERIOD_STAGED + 1, PERIOD_MAX),
    FACT_NUMBER(struct window_row_arrived, row.end_ms, 0, UINT48_MAX),
    FACT_NUMBERS(struct window_row_arrived, row.sums, INT64_MIN, INT64_MAX),
};

const struct fact_type window_row_arrived = {0x0e, FIELDS(row_fields), apply_row};

static bool apply_frozen(struct state *state, const void *fact)
{
    return frozen_begin_period(state, fact) != NULL;
}

const struct fact_type frozen_arrived = {0x0f, FIELDS(period_frozen_fields), apply_frozen};
