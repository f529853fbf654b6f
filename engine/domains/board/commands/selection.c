#include "engine/domains/board/commands/selection.h"

#include "engine/domains/board/commands/board_handlers.h"

#include <inttypes.h>

hotshelf_status selection_open(struct call *call, struct selection *selection)
{
    return board_require(call, &selection->board_copy, &selection->board);
}

hotshelf_status selection_parse_label(struct call *call, const struct board *board,
                                      struct bytes label, int64_t *number)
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

hotshelf_status selection_narrow(struct call *call, struct selection *selection, struct bytes label,
                                 struct bytes group)
{
    static const struct standings nobody;
    struct view *view = call->view;
    const struct board *board = selection->board;
    int64_t current = period_current(board, call->now_ms);
    int64_t number = current;
    hotshelf_status status = label.data ? selection_parse_label(call, board, label, &number) : 0;
    if (status)
        return status;
    if (label.data &&
        (number < current - board->settings.keep || number <= board->forgotten_through))
        return REFUSE(call, HOTSHELF_NOT_FOUND,
                      "board %s no longer keeps period %s; KEEP is %" PRId64,
                      QUOTE(call->request->args[BOARD].text), QUOTE(label), board->settings.keep);

    shm_ref ref = period_find(view, board, number);
    selection->standings =
        ref ? view_fetch_at(view, ref, offsetof(struct period, standings),
                            sizeof selection->standings_copy, &selection->standings_copy)
            : &nobody;
    selection->order = &selection->standings->ranking.order;
    selection->is_nullable = ref && board->order == BOARD_ASCENDING && is_nullable(view, ref);
    if (group.data) {
        ref = index_find(view, &selection->standings->groups, group);
        selection->order =
            ref ? view_fetch(view, ref, sizeof selection->group_copy, &selection->group_copy)
                : &nobody.ranking.order;
    }
    return HOTSHELF_OK;
}

uint32_t selection_rank(struct view *view, const struct selection *selection, int64_t key,
                        uint32_t place)
{
    if (selection->board->ties == BOARD_TIES_SHARED)
        place = tree_rank(view, selection->order, &(struct tree_key){.score = key}, 0);
    return place + 1;
}

void row_cursor_open(struct row_cursor *rows, struct view *view, const struct selection *selection,
                     uint32_t first, uint32_t count)
{
    rows->selection = selection;
    rows->place = first;
    rows->row = (struct board_row){.score.scale = selection->board->scale,
                                   .is_nullable = selection->is_nullable};
    ranking_open(&rows->cursor, view, &selection->standings->ranking, selection->order, first,
                 count, false);
}

#define TAGGED_ROW_MAX (4 * TAGGED_HEAD_MAX + SHM_NAME_MAX)

/*
 * The cursor's run, where each row has a score and a rank of its own. Any byte that is written
 * might change any struct, for all that the compiler knows, so what the loop needs is in locals.
 */
static void reply_tagged_run(struct buffer *out, struct row_cursor *rows)
{
    struct ranking_cursor *cursor = &rows->cursor;
    struct view *view = cursor->view;
    const uint8_t *names = view->position == VIEW_LATEST ? view->base + cursor->name_offset : NULL;
    const int64_t flip = board_flip(rows->selection->board, 0);
    const uint8_t scale = rows->row.score.scale;
    int64_t rank = rows->place;
    const struct tree_entry *entry = cursor->next;
    const struct tree_entry *run_end = cursor->end;
    while (entry < run_end && buffer_reserve(out, TAGGED_ROW_MAX)) {
        char *end = out->data + out->size;
        for (const char *last = out->data + out->capacity - TAGGED_ROW_MAX;
             entry < run_end && end <= last; entry++) {
            struct bytes name =
                names ? text_at(names, shm_offset(entry->item))
                      : text_fetch_name(view, entry->item, cursor->name_offset, &cursor->name);
            end = tagged_count(end, HOTSHELF_LIST, 3);
            end = tagged_value(end, &(hotshelf_value){HOTSHELF_INTEGER, {.integer = ++rank}});
            end = tagged_text(end, name);
            end = tagged_value(end, &(hotshelf_value){HOTSHELF_DECIMAL,
                                                      {.decimal = {entry->score ^ flip, scale}}});
        }
        out->size = (size_t)(end - out->data);
    }
    rows->place = (uint32_t)rank;
}

void rows_reply(struct reply *reply, struct row_cursor *rows)
{
    const struct selection *selection = rows->selection;
    if (!reply->format->is_tagged || selection->is_nullable ||
        selection->board->ties == BOARD_TIES_SHARED) {
        while (reply_pace(reply, rows->place) && row_cursor_next(rows))
            row_reply(reply, &rows->row);
        return;
    }
    for (size_t runs = 0; rows->cursor.count > 0 && !rows->cursor.view->lapped; runs++) {
        ranking_read_run(&rows->cursor);
        reply_tagged_run(reply->out, rows);
        if (!reply_pace_rows(reply, runs, RANKING_RUN))
            return;
    }
}
