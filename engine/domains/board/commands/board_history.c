/* BOARD.HISTORY and BOARD.GROUPS. */
#include "engine/domains/board/commands/board_handlers.h"
#include "engine/domains/board/commands/selection.h"
#include "engine/domains/board/model/freeze.h"

enum { HISTORY_LIMIT = BOARD_MEMBER + 1 };

static const struct param history_params[] = {
    BOARD_MEMBER_PARAMS,
    [HISTORY_LIMIT] = {.keyword = "LIMIT",
                       .name = "n",
                       .type = PARAM_INTEGER,
                       .fallback = INT64_MAX,
                       .max = INT64_MAX,
                       .help = "The most periods to reply.",
                       .if_omitted = "no limit"},
};

/* A walk through the kept periods that have a member, newest first. */
struct history {
    const struct board *board;
    uint32_t left;  /* periods not yet looked at */
    int64_t frozen; /* the period that is frozen whole, until it is looked at; or UNSET */
    int64_t number;
    struct selection selection;
    struct ranking_member member;
};

static void history_rewind(struct view *view, struct history *history)
{
    const struct board *board = history->board;
    history->left = board->periods.count;
    history->frozen = UNSET;
    if (board->frozen)
        history->frozen =
            *(const int64_t *)view_fetch_at(view, board->frozen, offsetof(struct frozen, period),
                                            sizeof history->frozen, &(int64_t){0});
}

/* The frozen period may have no live members, and so no record. */
static bool next_period(struct view *view, struct history *history, struct tree_entry *entry)
{
    bool is_live = history->left > 0 &&
                   tree_range(view, &history->board->periods, history->left - 1, 1, entry);
    if (is_live && (history->frozen == UNSET || entry->score >= history->frozen))
        history->left--;
    else
        *entry = (struct tree_entry){.score = history->frozen};
    if (entry->score == history->frozen)
        history->frozen = UNSET;
    return entry->score != UNSET;
}

static bool history_next(struct call *call, struct history *history)
{
    const struct board *board = history->board;
    int64_t current = period_current(board, call->now_ms);
    struct tree_entry entry;
    while (reply_pace(call->reply, history->left) && next_period(call->view, history, &entry) &&
           period_is_kept(board, entry.score, current)) {
        history->number = entry.score;
        history->selection.board = board;
        if (!selection_pick_frozen(call->view, &history->selection, entry.score))
            selection_pick(call->view, &history->selection, entry.item);
        if (entry.score <= current &&
            ranking_find(call->view, &history->selection.standings->ranking,
                         call->request->args[BOARD_MEMBER].text, &history->member))
            return true;
    }
    return false;
}

static void reply_standing(struct call *call, const struct history *history)
{
    struct view *view = call->view;
    const struct selection *selection = &history->selection;
    const struct board *board = selection->board;
    const struct ranking_member *member = &history->member;
    reply_map(call->reply, 5);
    reply_field_word(
        call->reply, "period",
        board->unit == PERIOD_NONE ? NULL : calendar_label(board->unit, history->number).text);
    reply_field_integer(call->reply, "rank", selection_rank_of(view, selection, member));
    reply_word(call->reply, "score");
    hotshelf_value score =
        score_value(board_flip(board, member->key.score), board->scale, selection->is_nullable);
    reply_value(call->reply, &score);
    reply_field_integer(call->reply, "total", selection->order->count);
    struct member_metrics copy;
    struct name_copy group;
    shm_ref ref =
        standings_metrics(view, &selection->standings->ranking, member->record, &copy)->group;
    reply_field_text(call->reply, "group", standings_group_name(view, ref, &group));
}

static hotshelf_status history(struct call *call)
{
    struct board copy;
    struct history walk;
    hotshelf_status status = board_require(call, &copy, &walk.board);
    if (status)
        return status;
    int64_t count = 0;
    history_rewind(call->view, &walk);
    while (count < call->request->args[HISTORY_LIMIT].number && history_next(call, &walk))
        count++;
    reply_list(call->reply, (size_t)count);
    for (history_rewind(call->view, &walk); count > 0 && history_next(call, &walk); count--)
        reply_standing(call, &walk);
    return HOTSHELF_OK;
}

const struct command board_history = {
    .name = "BOARD.HISTORY",
    .opcode = 0x0311,
    .flags = BOARD_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(history_params),
    .run = history,
    .help = "Replies a member's rank and score in each kept period that has it, newest first.",
    .example = "BOARD.HISTORY daily ann LIMIT 7",
};

enum { GROUPS_PERIOD = BOARD + 1 };

static const struct param groups_params[] = {
    BOARD_PARAM,
    [GROUPS_PERIOD] = {BOARD_PERIOD_OPTION},
};

static hotshelf_status groups(struct call *call)
{
    struct view *view = call->view;
    struct selection selection;
    hotshelf_status status = selection_open(call, &selection);
    if (status ||
        (status = selection_narrow(call, &selection, call->request->args[GROUPS_PERIOD].text,
                                   (struct bytes){0})))
        return status;
    const struct tree *by_name = &selection.standings->groups_by_name;
    reply_list(call->reply, by_name->count);
    struct tree_entry run[RANKING_RUN];
    for (uint32_t done = 0, size;
         reply_yield(call->reply) && (size = tree_range(view, by_name, done, RANKING_RUN, run)) > 0;
         done += size) {
        for (const struct tree_entry *entry = run; entry < run + size; entry++) {
            struct name_copy name;
            struct group copy;
            const struct group *group = view_fetch(view, entry->item, sizeof copy, &copy);
            reply_list(call->reply, 2);
            reply_text(call->reply, text_fetch_name(view, entry->item, sizeof copy, &name));
            reply_integer(call->reply, group->order.count);
        }
    }
    return HOTSHELF_OK;
}

const struct command board_groups = {
    .name = "BOARD.GROUPS",
    .opcode = 0x0312,
    .flags = BOARD_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(groups_params),
    .run = groups,
    .help = "Replies each group that has members, and how many, by name.",
    .example = "BOARD.GROUPS daily",
};
