#include "engine/domains/board/model/board_check.h"

#include "engine/domains/board/model/freeze.h"
#include "engine/domains/board/model/member.h"
#include "engine/domains/board/model/null_score_upgrade.h"
#include "engine/domains/board/model/producer.h"
#include "engine/domains/board/model/rerank.h"
#include "engine/domains/board/model/window.h"

/* While a rescoring is pending, a score that should be null may still be a number. */
static bool is_stored_right(struct view *view, const struct board *board,
                            const struct scoring *scoring, const struct metric_values *values,
                            int64_t key)
{
    int64_t score;
    metric_values_score(values, view, scoring, board->scale, &score);
    if (board_flip(board, score) == key)
        return true;
    const struct formula *formula = view_peek(view, scoring->formula);
    return board->null_upgrade && formula_score(formula, values->each, board->scale).score == key;
}

static void check_member(struct audit *audit, const struct member_ref *member, bool *is_copied)
{
    struct view *view = &audit->heap->latest;
    const struct board *board = member->board;
    const struct tree_key *key = &member->ranked.key;
    struct metric_values values;
    member_read_values(view, member, &values);
    audit_that(audit, is_stored_right(view, board, member_scoring(member), &values, key->score),
               "a score is not what the formula gives");
    struct ranking_member reranked_copy;
    *is_copied = ranking_find(view, &member->period->reranked.ranking, key->name, &reranked_copy);
    if (!*is_copied)
        return;
    const struct scoring *next = rerank_scoring(view, board, member->period_number);
    audit_that(audit,
               next && reranked_copy.key.number == key->number &&
                   (board->null_upgrade ||
                    metric_values_score(&values, view, next, board->scale, &(int64_t){0})) &&
                   is_stored_right(view, board, next, &values, reranked_copy.key.score),
               "a re-ranking disagrees with its period");
}

static void check_members(struct audit *audit, const struct board *board,
                          const struct period *period)
{
    struct view *view = &audit->heap->latest;
    const struct ranking *ranking = &period->standings.ranking;
    struct member_ref member;
    member_find_period(&member, view, board, period->number);
    uint32_t copies = 0;
    struct tree_entry entry;
    for (uint32_t rank = 0;
         member.period && !audit->fault && tree_range(view, &ranking->order, rank, 1, &entry);
         rank++) {
        member.ranked = ranking_member_at(audit->heap, ranking, entry.item);
        bool is_copied;
        check_member(audit, &member, &is_copied);
        copies += is_copied;
    }
    audit_that(audit, copies == period->reranked.ranking.order.count,
               "a re-ranking has a member that its period has not");
}

static void check_scores(struct audit *audit, const struct board *board)
{
    struct tree_entry entry;
    for (uint32_t rank = 0;
         !audit->fault && tree_range(&audit->heap->latest, &board->periods, rank, 1, &entry);
         rank++)
        check_members(audit, board, heap_peek(audit->heap, entry.item));
}

struct boards_check {
    const struct board_lists *lists;
    uint32_t deadlines[BOARD_TASKS];
    uint32_t windowed_members;
};

static void check_board(struct audit *audit, shm_ref ref, void *context)
{
    struct boards_check *check = context;
    const struct board *board = text_claim(audit, ref, sizeof *board);
    if (!board)
        return;
    audit_claim(audit, board->metrics, board->metric_count * sizeof(struct metric));
    text_claim(audit, board->zone, 0);
    scoring_check(audit, &board->settings.scoring);
    rerank_check(audit, board);
    null_upgrade_check(audit, board);
    frozen_check(audit, board);
    producers_check(audit, &board->producers);
    check->windowed_members += windows_check(audit, board);
    periods_check(audit, board);
    check_scores(audit, board);
    for (size_t task = 0; task < BOARD_TASKS; task++) {
        if (board->deadlines[task] == UNSET)
            continue;
        check->deadlines[task]++;
        deadline_index_check_record(audit, &check->lists->deadlines[task],
                                    (struct deadline){board->deadlines[task], ref});
    }
}

void board_check(struct audit *audit, const struct root *root)
{
    struct boards_check check = {audit_claim(audit, root->board_lists, sizeof *check.lists)};
    if (!check.lists)
        return;
    index_check(audit, &root->boards, check_board, &check);
    tree_check(audit, &check.lists->by_name);
    audit_that(audit, check.lists->by_name.count == root->boards.count, "a board is not listed");
    audit_that(audit, check.windowed_members == root->windowed_members,
               "the memory promised to windows is miscounted");
    for (size_t task = 0; task < BOARD_TASKS; task++)
        deadline_index_check(audit, &check.lists->deadlines[task], check.deadlines[task]);
}
