#include "engine/domains/board/model/member_facts.h"

#include "engine/core/fact_codec.h"
#include "engine/domains/board/model/shadow.h"
#include "engine/domains/board/model/window.h"

int64_t member_tie_for(const struct member_ref *member, int64_t score)
{
    if (member->board->ties == BOARD_TIES_MEMBER)
        return 0;
    /* A write that leaves the score as it was keeps the member's place. */
    if (member->ranked.record && member->ranked.key.score == board_flip(member->board, score))
        return (int64_t)member->ranked.key.number;
    return member->period ? (int64_t)member->period->standings.ranking.order.highest_number + 1 : 1;
}

/* A tie number is the member's own, or one that nobody has had. */
static bool is_free_tie(const struct member_ref *member, const struct member_scored *fact)
{
    uint64_t tie = (uint64_t)fact->tie;
    return tie > member->period->standings.ranking.order.highest_number ||
           (member->ranked.record && tie == member->ranked.key.number) ||
           fact->tie == member_tie_for(member, fact->score);
}

static bool apply_windows(struct state *state, const struct member_ref *member,
                          struct period *period, const struct member_scored *fact)
{
    if (fact->slid_ms == UNSET && fact->at_ms == UNSET)
        return true;
    if (fact->period == PERIOD_STAGED)
        return false;
    struct window_edit edit = window_edit_begin(state, member->board, period);
    if (fact->slid_ms != UNSET)
        window_drop_rows(&edit, fact->member, fact->slid_ms);
    struct window_row *row = NULL;
    for (uint32_t rest = fact->values.given; rest && fact->at_ms != UNSET; rest &= rest - 1) {
        int position = __builtin_ctz(rest);
        const struct metric *metric = &member->metrics[position];
        if (!metric->window_ms)
            continue;
        int64_t end_ms = fact->times_ms.given >> position & 1
                             ? fact->times_ms.each[position]
                             : window_end_ms(metric, NULL, fact->at_ms);
        if (!row || uint48_value(row->end_ms) != end_ms)
            row = window_edit_row(&edit, fact->member, end_ms);
        row->sums[metric->slot] = fact->values.each[position];
    }
    window_edit_end(&edit);
    return true;
}

/* Returns how many slots it takes to hold those that it has set. */
ALWAYS_INLINE size_t set_slots(struct member_metrics *stored, const struct metric *metrics,
                               const struct member_scored *fact)
{
    size_t count = 0;
    for (uint32_t rest = fact->values.given; rest; rest &= rest - 1) {
        int position = __builtin_ctz(rest);
        const struct metric *metric = &metrics[position];
        if (metric->window_ms)
            continue;
        count = metric->slot;
        stored->slots[count++] = fact->values.each[position];
        if (metric->fold == METRIC_LAST)
            stored->slots[count++] = fact->times_ms.given >> position & 1
                                         ? fact->times_ms.each[position]
                                     : fact->last_ms == UNSET ? 0
                                                              : fact->last_ms;
    }
    stored->recorded |= (uint16_t)fact->values.given;
    return count;
}

/* For standings that are older than some of the board's metrics. */
__attribute__((noinline)) static void set_slots_widely(struct heap *heap, struct period *period,
                                                       struct member_ref *member,
                                                       const struct member_scored *fact)
{
    const struct ranking *ranking = &period->standings.ranking;
    struct member_metrics whole = {0};
    const struct member_metrics *stored =
        standings_metrics(&heap->latest, ranking, member->ranked.record, &whole);
    size_t held = standings_width(ranking) + stored->extra;
    memmove(&whole, stored, MEMBER_METRICS_SIZE(held));
    size_t needed = set_slots(&whole, member->metrics, fact);
    standings_store(heap, &period->standings, &member->ranked, &whole, MAX(held, needed));
}

static void update_shadow(struct heap *heap, struct period *period, const struct member_ref *member,
                          const struct member_scored *fact)
{
    if (!member->board->rerank)
        shadow_put(heap, member, fact->score);
    else if (fact->reranked.given & 1)
        shadow_put(heap, member, fact->reranked.each[0]);
    else
        standings_remove_named(heap, &period->shadow, fact->member);
}

static bool apply_scored(struct state *state, const void *data)
{
    const struct member_scored *fact = data;
    struct heap *heap = &state->heap;
    struct member_ref member;
    if (!member_of_fact(state, fact->hint, fact->board, fact->period, fact->member, &member) ||
        fact->values.given >> member.board->schema.metric_count || !is_free_tie(&member, fact))
        return false;
    const struct board *board = member.board;
    struct period *period = heap_edit(heap, member.period_ref);
    struct tree_key key = {board_flip(board, fact->score), (uint64_t)fact->tie, fact->member};
    struct member_metrics *stored =
        standings_put(heap, &period->standings, &member.ranked, &key, fact->group);
    if (standings_width(&period->standings.ranking) >= board->schema.slot_count)
        set_slots(stored, member.metrics, fact);
    else
        set_slots_widely(heap, period, &member, fact);
    if (board->schema.windowed_count > 0 && !apply_windows(state, &member, period, fact))
        return false;
    if (shadow_covers(board, fact->period))
        update_shadow(heap, period, &member, fact);
    return true;
}

static void probe_scored(struct probe *probe, struct view *view, const struct root *root)
{
    const struct member_scored *fact = probe->fact;
    const struct board *board = board_find(view, root, fact->board, NULL);
    if (board)
        member_probe(probe, view, board, period_find(view, board, fact->period), fact->member);
}

static const struct fact_field scored_fields[] = {
    FACT_NAME(struct member_scored, board),
    FACT_NAME(struct member_scored, member),
    FACT_NUMBER(struct member_scored, score, INT64_MIN, INT64_MAX),
    FACT_NUMBER(struct member_scored, tie, 0, INT64_MAX - 1),
    FACT_NUMBER(struct member_scored, period, PERIOD_MIN, PERIOD_MAX),
    FACT_OPTIONAL_NAME(struct member_scored, group),
    FACT_NUMBERS(struct member_scored, values, INT64_MIN, INT64_MAX),
    FACT_OPTIONAL(struct member_scored, at_ms, 0, TIME_MAX_MS),
    FACT_OPTIONAL(struct member_scored, slid_ms, 0, TIME_MAX_MS),
    FACT_NUMBERS(struct member_scored, reranked, INT64_MIN, INT64_MAX),
    FACT_OPTIONAL(struct member_scored, last_ms, 0, TIME_MAX_MS),
    FACT_NUMBERS(struct member_scored, times_ms, 0, UINT48_MAX),
};

FACT_CODEC(scored_fields);

const struct fact_type member_scored = {
    .code = 0x31,
    FIELDS_WITH_CODEC(scored_fields),
    .apply = apply_scored,
    .probe = probe_scored,
};

static bool apply_removed(struct state *state, const void *data)
{
    const struct member_removed *fact = data;
    struct heap *heap = &state->heap;
    struct member_ref member;
    if (!member_of_fact(state, fact->hint, fact->board, fact->period, fact->member, &member) ||
        !member.ranked.record)
        return false;
    struct period *period = heap_edit(heap, member.period_ref);
    standings_remove(heap, &period->standings, &member.ranked);
    standings_remove_named(heap, &period->shadow, fact->member);
    if (period->windows) {
        struct window_edit edit = window_edit_begin(state, member.board, period);
        packed_list_drop(heap, edit.lists, fact->member);
        window_edit_end(&edit);
    }
    if (fact->period == PERIOD_STAGED)
        return true;
    if (period->standings.ranking.order.count == 0) {
        period_notify(state, member.board, fact->period, MIRROR_PERIOD_FOLLOWS);
        period_remove(state, member.board, member.period_ref);
    } else if (fact->period <= member.board->closed_through) {
        period_notify(state, member.board, fact->period, MIRROR_PERIOD_CHANGED);
    }
    return true;
}

static const struct fact_field removed_fields[] = {
    FACT_NAME(struct member_removed, board),
    FACT_NAME(struct member_removed, member),
    FACT_NUMBER(struct member_removed, period, PERIOD_MIN, PERIOD_MAX),
};

const struct fact_type member_removed = {
    .code = 0x34,
    FIELDS(removed_fields),
    .apply = apply_removed,
};
