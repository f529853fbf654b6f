#include "engine/domains/board/model/member.h"

#include "engine/core/writer.h"
#include "engine/domains/board/model/rerank.h"
#include "engine/domains/board/model/window.h"

void tally_of_sheet(struct tally *tally, const struct board *board, const struct metric *metrics,
                    const struct sheet *sheet)
{
    tally->recorded = sheet ? sheet->recorded : 0;
    for (size_t i = 0; i < board->metric_count; i++)
        tally->values[i] = sheet && !metrics[i].window_ms ? sheet->values[metrics[i].slot] : 0;
}

void seat_in_period(struct seat *seat, struct view *view, const struct board *board, int64_t number)
{
    seat->board = board;
    seat->metrics = view_peek(view, board->metrics);
    seat->number = number;
    seat->period_ref = period_find(view, board, number);
    seat->period = seat->period_ref ? view_peek(view, seat->period_ref) : NULL;
}

void seat_find(struct seat *seat, struct view *view, const struct board *board, int64_t number,
               struct bytes member)
{
    seat_in_period(seat, view, board, number);
    if (seat->period)
        ranking_find(view, &seat->period->standings.ranking, member, &seat->member);
    else
        seat->member = (struct ranking_member){.key.name = member};
}

const struct sheet *seat_sheet(struct view *view, const struct seat *seat)
{
    return seat->member.record
               ? standings_sheet(view, &seat->period->standings.ranking, seat->member.record, NULL)
               : NULL;
}

void seat_tally(struct view *view, const struct seat *seat, struct tally *tally)
{
    tally_of_sheet(tally, seat->board, seat->metrics, seat_sheet(view, seat));
    window_tally(view, seat->board, seat->metrics, seat->member.key.name, tally);
}

void member_draft(struct member_scored *fact, const struct seat *seat)
{
    fact->board = board_name(seat->board);
    fact->member = seat->member.key.name;
    fact->period = seat->number;
    fact->group = (struct bytes){0};
    fact->values.given = fact->ends_ms.given = 0;
    fact->at_ms = fact->slid_ms = fact->last_ms = UNSET;
    fact->seat = seat;
}

static int64_t tie_for(const struct seat *seat, int64_t score)
{
    if (seat->board->ties == BOARD_TIES_MEMBER)
        return 0;
    /* A write that leaves the score as it was keeps the member's place. */
    if (seat->member.record && seat->member.key.score == board_flip(seat->board, score))
        return (int64_t)seat->member.key.number;
    return seat->period ? (int64_t)seat->period->standings.ranking.order.highest_number + 1 : 1;
}

bool member_score(struct member_scored *fact, struct view *view, const struct tally *tally)
{
    const struct seat *seat = fact->seat;
    uint8_t scale = seat->board->scale;
    bool fits = tally_score(tally, view, seat_scoring(seat), scale, &fact->score);
    fact->tie = tie_for(seat, fact->score);
    const struct scoring *next = rerank_scoring(view, seat->board, seat->number);
    fact->reranked.given = next && tally_score(tally, view, next, scale, fact->reranked.each);
    return fits;
}

bool member_is_scored_right(struct view *view, const struct seat *seat, struct member_scored *fact)
{
    struct tally tally;
    seat_tally(view, seat, &tally);
    member_draft(fact, seat);
    member_score(fact, view, &tally);
    struct ranking_member twin;
    return board_flip(seat->board, fact->score) == seat->member.key.score &&
           (!ranking_find(view, &seat->period->reranked.ranking, fact->member, &twin) ||
            (fact->reranked.given &&
             board_flip(seat->board, fact->reranked.each[0]) == twin.key.score));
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

bool seat_of_fact(struct state *state, const struct seat *hint, struct bytes name, int64_t number,
                  struct bytes member, struct seat *seat)
{
    if (hint && hint->period) {
        *seat = *hint;
        return true;
    }
    const struct board *board = board_named(state, name);
    if (board)
        seat_find(seat, &state->heap.latest, board, number, member);
    return board && seat->period;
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
    return !seat.board->windows || window_apply(state, &seat, fact);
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

void member_remove(struct call *call, const struct seat *seat)
{
    writer_add(call, &member_removed,
               &(struct member_removed){board_name(seat->board), seat->member.key.name,
                                        seat->number, seat});
}

/* While a rescoring is owed, a score may also be the bare formula's. */
static bool is_stored_right(struct view *view, const struct board *board,
                            const struct scoring *scoring, const struct tally *tally, int64_t key)
{
    int64_t score;
    tally_score(tally, view, scoring, board->scale, &score);
    if (board_flip(board, score) == key)
        return true;
    const struct formula *formula = view_peek(view, scoring->formula);
    return board->rescore && formula_score(formula, tally->values, board->scale).score == key;
}

static void check_member(struct audit *audit, const struct seat *seat, bool *reranked)
{
    struct view *view = &audit->heap->latest;
    const struct board *board = seat->board;
    const struct tree_key *key = &seat->member.key;
    struct tally tally;
    seat_tally(view, seat, &tally);
    audit_that(audit, is_stored_right(view, board, seat_scoring(seat), &tally, key->score),
               "a score is not what the formula gives");
    struct ranking_member twin;
    *reranked = ranking_find(view, &seat->period->reranked.ranking, key->name, &twin);
    if (!*reranked)
        return;
    const struct scoring *next = rerank_scoring(view, board, seat->number);
    audit_that(
        audit,
        next && twin.key.number == key->number &&
            (board->rescore || tally_score(&tally, view, next, board->scale, &(int64_t){0})) &&
            is_stored_right(view, board, next, &tally, twin.key.score),
        "a re-ranking disagrees with its period");
}

void members_check(struct audit *audit, const struct board *board, const struct period *period)
{
    struct view *view = &audit->heap->latest;
    const struct ranking *ranking = &period->standings.ranking;
    struct seat seat;
    seat_in_period(&seat, view, board, period->number);
    uint32_t twins = 0;
    struct tree_entry entry;
    for (uint32_t rank = 0;
         seat.period && !audit->fault && tree_range(view, &ranking->order, rank, 1, &entry);
         rank++) {
        seat.member = ranking_member_at(audit->heap, ranking, entry.item);
        bool reranked;
        check_member(audit, &seat, &reranked);
        twins += reranked;
    }
    audit_that(audit, twins == period->reranked.ranking.order.count,
               "a re-ranking has a member that its period has not");
}
