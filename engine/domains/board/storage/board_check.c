#include "engine/domains/board/storage/board_check.h"

#include "engine/domains/board/model/ban.h"
#include "engine/domains/board/model/carry.h"
#include "engine/domains/board/model/freeze.h"
#include "engine/domains/board/model/member.h"
#include "engine/domains/board/model/null_score_upgrade.h"
#include "engine/domains/board/model/producer.h"
#include "engine/domains/board/model/rerank.h"
#include "engine/domains/board/model/staging.h"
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

static bool is_reranked_right(struct view *view, const struct member_ref *member,
                              const struct metric_values *values, int64_t key)
{
    const struct board *board = member->board;
    return (board->null_upgrade || rerank_score(view, member, values, &(int64_t){0})) &&
           is_stored_right(view, board, rerank_scoring(view, board, member->period_number), values,
                           key);
}

static bool is_frozen_right(struct view *view, const struct member_ref *member,
                            const struct metric_values *values, const struct ranking_member *copied)
{
    struct member_metrics copy;
    const struct member_metrics *stored =
        standings_metrics(view, &member->period->shadow.ranking, copied->record, &copy);
    return copied->key.score == member->ranked.key.score &&
           memcmp(stored->slots, values->each,
                  member->board->schema.metric_count * sizeof *values->each) == 0;
}

static void check_member(struct audit *audit, const struct member_ref *member, bool *is_copied)
{
    struct view *view = &audit->heap->latest;
    const struct board *board = member->board;
    const struct tree_key *key = &member->ranked.key;
    struct metric_values values = {0};
    member_read_values(view, member, &values);
    audit_that(audit, is_stored_right(view, board, member_scoring(member), &values, key->score),
               "a score is not what the formula gives");
    audit_that(audit, !ban_applies(view, board, key->name), "a banned member is on the board");
    struct ranking_member copied;
    *is_copied = ranking_find(view, &member->period->shadow.ranking, key->name, &copied);
    if (*is_copied)
        audit_that(audit,
                   shadow_covers(board, member->period_number) &&
                       copied.key.number == key->number &&
                       (board->rerank ? is_reranked_right(view, member, &values, copied.key.score)
                                      : is_frozen_right(view, member, &values, &copied)),
                   "a shadow disagrees with its period");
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
    audit_that(audit, copies == period->shadow.ranking.order.count,
               "a shadow has a member that its period has not");
}

static void check_contents(struct audit *audit, const struct board *board)
{
    uint32_t sliding = 0;
    struct tree_entry entry;
    for (uint32_t rank = 0;
         !audit->fault && tree_range(&audit->heap->latest, &board->periods, rank, 1, &entry);
         rank++) {
        sliding += windows_check(audit, board, heap_peek(audit->heap, entry.item));
        check_members(audit, board, heap_peek(audit->heap, entry.item));
    }
    audit_that(audit, sliding == board->sliding_members, "a board's windows are miscounted");
    if (board->staging && !audit->fault)
        check_members(audit, board, heap_peek(audit->heap, board->staging));
}

static void check_ban(struct audit *audit, shm_ref ref, void *context)
{
    (void)context;
    text_claim(audit, ref, 0);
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
    schema_check(audit, &board->schema);
    scoring_check(audit, &board->settings.scoring);
    rerank_check(audit, board);
    null_upgrade_check(audit, board);
    frozen_check(audit, board);
    producers_check(audit, &board->producers);
    index_check(audit, &board->banned, check_ban, NULL);
    carry_check(audit, board);
    staging_check(audit, board);
    periods_check(audit, board);
    check_contents(audit, board);
    check->windowed_members += board->sliding_members;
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
