#include "engine/domains/board/commands/selection.h"

#include "engine/domains/board/commands/board_handlers.h"
#include "engine/domains/board/model/freeze.h"
#include "engine/domains/board/model/window.h"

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

hotshelf_status selection_require_kept(struct call *call, const struct board *board, int64_t number)
{
    if (period_is_kept(board, number, period_current(board, call->now_ms)))
        return HOTSHELF_OK;
    return REFUSE(call, HOTSHELF_NOT_FOUND, "board %s no longer keeps period %s; KEEP is %" PRId64,
                  QUOTE(call->request->args[BOARD].text),
                  QUOTE(bytes_of(calendar_label(board->unit, number).text)), board->settings.keep);
}

static const struct standings nobody;

void selection_pick(struct view *view, struct selection *selection, shm_ref period)
{
    selection->standings =
        period ? view_fetch_at(view, period, offsetof(struct period, standings),
                               sizeof selection->standings_copy, &selection->standings_copy)
               : &nobody;
    selection->order = &selection->standings->ranking.order;
    selection->windows = 0;
    selection->is_nullable = false;
    const struct board *board = selection->board;
    if (!period || (board->order != BOARD_ASCENDING && board->schema.windowed_count == 0))
        return;
    struct period copy;
    const struct period *head = view_fetch(view, period, offsetof(struct period, standings), &copy);
    selection->windows = head->windows;
    selection->is_nullable = head->scoring.is_nullable;
}

bool selection_pick_frozen(struct view *view, struct selection *selection, int64_t wanted)
{
    if (!selection->board->frozen)
        return false;
    struct frozen copy;
    const struct frozen *frozen = view_fetch(view, selection->board->frozen, sizeof copy, &copy);
    if (wanted == FROZEN_ANY_PERIOD
            ? frozen->period == FROZEN_ROWS
            : frozen->period != wanted ||
                  (wanted != FROZEN_ROWS && frozen->unit != selection->board->unit))
        return false;
    struct board *board = memmove(&selection->board_copy, selection->board, sizeof *board);
    board->order = frozen->order;
    board->ties = frozen->ties;
    board->scale = frozen->scale;
    board->schema = frozen->schema;
    selection->board = board;
    selection->standings_copy = frozen->standings;
    selection->standings = &selection->standings_copy;
    selection->order = &selection->standings->ranking.order;
    selection->windows = 0;
    selection->is_nullable = frozen->is_nullable;
    return true;
}

hotshelf_status selection_narrow_live(struct call *call, struct selection *selection,
                                      struct bytes label)
{
    const struct board *board = selection->board;
    int64_t number = period_current(board, call->now_ms);
    hotshelf_status status = HOTSHELF_OK;
    if (label.data && ((status = selection_parse_label(call, board, label, &number)) ||
                       (status = selection_require_kept(call, board, number))))
        return status;
    selection_pick(call->view, selection, period_find(call->view, board, number));
    return HOTSHELF_OK;
}

hotshelf_status selection_narrow(struct call *call, struct selection *selection, struct bytes label,
                                 struct bytes group)
{
    struct view *view = call->view;
    bool is_frozen = selection->board->frozen && !label.data &&
                     selection_pick_frozen(view, selection, FROZEN_ANY_PERIOD);
    hotshelf_status status = is_frozen ? 0 : selection_narrow_live(call, selection, label);
    if (!status && group.data) {
        shm_ref ref = index_find(view, &selection->standings->groups, group);
        selection->order =
            ref ? view_fetch(view, ref, sizeof selection->group_copy, &selection->group_copy)
                : &nobody.ranking.order;
    }
    return status;
}

void selection_reply_metrics(struct call *call, const struct selection *selection,
                             struct bytes member, const struct member_metrics *stored)
{
    const struct schema *schema = &selection->board->schema;
    size_t count = schema->metric_count;
    struct metric copies[METRICS_MAX];
    const struct metric *metrics = count > 0 ? schema_metrics(call->view, schema, copies) : NULL;
    struct metric_values values;
    metric_values_from(&values, count, metrics, stored);
    if (schema->windowed_count > 0)
        window_values(call->view, selection->windows, count, metrics, member, 0, &values);
    reply_map(call->reply, count);
    for (size_t i = 0; i < count; i++) {
        reply_text(call->reply, metric_name(&metrics[i]));
        if (values.recorded >> i & 1)
            reply_decimal(call->reply, values.each[i], selection->board->scale);
        else
            reply_null(call->reply);
    }
}

void row_reply_with_metrics(struct call *call, const struct selection *selection,
                            const struct board_row *row, shm_ref record)
{
    struct member_metrics copy;
    row_reply(call->reply, row, 1);
    selection_reply_metrics(
        call, selection, row->member,
        standings_metrics(call->view, &selection->standings->ranking, record, &copy));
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
            row_reply(reply, &rows->row, 0);
        return;
    }
    for (size_t runs = 0; rows->cursor.count > 0 && !rows->cursor.view->lapped; runs++) {
        ranking_read_run(&rows->cursor);
        reply_tagged_run(reply->out, rows);
        if (!reply_pace_rows(reply, runs, RANKING_RUN))
            return;
    }
}
