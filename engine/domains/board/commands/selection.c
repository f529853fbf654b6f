#include "engine/domains/board/commands/selection.h"

#include "engine/domains/board/commands/board_handlers.h"

#include <inttypes.h>

hotshelf_status scope_open(struct call *call, struct scope *scope)
{
    return board_require(call, &scope->board_copy, &scope->board);
}

hotshelf_status scope_parse_label(struct call *call, const struct board *board, struct bytes label,
                                  int64_t *number)
{
    struct bytes name = call->request->args[BOARD].text;
    if (board->unit == PERIOD_NONE)
        return REFUSE(call, HOTSHELF_NOT_FOUND, "board %s has no periods, so not %s", QUOTE(name),
                      QUOTE(label));
    int64_t current = period_current(board, call->now_ms);
    if (!calendar_parse(board->unit, label, number) || *number > current)
        return REFUSE(call, HOTSHELF_NOT_FOUND, "board %s has no period %s; the current one is %s",
                      QUOTE(name), QUOTE(label), calendar_label(board->unit, current).text);
    return HOTSHELF_OK;
}

static bool is_nullable(struct view *view, shm_ref period)
{
    struct scoring copy;
    const struct scoring *scoring =
        view_fetch_at(view, period, offsetof(struct period, scoring), sizeof copy, &copy);
    return scoring->is_nullable;
}

hotshelf_status scope_narrow(struct call *call, struct scope *scope, struct bytes label,
                             struct bytes group)
{
    static const struct standings nobody;
    struct view *view = call->view;
    const struct board *board = scope->board;
    int64_t current = period_current(board, call->now_ms);
    int64_t number = current;
    hotshelf_status status = label.data ? scope_parse_label(call, board, label, &number) : 0;
    if (status)
        return status;
    if (label.data && (number < current - board->terms.keep || number <= board->forgotten_through))
        return REFUSE(call, HOTSHELF_NOT_FOUND,
                      "board %s no longer keeps period %s; KEEP is %" PRId64,
                      QUOTE(call->request->args[BOARD].text), QUOTE(label), board->terms.keep);

    shm_ref ref = period_find(view, board, number);
    scope->standings = ref ? view_fetch_at(view, ref, offsetof(struct period, standings),
                                           sizeof scope->standings_copy, &scope->standings_copy)
                           : &nobody;
    scope->order = &scope->standings->ranking.order;
    scope->is_nullable = ref && board->order == BOARD_ASCENDING && is_nullable(view, ref);
    if (group.data) {
        ref = index_find(view, &scope->standings->groups, group);
        scope->order = ref ? view_fetch(view, ref, sizeof scope->group_copy, &scope->group_copy)
                           : &nobody.ranking.order;
    }
    return HOTSHELF_OK;
}

uint32_t scope_rank(struct view *view, const struct scope *scope, int64_t key, uint32_t place)
{
    if (scope->board->ties == BOARD_TIES_SHARED)
        place = tree_rank(view, scope->order, &(struct tree_key){.score = key}, 0);
    return place + 1;
}

void row_reply_null(struct reply *reply, int64_t rank, struct bytes member)
{
    reply_list(reply, 3);
    reply_integer(reply, rank);
    reply_text(reply, member);
    reply_null(reply);
}

void rows_open(struct rows *rows, struct view *view, const struct scope *scope, uint32_t first,
               uint32_t count)
{
    rows->scope = scope;
    rows->place = first;
    rows->row = (struct row){.score.scale = scope->board->scale, .is_nullable = scope->is_nullable};
    ranking_open(&rows->cursor, view, &scope->standings->ranking, scope->order, first, count,
                 false);
}
