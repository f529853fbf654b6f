#include "engine/domains/board/model/member_facts.h"

#include "engine/core/fact_codec.h"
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

static void remove_reranked_copy(struct heap *heap, struct period *period, struct bytes name)
{
    struct ranking_member reranked_copy;
    if (period->reranked.ranking.order.count > 0 &&
        ranking_find(&heap->latest, &period->reranked.ranking, name, &reranked_copy))
        standings_remove(heap, &period->reranked, &reranked_copy);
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
                          const struct member_scored *fact)
{
    struct heap *heap = &state->heap;
    struct packed_lists *lists = heap_edit(heap, member->board->windows);
    uint32_t before = lists->index.count;
    if (fact->slid_ms != UNSET)
        window_drop_rows(heap, lists, fact->member, fact->slid_ms);
    struct window_row *row = NULL;
    for (uint32_t rest = fact->values.given; rest; rest &= rest - 1) {
        int position = __builtin_ctz(rest);
        const struct metric *metric = &member->metrics[position];
        if (!metric->window_ms)
            continue;
        if (fact->at_ms == UNSET)
            return false;
        int64_t end_ms = fact->ends_ms.given >> position & 1
                             ? fact->ends_ms.each[position]
                             : window_end_ms(metric, NULL, fact->at_ms);
        if (!row || uint48_value(row->end_ms) != end_ms)
            row = window_edit_row(heap, lists, member->board, fact->member, end_ms);
        row->sums[metric->slot] = fact->values.each[position];
    }
    windows_recount(state, before, lists->index.count);
    windows_set_deadline(state, member->board);
    return true;
}

static bool apply_scored(struct state *state, const void *data)
{
    const struct member_scored *fact = data;
    struct heap *heap = &state->heap;
    struct member_ref member;
    if (!member_of_fact(state, fact->hint, fact->board, fact->period, fact->member, &member) ||
        fact->values.given >> member.board->metric_count || !is_free_tie(&member, fact))
        return false;
    struct period *period = heap_edit(heap, member.period_ref);
    struct tree_key key = {board_flip(member.board, fact->score), (uint64_t)fact->tie,
                           fact->member};
    struct member_metrics *stored =
        standings_put(heap, &period->standings, &member.ranked, &key, fact->group);
    for (uint32_t rest = fact->values.given; rest; rest &= rest - 1) {
        int position = __builtin_ctz(rest);
        const struct metric *metric = &member.metrics[position];
        if (!metric->window_ms)
            stored->values[metric->slot] = fact->values.each[position];
        if (metric->fold == METRIC_LAST)
            stored->values[metric->time_slot] = fact->last_ms == UNSET ? 0 : fact->last_ms;
    }
    stored->recorded |= fact->values.given;
    if (fact->reranked.given)
        standings_mirror(heap, &period->reranked, &period->standings, &member.ranked,
                         board_flip(member.board, fact->reranked.each[0]));
    else
        remove_reranked_copy(heap, period, fact->member);
    return !member.board->windows || apply_windows(state, &member, fact);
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
    FACT_NUMBERS(struct member_scored, ends_ms, 0, UINT48_MAX),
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
    remove_reranked_copy(heap, period, fact->member);
    if (member.board->windows)
        window_drop(state, member.board, fact->member);
    if (period->standings.ranking.order.count == 0)
        period_remove(state, member.board, member.period_ref);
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
