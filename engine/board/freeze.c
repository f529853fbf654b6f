#include "engine/board/freeze.h"

#include "engine/board/commands.h"
#include "engine/board/scope.h"
#include "engine/writer.h"
#include "shm/tape.h"

#include <inttypes.h>

/* A record of the tape. The member's name follows. */
struct pinned {
    int64_t score;
    uint32_t rank, scale;
};

struct frozen_row_added frozen_row(struct bytes record)
{
    struct pinned pinned;
    memcpy(&pinned, record.data, sizeof pinned);
    return (struct frozen_row_added){
        .member = {record.data + sizeof pinned, record.size - sizeof pinned},
        .rank = pinned.rank,
        .score = pinned.score,
        .scale = pinned.scale};
}

void frozen_reply(struct call *call, const struct board *board, int64_t offset, int64_t count)
{
    struct tape copy;
    const struct tape *tape = view_fetch(call->view, board->frozen, sizeof copy, &copy);
    offset = MIN(offset, (int64_t)tape->newest);
    count = MIN(count, (int64_t)tape->newest - offset);
    reply_list(call->reply, (size_t)count);
    struct tape_cursor cursor;
    tape_open(&cursor, call->view, tape, (uint64_t)offset);
    for (struct bytes record; count-- > 0 && (record = tape_next(&cursor)).data;) {
        struct frozen_row_added row = frozen_row(record);
        row_reply(call->reply,
                  &(struct row){row.rank, row.member, {row.score, (uint8_t)row.scale}});
    }
}

void frozen_scrap(struct heap *heap, const struct board *board)
{
    if (board->frozen) {
        tape_scrap(heap, heap_peek(heap, board->frozen));
        heap_free(heap, board->frozen);
    }
}

void frozen_check(struct audit *audit, const struct board *board)
{
    const struct tape *tape =
        board->frozen ? audit_claim(audit, board->frozen, sizeof *tape) : NULL;
    if (tape)
        tape_check(audit, tape);
}

static bool apply_set(struct state *state, const void *data)
{
    const struct frozen_set *fact = data;
    const struct board *found = board_named(state, fact->board);
    if (!found)
        return false;
    struct board *board = board_edit(&state->heap, found);
    frozen_scrap(&state->heap, board);
    board->frozen = 0;
    if (fact->frozen)
        heap_alloc(&state->heap, sizeof(struct tape), &board->frozen);
    return true;
}

static const struct fact_field set_fields[] = {
    FACT_NAME(struct frozen_set, board),
    FACT_NUMBER(struct frozen_set, frozen, 0, 1),
};

const struct fact_type frozen_set = {0x3d, FIELDS(set_fields), apply_set};

static bool apply_row_added(struct state *state, const void *data)
{
    const struct frozen_row_added *fact = data;
    const struct board *board = board_named(state, fact->board);
    if (!board || !board->frozen)
        return false;
    struct pinned pinned = {fact->score, (uint32_t)fact->rank, (uint32_t)fact->scale};
    char record[sizeof pinned + SHM_NAME_MAX];
    bytes_copy(mempcpy(record, &pinned, sizeof pinned), fact->member);
    tape_append(&state->heap, heap_edit(&state->heap, board->frozen),
                (struct bytes){record, sizeof pinned + fact->member.size}, UINT64_MAX);
    return true;
}

static const struct fact_field row_added_fields[] = {
    FACT_NAME(struct frozen_row_added, board),
    FACT_NAME(struct frozen_row_added, member),
    FACT_NUMBER(struct frozen_row_added, rank, 1, UINT32_MAX),
    FACT_NUMBER(struct frozen_row_added, score, INT64_MIN, INT64_MAX),
    FACT_NUMBER(struct frozen_row_added, scale, 0, SCALE_MAX),
};

const struct fact_type frozen_row_added = {0x3e, FIELDS(row_added_fields), apply_row_added};

enum { FREEZE_COUNT = 1, FREEZE_PERIOD };

static const struct param freeze_params[] = {
    BOARD_PARAM,
    [FREEZE_COUNT] = {.name = "n", .type = PARAM_INTEGER, .max = INT64_MAX},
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
                                                        row->score.units, row->score.scale});
    return status ? status : reply_ok(call->reply);
}

const struct command board_freeze = {
    "BOARD.FREEZE",
    0x0309,
    COMMAND_WRITE | COMMAND_STEPS,
    PARAMS(freeze_params),
    freeze,
    .help = "Pins the top n rows of a period, for BOARD.TOP to answer from."};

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

const struct command board_thaw = {"BOARD.THAW",        0x030a, COMMAND_WRITE,
                                   PARAMS(thaw_params), thaw,   .help = "Undoes BOARD.FREEZE."};
