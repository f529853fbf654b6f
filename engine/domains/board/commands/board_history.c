/* BOARD.HISTORY, GROUPS and PERIODS. */
#include "engine/command/listing.h"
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

enum { GROUPS_PERIOD = BOARD + 1, GROUPS_FROM, GROUPS_LIMIT };

static const struct param groups_params[] = {
    BOARD_PARAM,
    [GROUPS_PERIOD] = {BOARD_PERIOD_OPTION},
    [GROUPS_FROM] = {LISTING_FROM_OPTION},
    [GROUPS_LIMIT] = {LISTING_LIMIT_OPTION},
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
    struct tree_key from = {.name = call->request->args[GROUPS_FROM].text};
    uint32_t first = from.name.data ? MIN(tree_rank(view, by_name, &from, 0), by_name->count) : 0;
    uint32_t count =
        (uint32_t)MIN(by_name->count - first, call->request->args[GROUPS_LIMIT].number);
    reply_list(call->reply, count);
    struct tree_entry run[RANKING_RUN];
    for (uint32_t done = 0, size;
         done < count && reply_yield(call->reply) &&
         (size = tree_range(view, by_name, first + done, MIN(count - done, RANKING_RUN), run)) > 0;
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

static void reply_period(struct call *call, uint8_t unit, int64_t number, int64_t members)
{
    reply_map(call->reply, 2);
    reply_field_word(call->reply, "period",
                     unit == PERIOD_NONE ? NULL : calendar_label(unit, number).text);
    reply_field_integer(call->reply, "members", members);
}

static void reply_frozen(struct call *call, const struct board *board)
{
    if (!board->frozen) {
        reply_null(call->reply);
        return;
    }
    struct frozen copy;
    const struct frozen *frozen = view_fetch(call->view, board->frozen, sizeof copy, &copy);
    bool is_whole = frozen->period != FROZEN_ROWS;
    int64_t period = is_whole ? frozen->period : frozen->rows_period;
    reply_map(call->reply, 3);
    reply_field_integer(call->reply, "whole", is_whole);
    reply_field_word(call->reply, "period",
                     period != UNSET && frozen->unit != PERIOD_NONE
                         ? calendar_label(frozen->unit, period).text
                         : NULL);
    reply_field_integer(call->reply, "members", frozen->standings.ranking.order.count);
}

static void reply_ended(struct call *call, const struct board *board, int64_t current)
{
    size_t start = call->reply->out->size;
    int64_t count = 0;
    struct tree_entry entry;
    for (uint32_t left = board->periods.count;
         left > 0 && count < call->request->args[BOARD + 1].number &&
         reply_pace(call->reply, left) &&
         tree_range(call->view, &board->periods, left - 1, 1, &entry) &&
         period_is_kept(board, entry.score, current);
         left--) {
        struct selection selection = {.board = board};
        selection_pick(call->view, &selection, entry.item);
        if (entry.score >= current || selection.order->count == 0)
            continue;
        reply_period(call, board->unit, entry.score, selection.order->count);
        count++;
    }
    reply_list_at(call->reply, start, (size_t)count);
}

static const struct param periods_params[] = {BOARD_PARAM, {LISTING_LIMIT_OPTION}};

static hotshelf_status periods(struct call *call)
{
    struct selection selection;
    hotshelf_status status = selection_open(call, &selection);
    if (status)
        return status;
    const struct board *board = selection.board;
    int64_t current = period_current(board, call->now_ms);
    selection_narrow_live(call, &selection, (struct bytes){0});
    struct text_copy zone;
    reply_map(call->reply, 4);
    reply_field_text(call->reply, "zone", text_fetch(call->view, board->schema.zone, &zone));
    reply_word(call->reply, "current");
    reply_period(call, board->unit, current, selection.order->count);
    reply_word(call->reply, "frozen");
    reply_frozen(call, board);
    reply_word(call->reply, "ended");
    reply_ended(call, board, current);
    return HOTSHELF_OK;
}

const struct command board_periods = {
    .name = "BOARD.PERIODS",
    .opcode = 0x0318,
    .flags = BOARD_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(periods_params),
    .run = periods,
    .help =
        "Replies a board's current period, what is frozen, and the ended periods that it keeps.",
    .example = "BOARD.PERIODS daily LIMIT 7",
};
