#include "engine/domains/board/model/member_facts.h"

#include "engine/domains/board/model/window.h"

int64_t tie_for(const struct seat *seat, int64_t score)
{
    if (seat->board->ties == BOARD_TIES_MEMBER)
        return 0;
    /* A write that leaves the score as it was keeps the member's place. */
    if (seat->member.record && seat->member.key.score == board_flip(seat->board, score))
        return (int64_t)seat->member.key.number;
    return seat->period ? (int64_t)seat->period->standings.ranking.order.highest_number + 1 : 1;
}

void seat_plan(struct probe *probe, struct view *view, const struct seat *seat,
               const struct member_scored *fact)
{
    const struct standings *standings = &seat->period->standings;
    const struct sheet *sheet = seat_sheet(view, seat);
    shm_ref group = sheet ? sheet->group : 0;
    struct tree_key key = {board_flip(seat->board, fact->score), (uint64_t)fact->tie, fact->member};
    if (sheet && key.score == seat->member.key.score && !fact->group.data)
        return;
    if (sheet)
        standings_plan(probe, view, standings, group, seat->member.key);
    if (fact->group.data)
        group = index_find(view, &standings->groups, fact->group);
    standings_plan(probe, view, standings, group, key);
}

static void leave_out_of_rerank(struct heap *heap, struct period *period, struct bytes name)
{
    struct ranking_member twin;
    if (period->reranked.ranking.order.count > 0 &&
        ranking_find(&heap->latest, &period->reranked.ranking, name, &twin))
        standings_remove(heap, &period->reranked, &twin);
}

/* A tie number is the member's own, or one that nobody has had. */
static bool is_free_tie(const struct seat *seat, const struct member_scored *fact)
{
    uint64_t tie = (uint64_t)fact->tie;
    return tie > seat->period->standings.ranking.order.highest_number ||
           (seat->member.record && tie == seat->member.key.number) ||
           fact->tie == tie_for(seat, fact->score);
}

static bool apply_windows(struct state *state, const struct seat *seat,
                          const struct member_scored *fact)
{
    struct heap *heap = &state->heap;
    struct packed_lists *lists = heap_edit(heap, seat->board->windows);
    if (fact->slid_ms != UNSET)
        window_drop_rows(heap, lists, fact->member, fact->slid_ms);
    struct step_row *row = NULL;
    for (uint32_t rest = fact->values.given; rest; rest &= rest - 1) {
        int position = __builtin_ctz(rest);
        const struct metric *metric = &seat->metrics[position];
        if (!metric->window_ms)
            continue;
        if (fact->at_ms == UNSET)
            return false;
        int64_t end_ms = fact->ends_ms.given >> position & 1
                             ? fact->ends_ms.each[position]
                             : window_end_ms(metric, NULL, fact->at_ms);
        if (!row || uint48_value(row->end_ms) != end_ms)
            row = window_edit_row(heap, lists, seat->board, fact->member, end_ms);
        row->sums[metric->slot] = fact->values.each[position];
    }
    windows_set_deadline(state, seat->board);
    return true;
}

static bool apply_scored(struct state *state, const void *data)
{
    const struct member_scored *fact = data;
    struct heap *heap = &state->heap;
    struct seat seat;
    if (!seat_of_fact(state, fact->seat, fact->board, fact->period, fact->member, &seat) ||
        fact->values.given >> seat.board->metric_count || !is_free_tie(&seat, fact))
        return false;
    struct period *period = heap_edit(heap, seat.period_ref);
    struct tree_key key = {board_flip(seat.board, fact->score), (uint64_t)fact->tie, fact->member};
    struct sheet *sheet = standings_put(heap, &period->standings, &seat.member, &key, fact->group);
    for (uint32_t rest = fact->values.given; rest; rest &= rest - 1) {
        int position = __builtin_ctz(rest);
        const struct metric *metric = &seat.metrics[position];
        if (!metric->window_ms)
            sheet->values[metric->slot] = fact->values.each[position];
        if (metric->fold == METRIC_LAST)
            sheet->values[metric->time_slot] = fact->last_ms == UNSET ? 0 : fact->last_ms;
    }
    sheet->recorded |= fact->values.given;
    if (fact->reranked.given)
        standings_mirror(heap, &period->reranked, &period->standings, &seat.member,
                         board_flip(seat.board, fact->reranked.each[0]));
    else
        leave_out_of_rerank(heap, period, fact->member);
    return !seat.board->windows || apply_windows(state, &seat, fact);
}

static void plan_scored(struct probe *probe, struct view *view, const struct tree_key *key)
{
    const struct member_scored *fact = probe->fact;
    struct seat seat;
    seat_in_period(&seat, view, probe->subject, fact->period);
    seat.member = (struct ranking_member){probe->index.record, key ? *key : (struct tree_key){0}};
    seat_plan(probe, view, &seat, fact);
}

static void prefetch_scored(struct probe *probe, struct view *view, const struct root *root)
{
    const struct member_scored *fact = probe->fact;
    const struct board *board = probe->subject = board_find(view, root, fact->board, NULL);
    shm_ref period = board ? period_find(view, board, fact->period) : 0;
    if (!period)
        return;
    ranking_probe(probe, view, &((const struct period *)view_peek(view, period))->standings.ranking,
                  fact->member, plan_scored);
    window_probe(probe, view, board);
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

const struct fact_type member_scored = {0x31, FIELDS(scored_fields), apply_scored,
                                        .prefetch = prefetch_scored};

static bool apply_removed(struct state *state, const void *data)
{
    const struct member_removed *fact = data;
    struct heap *heap = &state->heap;
    struct seat seat;
    if (!seat_of_fact(state, fact->seat, fact->board, fact->period, fact->member, &seat) ||
        !seat.member.record)
        return false;
    struct period *period = heap_edit(heap, seat.period_ref);
    standings_remove(heap, &period->standings, &seat.member);
    leave_out_of_rerank(heap, period, fact->member);
    if (seat.board->windows)
        window_drop(state, seat.board, fact->member);
    if (period->standings.ranking.order.count == 0)
        period_remove(state, seat.board, seat.period_ref);
    return true;
}

static const struct fact_field removed_fields[] = {
    FACT_NAME(struct member_removed, board),
    FACT_NAME(struct member_removed, member),
    FACT_NUMBER(struct member_removed, period, PERIOD_MIN, PERIOD_MAX),
};

const struct fact_type member_removed = {0x34, FIELDS(removed_fields), apply_removed};
