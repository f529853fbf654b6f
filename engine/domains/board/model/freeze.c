#include "engine/domains/board/model/freeze.h"

#include "engine/core/writer.h"
#include "engine/domains/board/commands/board_handlers.h"
#include "engine/domains/board/commands/selection.h"

#include <inttypes.h>

/* The owner's part of a record. */
struct pinned {
    int64_t score;
    uint8_t scale;
    bool is_nullable;
};

static struct pinned pinned_of(struct view *view, const struct ranking *rows, shm_ref record)
{
    struct pinned copy;
    return *(const struct pinned *)view_fetch_at(view, record, ranking_own_offset(rows),
                                                 sizeof copy, &copy);
}

struct frozen_row_added frozen_row(struct view *view, const struct board *board, shm_ref record)
{
    const struct ranking *rows = view_peek(view, board->frozen);
    struct tree_key key = ranking_peek_key(view, rows, record);
    struct pinned pinned = pinned_of(view, rows, record);
    return (struct frozen_row_added){board_name(board), key.name,
                                     key.score,         pinned.score,
                                     pinned.scale,      pinned.is_nullable ? 1 : UNSET};
}

void frozen_reply(struct call *call, const struct board *board, int64_t offset, int64_t count)
{
    struct view *view = call->view;
    struct ranking copy;
    const struct ranking *rows = view_fetch(view, board->frozen, sizeof copy, &copy);
    offset = MIN(offset, (int64_t)rows->order.count);
    count = MIN(count, rows->order.count - offset);
    reply_list(call->reply, (size_t)count);
    struct ranking_cursor cursor;
    ranking_open(&cursor, view, rows, &rows->order, (uint32_t)offset, (uint32_t)count, false);
    struct row row = {0};
    int64_t key_above = 0;
    for (int64_t key, place = offset; ranking_next(&cursor, &key, &row.member); place++) {
        if (place == offset)
            row.rank = tree_rank(view, &rows->order, &(struct tree_key){.score = key}, 0) + 1;
        else if (key != key_above)
            row.rank = place + 1;
        key_above = key;
        struct pinned pinned = pinned_of(view, rows, ranking_given(&cursor));
        row.score = (hotshelf_decimal){pinned.score, pinned.scale};
        row.is_nullable = pinned.is_nullable;
        row_reply(call->reply, &row);
    }
}

bool frozen_has(struct view *view, const struct board *board, struct bytes member)
{
    return board->frozen &&
           ranking_find(view, view_peek(view, board->frozen), member, &(struct ranking_member){0});
}

void frozen_free_lazily(struct heap *heap, const struct board *board)
{
    if (board->frozen) {
        ranking_free_lazily(heap, heap_peek(heap, board->frozen));
        heap_free(heap, board->frozen);
    }
}

void frozen_check(struct audit *audit, const struct board *board)
{
    const struct ranking *rows =
        board->frozen ? audit_claim(audit, board->frozen, sizeof *rows) : NULL;
    if (rows)
        ranking_check(audit, rows);
}

static bool remove_row(struct heap *heap, const struct board *board, struct bytes name)
{
    struct ranking_member member;
    if (!board->frozen ||
        !ranking_find(&heap->latest, heap_peek(heap, board->frozen), name, &member))
        return false;
    ranking_remove(heap, heap_edit(heap, board->frozen), &member);
    return true;
}

static bool apply_set(struct state *state, const void *data)
{
    const struct frozen_set *fact = data;
    struct heap *heap = &state->heap;
    const struct board *found = board_named(state, fact->board);
    if (!found)
        return false;
    if (fact->member.data)
        return fact->frozen && remove_row(heap, found, fact->member);
    struct board *board = board_edit(heap, found);
    frozen_free_lazily(heap, board);
    board->frozen = 0;
    if (fact->frozen)
        ranking_init(heap_alloc(heap, sizeof(struct ranking), &board->frozen), TREE_TIES_BY_NUMBER,
                     sizeof(struct pinned));
    return true;
}

static const struct fact_field set_fields[] = {
    FACT_NAME(struct frozen_set, board),
    FACT_NUMBER(struct frozen_set, frozen, 0, 1),
    FACT_OPTIONAL_NAME(struct frozen_set, member),
};

const struct fact_type frozen_set = {0x3d, FIELDS(set_fields), apply_set};

static bool apply_row_added(struct state *state, const void *data)
{
    const struct frozen_row_added *fact = data;
    struct heap *heap = &state->heap;
    const struct board *board = board_named(state, fact->board);
    if (!board || !board->frozen || frozen_has(&heap->latest, board, fact->member))
        return false;
    struct ranking *rows = heap_edit(heap, board->frozen);
    struct ranking_member member = {0};
    ranking_put(heap, rows, &member,
                &(struct tree_key){fact->rank, rows->order.highest_number + 1, fact->member});
    char *record = heap_edit(heap, member.record);
    *(struct pinned *)(record + ranking_own_offset(rows)) =
        (struct pinned){fact->score, (uint8_t)fact->scale, fact->is_nullable != UNSET};
    return true;
}

static const struct fact_field row_added_fields[] = {
    FACT_NAME(struct frozen_row_added, board),
    FACT_NAME(struct frozen_row_added, member),
    FACT_NUMBER(struct frozen_row_added, rank, 1, UINT32_MAX),
    FACT_NUMBER(struct frozen_row_added, score, INT64_MIN, INT64_MAX),
    FACT_NUMBER(struct frozen_row_added, scale, 0, SCALE_MAX),
    FACT_OPTIONAL(struct frozen_row_added, is_nullable, 1, 1),
};

const struct fact_type frozen_row_added = {0x3e, FIELDS(row_added_fields), apply_row_added};

enum { FREEZE_COUNT = 1, FREEZE_PERIOD };

static const struct param freeze_params[] = {
    BOARD_PARAM,
    [FREEZE_COUNT] = {.name = "n", .type = PARAM_INTEGER, .min = 1, .max = INT64_MAX},
    [FREEZE_PERIOD] = {BOARD_PERIOD_OPTION},
};

static hotshelf_status freeze(struct call *call)
{
    const union arg *args = call->request->args;
    struct scope scope;
    hotshelf_status status = scope_open(call, &scope);
    if (status ||
        (status = scope_narrow(call, &scope, args[FREEZE_PERIOD].text, (struct bytes){0})))
        return status;
    if (scope.order->count == 0)
        return REFUSE(
            call, HOTSHELF_CONFLICT, "board %s has no members%s, so freezing would blank its top",
            QUOTE(args[BOARD].text), scope.board->unit == PERIOD_NONE ? "" : " in that period");
    int64_t count = MIN(args[FREEZE_COUNT].number, scope.order->count);
    if (count > FROZEN_ROWS_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE,
                      "that would pin %" PRId64 " rows, and the limit is %d", count,
                      FROZEN_ROWS_MAX);
    status =
        writer_emit(call, HEAP_GROW, &frozen_set, &(struct frozen_set){args[BOARD].text, true});
    struct rows rows;
    rows_open(&rows, call->view, &scope, 0, (uint32_t)count);
    for (const struct row *row = &rows.row; !status && rows_next(&rows);)
        status = writer_emit(call, HEAP_GROW, &frozen_row_added,
                             &(struct frozen_row_added){args[BOARD].text, row->member, row->rank,
                                                        row->score.units, row->score.scale,
                                                        row->is_nullable ? 1 : UNSET});
    return status ? status : reply_ok(call->reply);
}

const struct command board_freeze = {
    .name = "BOARD.FREEZE",
    .opcode = 0x0309,
    .flags = COMMAND_WRITE | COMMAND_STEPS,
    PARAMS(freeze_params),
    .run = freeze,
    .help = "Pins the top n rows of a period, for BOARD.TOP to answer from.",
};

static const struct param thaw_params[] = {BOARD_PARAM};

static hotshelf_status thaw(struct call *call)
{
    const struct board *board;
    hotshelf_status status = board_require(call, NULL, &board);
    if (!status && board->frozen)
        status =
            writer_emit(call, HEAP_DELETE, &frozen_set, &(struct frozen_set){board_name(board)});
    return status ? status : reply_ok(call->reply);
}

const struct command board_thaw = {
    .name = "BOARD.THAW",
    .opcode = 0x030a,
    .flags = COMMAND_WRITE,
    PARAMS(thaw_params),
    .run = thaw,
    .help = "Undoes BOARD.FREEZE.",
};
