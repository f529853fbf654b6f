/* BOARD.TOP, BOARD.RANK, BOARD.AROUND and BOARD.AMONG. */
#include "engine/domains/board/commands/board_handlers.h"
#include "engine/domains/board/commands/selection.h"
#include "engine/domains/board/model/freeze.h"
#include "engine/domains/board/model/period.h"
#include "engine/domains/board/model/window.h"

#include <stdlib.h>

#define AMONG_ON_STACK 256

static void reply_rows(struct call *call, const struct scope *scope, int64_t first, int64_t count)
{
    reply_list(call->reply, (size_t)count);
    struct rows rows;
    rows_open(&rows, call->view, scope, (uint32_t)first, (uint32_t)count);
    if (scope->is_nullable) { /* a loop of its own, as the test would slow the usual one by 5% */
        while (!call->reply->out->failed && rows_next(&rows))
            row_reply(call->reply, &rows.row);
        return;
    }
    while (!call->reply->out->failed && rows_next(&rows))
        row_reply_scored(call->reply, &rows.row);
}

/* Replies up to `count` of a frozen board's rows, after skipping `offset`. */
static void reply_frozen(struct call *call, const struct board *board, int64_t offset,
                         int64_t count)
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
        struct pinned pinned = frozen_score_of(view, rows, ranking_given(&cursor));
        row.score = (hotshelf_decimal){pinned.score, pinned.scale};
        row.is_nullable = pinned.is_nullable;
        row_reply(call->reply, &row);
    }
}

enum { TOP_COUNT = 1, TOP_OFFSET, TOP_GROUP, TOP_PERIOD };

static const struct param top_params[] = {
    BOARD_PARAM,
    [TOP_COUNT] = {.name = "n", .type = PARAM_INTEGER, .max = INT64_MAX},
    [TOP_OFFSET] = {"OFFSET", "k", PARAM_INTEGER, .max = INT64_MAX},
    [TOP_GROUP] = {BOARD_GROUP_OPTION},
    [TOP_PERIOD] = {BOARD_PERIOD_OPTION},
};

static hotshelf_status top(struct call *call)
{
    const union arg *args = call->request->args;
    struct scope scope;
    hotshelf_status status = scope_open(call, &scope);
    if (status)
        return status;
    if (scope.board->frozen && !args[TOP_GROUP].text.data && !args[TOP_PERIOD].text.data) {
        reply_frozen(call, scope.board, args[TOP_OFFSET].number, args[TOP_COUNT].number);
        return HOTSHELF_OK;
    }
    if ((status = scope_narrow(call, &scope, args[TOP_PERIOD].text, args[TOP_GROUP].text)))
        return status;
    int64_t total = scope.order->count;
    int64_t first = MIN(args[TOP_OFFSET].number, total);
    reply_rows(call, &scope, first, MIN(args[TOP_COUNT].number, total - first));
    return HOTSHELF_OK;
}

const struct command board_top = {
    .name = "BOARD.TOP",
    .opcode = 0x0303,
    .flags = BOARD_READ,
    PARAMS(top_params),
    .run = top,
    .help = "Replies the best n rows, after skipping k.",
};

/* A member within a scope. */
struct standing {
    struct scope scope;
    struct ranking_member member;
    const struct sheet *sheet;
    struct bytes group;
    struct sheet sheet_copy;
    struct name_copy group_copy;
};

enum { MEMBER_GROUP = 2, MEMBER_PERIOD }; /* of BOARD.RANK; BOARD.AROUND's come one later */

static hotshelf_status find_standing(struct call *call, size_t shift, struct standing *standing)
{
    const union arg *args = call->request->args;
    struct bytes name = args[BOARD_MEMBER].text;
    struct bytes group = args[MEMBER_GROUP + shift].text;
    struct scope *scope = &standing->scope;
    hotshelf_status status = scope_open(call, scope);
    if (status || (status = scope_narrow(call, scope, args[MEMBER_PERIOD + shift].text, group)))
        return status;
    const struct ranking *ranking = &scope->standings->ranking;
    if (!ranking_find(call->view, ranking, name, &standing->member)) {
        REFUSE(call, HOTSHELF_NOT_FOUND, "board %s has no member %s", QUOTE(args[BOARD].text),
               QUOTE(name));
        return HOTSHELF_NOT_FOUND;
    }
    standing->sheet =
        standings_sheet(call->view, ranking, standing->member.record, &standing->sheet_copy);
    standing->group =
        standings_group_name(call->view, standing->sheet->group, &standing->group_copy);
    if (group.data && !text_same(group, standing->group))
        return REFUSE(call, HOTSHELF_NOT_FOUND, "member %s is not in group %s", QUOTE(name),
                      QUOTE(group));
    return HOTSHELF_OK;
}

static uint32_t place_of(struct view *view, const struct scope *scope,
                         const struct ranking_member *member)
{
    return tree_rank(view, scope->order, &member->key, member->record);
}

static void plan_in_group(struct probe *probe, struct view *view, const struct tree_key *key)
{
    shm_ref group =
        key ? standings_sheet(view, probe->ranking, probe->index.record, NULL)->group : 0;
    if (group)
        probe_tree(probe, &((const struct group *)view_peek(view, group))->order, *key);
}

static void prefetch_standing(struct probe *probe, struct view *view, const struct root *root)
{
    const struct request *request = probe->request;
    const struct board *board = board_find(view, root, request->args[BOARD].text, NULL);
    if (!board || !board->current)
        return;
    bool in_group = request_has(request, MEMBER_GROUP + (request->command == &board_around));
    ranking_probe(probe, view,
                  &((const struct period *)view_peek(view, board->current))->standings.ranking,
                  request->args[BOARD_MEMBER].text, in_group ? plan_in_group : NULL);
    window_probe(probe, view, board);
}

static const struct param rank_params[] = {
    BOARD_MEMBER_PARAMS,
    [MEMBER_GROUP] = {BOARD_GROUP_OPTION},
    [MEMBER_PERIOD] = {BOARD_PERIOD_OPTION},
};

static void reply_metrics(struct call *call, const struct standing *standing)
{
    const struct board *board = standing->scope.board;
    struct metric copies[METRICS_MAX];
    const struct metric *metrics =
        view_fetch(call->view, board->metrics, board->metric_count * sizeof *metrics, copies);
    struct tally tally;
    tally_of_sheet(&tally, board, metrics, standing->sheet);
    window_tally(call->view, board, metrics, standing->member.key.name, &tally);
    reply_map(call->reply, board->metric_count);
    for (size_t i = 0; i < board->metric_count; i++) {
        reply_text(call->reply, metric_name(&metrics[i]));
        if (tally.recorded >> i & 1)
            reply_decimal(call->reply, tally.values[i], board->scale);
        else
            reply_null(call->reply);
    }
}

static hotshelf_status rank(struct call *call)
{
    struct standing standing;
    hotshelf_status status = find_standing(call, 0, &standing);
    if (status)
        return status;
    const struct scope *scope = &standing.scope;
    const struct board *board = scope->board;
    int64_t key = standing.member.key.score;
    int64_t score = board_flip(board, key);
    uint32_t place =
        board->ties == BOARD_TIES_SHARED ? 0 : place_of(call->view, scope, &standing.member);
    static const struct reply_key keys[] = {
        REPLY_KEY("rank"),
        REPLY_KEY("score"),
        REPLY_KEY("total"),
        REPLY_KEY("group"),
    };
    const hotshelf_value values[COUNT_OF(keys)] = {
        reply_integer_value(scope_rank(call->view, scope, key, place)),
        {score_is_null(score, scope->is_nullable) ? HOTSHELF_NULL : HOTSHELF_DECIMAL,
         {.decimal = {score, board->scale}}},
        reply_integer_value(scope->order->count),
        reply_text_value(standing.group),
    };
    reply_record(call->reply, keys, values, COUNT_OF(keys), 1);
    reply_word(call->reply, "metrics");
    reply_metrics(call, &standing);
    return HOTSHELF_OK;
}

const struct command board_rank = {
    .name = "BOARD.RANK",
    .opcode = 0x0304,
    .flags = BOARD_READ,
    PARAMS(rank_params),
    .run = rank,
    .prefetch = prefetch_standing,
    .help = "Replies a member's rank, score and metrics.",
};

enum { AROUND_COUNT = 2 };

static const struct param around_params[] = {
    BOARD_MEMBER_PARAMS,
    [AROUND_COUNT] = {.name = "n", .type = PARAM_INTEGER, .max = INT64_MAX},
    [MEMBER_GROUP + 1] = {BOARD_GROUP_OPTION},
    [MEMBER_PERIOD + 1] = {BOARD_PERIOD_OPTION},
};

static hotshelf_status around(struct call *call)
{
    struct standing standing;
    hotshelf_status status = find_standing(call, 1, &standing);
    if (status)
        return status;
    int64_t total = standing.scope.order->count;
    int64_t count = MIN(call->request->args[AROUND_COUNT].number, total);
    int64_t first = place_of(call->view, &standing.scope, &standing.member) - (count - 1) / 2;
    reply_rows(call, &standing.scope, MIN(MAX(first, 0), total - count), count);
    return HOTSHELF_OK;
}

const struct command board_around = {
    .name = "BOARD.AROUND",
    .opcode = 0x0305,
    .flags = BOARD_READ,
    PARAMS(around_params),
    .run = around,
    .prefetch = prefetch_standing,
    .help = "Replies n rows with the member in the middle.",
};

enum { AMONG_PERIOD = 1 };

static const struct param among_columns[] = {{.name = "member", .type = PARAM_NAME}};

static const struct param among_params[] = {
    BOARD_PARAM,
    [AMONG_PERIOD] = {BOARD_PERIOD_OPTION},
    {"MEMBERS", .type = PARAM_LIST, .required = true, COLUMNS(among_columns)},
};

struct friend
{
    int64_t key;
    uint32_t place, item;
};

static int compare_places(const void *left, const void *right)
{
    uint32_t a = ((const struct friend *)left)->place;
    uint32_t b = ((const struct friend *)right)->place;
    return (a > b) - (a < b);
}

static void reply_friends(struct call *call, const struct scope *scope, struct friend *friends)
{
    const struct request *request = call->request;
    size_t count = 0;
    for (uint32_t item = 0; item < request->item_count; item++) {
        struct ranking_member member;
        if (ranking_find(call->view, &scope->standings->ranking,
                         request_item(request, item, 0).text, &member))
            friends[count++] =
                (struct friend){member.key.score, place_of(call->view, scope, &member), item};
    }
    qsort(friends, count, sizeof *friends, compare_places);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++)
        if (i == 0 || friends[i].place != friends[distinct - 1].place)
            friends[distinct++] = friends[i];
    reply_list(call->reply, distinct);
    for (const struct friend *each = friends; each < friends + distinct; each++)
        row_reply(call->reply,
                  &(struct row){scope_rank(call->view, scope, each->key, each->place),
                                request_item(request, each->item, 0).text,
                                {board_flip(scope->board, each->key), scope->board->scale},
                                scope->is_nullable});
}

static hotshelf_status among(struct call *call)
{
    struct scope scope;
    hotshelf_status status = scope_open(call, &scope);
    if (status || (status = scope_narrow(call, &scope, call->request->args[AMONG_PERIOD].text,
                                         (struct bytes){0})))
        return status;
    struct friend few[AMONG_ON_STACK];
    size_t count = call->request->item_count;
    struct friend *friends = count <= COUNT_OF(few) ? few : malloc(count * sizeof *friends);
    if (!friends)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to sort the list in");
    reply_friends(call, &scope, friends);
    if (friends != few)
        free(friends);
    return HOTSHELF_OK;
}

const struct command board_among = {
    .name = "BOARD.AMONG",
    .opcode = 0x0308,
    .flags = BOARD_READ,
    PARAMS(among_params),
    .run = among,
    .help = "Replies the rows of the given members, in order, with their board-wide ranks.",
};
