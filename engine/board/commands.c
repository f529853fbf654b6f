#include "engine/board/board.h"
#include "engine/writer.h"

enum { BOARD, MEMBER }; /* the first parameters of most commands */

static const struct board *require_board(struct call *call, struct board *copy)
{
    struct bytes name = call->request->args[BOARD].text;
    const struct board *board = board_find(call->view, call->root, name, copy);
    if (!board)
        REFUSE(call, HOTSHELF_NOT_FOUND, "there is no board %s", QUOTE(name));
    return board;
}

static const struct board *require_member(struct call *call, struct board *copy,
                                          struct ranking_member *member)
{
    const union arg *args = call->request->args;
    const struct board *board = require_board(call, copy);
    if (!board || ranking_find(call->view, &board->ranking, args[MEMBER].text, member))
        return board;
    REFUSE(call, HOTSHELF_NOT_FOUND, "board %s has no member %s", QUOTE(args[BOARD].text),
           QUOTE(args[MEMBER].text));
    return NULL;
}

static void probe_member(struct probe *probe, struct view *view, const struct root *root,
                         int64_t (*aim)(const struct probe *probe, const int64_t *key))
{
    const union arg *args = probe->request->args;
    const struct board *board = board_find(view, root, args[BOARD].text, NULL);
    if (board)
        ranking_probe(probe, view, &board->ranking, args[MEMBER].text, aim);
}

static void prefetch_member(struct probe *probe, struct view *view, const struct root *root)
{
    probe_member(probe, view, root, NULL);
}

enum { DEFINE_ORDER = 1, DEFINE_TIES, DEFINE_SCALE };

static const struct param define_params[] = {
    [BOARD] = {.name = "board", .type = PARAM_NAME},
    [DEFINE_ORDER] = {"ORDER", .type = PARAM_CHOICE,
                      .choices = (const char *const[]){"desc", "asc", NULL}},
    [DEFINE_TIES] = {"TIES", .type = PARAM_CHOICE,
                     .choices = (const char *const[]){"first", "member", "shared", NULL}},
    [DEFINE_SCALE] = {"SCALE", "digits", PARAM_INTEGER, .fallback = 4, .max = SCALE_MAX},
};

static hotshelf_status define_board(struct call *call)
{
    const union arg *args = call->request->args;
    struct board_defined fact = {args[BOARD].text, args[DEFINE_ORDER].number,
                                 args[DEFINE_TIES].number, args[DEFINE_SCALE].number};
    const struct board *board = board_find(call->view, call->root, fact.board, NULL);
    if (board) {
        const char *changed = board->order != fact.order   ? "ORDER"
                              : board->ties != fact.ties   ? "TIES"
                              : board->scale != fact.scale ? "SCALE"
                                                           : NULL;
        if (!changed)
            return reply_ok(call->reply);
        if (board->ranking.order.count > 0)
            return REFUSE(call, HOTSHELF_CONFLICT, "board %s has members, so its %s cannot change",
                          QUOTE(fact.board), changed);
    }
    hotshelf_status status = writer_emit(call, HEAP_GROW, &board_defined, &fact);
    return status ? status : reply_ok(call->reply);
}

enum { METRIC_NAME, METRIC_VALUE };

static const struct param metric_columns[] = {
    [METRIC_NAME] = {.name = "name", .type = PARAM_IDENTIFIER},
    [METRIC_VALUE] = {.name = "value", .type = PARAM_DECIMAL},
};

static const struct param record_params[] = {
    [BOARD] = {.name = "board", .type = PARAM_NAME},
    [MEMBER] = {.name = "member", .type = PARAM_NAME},
    {"METRICS", .type = PARAM_LIST, .min = 1, COLUMNS(metric_columns)},
};

static hotshelf_status fold_metrics(struct call *call, const struct board *board, int64_t *score)
{
    const struct request *request = call->request;
    for (size_t i = 0; i < request->item_count; i++) {
        struct bytes name = request_item(request, i, METRIC_NAME).text;
        if (!bytes_equal(name, BYTES(BOARD_METRIC)))
            return REFUSE(call, HOTSHELF_INVALID, "board %s has no metric %s",
                          QUOTE(request->args[BOARD].text), QUOTE(name));
        int64_t units;
        hotshelf_status status =
            decimal_units(request_item(request, i, METRIC_VALUE).decimal, board->scale, &units);
        if (status == HOTSHELF_INVALID)
            return REFUSE(call, status,
                          "the value of %s has more decimals than the board's SCALE %d",
                          QUOTE(name), board->scale);
        if (status || __builtin_add_overflow(*score, units, score))
            return REFUSE(call, HOTSHELF_OVERFLOW,
                          "%s of member %s would not fit in 64 bits at SCALE %d", QUOTE(name),
                          QUOTE(request->args[MEMBER].text), board->scale);
    }
    return HOTSHELF_OK;
}

static hotshelf_status record(struct call *call)
{
    const union arg *args = call->request->args;
    const struct board *board = require_board(call, NULL);
    if (!board)
        return HOTSHELF_NOT_FOUND;
    struct ranking_member member;
    bool known = ranking_find(call->view, &board->ranking, args[MEMBER].text, &member);
    int64_t before = known ? board_flip(board, member.key.score) : 0;
    struct board_scored fact = {args[BOARD].text, args[MEMBER].text, before, board_next_tie(board)};
    hotshelf_status status = fold_metrics(call, board, &fact.score);
    /* A write that leaves the score as it was keeps the member's place among ties. */
    if (!status && (!known || fact.score != before))
        status = writer_emit(call, HEAP_GROW, &board_scored, &fact);
    reply_decimal(call->reply, fact.score, board->scale);
    return status;
}

static int64_t aim_record(const struct probe *probe, const int64_t *key)
{
    const struct board *board = OWNER_OF(probe->ranking, const struct board, ranking);
    int64_t score = 0;
    decimal_units(request_item(probe->request, 0, METRIC_VALUE).decimal, board->scale, &score);
    __builtin_add_overflow(score, key ? board_flip(board, *key) : 0, &score);
    return board_flip(board, score);
}

static void prefetch_record(struct probe *probe, struct view *view, const struct root *root)
{
    probe_member(probe, view, root, aim_record);
}

/* The rank that those with this key share. */
static uint32_t shared_rank(struct view *view, const struct board *board, int64_t key)
{
    return 1 + tree_rank(view, &board->ranking.order, &(struct tree_key){.score = key}, 0);
}

static void reply_rows(struct call *call, const struct board *board, uint32_t first, uint32_t count)
{
    struct ranking_cursor cursor;
    ranking_open(&cursor, call->view, &board->ranking, first, count, false);
    reply_list(call->reply, count);
    uint32_t rank = 0;
    int64_t key;
    int64_t key_before = 0;
    struct bytes name;
    for (uint32_t place = first + 1; ranking_next(&cursor, &key, &name); place++) {
        if (board->ties == BOARD_TIES_SHARED && rank == 0)
            rank = shared_rank(call->view, board, key);
        else if (board->ties != BOARD_TIES_SHARED || key != key_before)
            rank = place;
        key_before = key;
        reply_list(call->reply, 3);
        reply_integer(call->reply, rank);
        reply_text(call->reply, name);
        reply_decimal(call->reply, board_flip(board, key), board->scale);
    }
}

enum { TOP_COUNT = 1, TOP_OFFSET };

static const struct param top_params[] = {
    [BOARD] = {.name = "board", .type = PARAM_NAME},
    [TOP_COUNT] = {.name = "n", .type = PARAM_INTEGER, .max = INT64_MAX},
    [TOP_OFFSET] = {"OFFSET", "k", PARAM_INTEGER, .max = INT64_MAX},
};

static hotshelf_status top(struct call *call)
{
    const union arg *args = call->request->args;
    struct board copy;
    const struct board *board = require_board(call, &copy);
    if (!board)
        return HOTSHELF_NOT_FOUND;
    int64_t total = board->ranking.order.count;
    int64_t first = MIN(args[TOP_OFFSET].number, total);
    reply_rows(call, board, (uint32_t)first, (uint32_t)MIN(args[TOP_COUNT].number, total - first));
    return HOTSHELF_OK;
}

enum { AROUND_COUNT = 2 };

static const struct param around_params[] = {
    [BOARD] = {.name = "board", .type = PARAM_NAME},
    [MEMBER] = {.name = "member", .type = PARAM_NAME},
    [AROUND_COUNT] = {.name = "n", .type = PARAM_INTEGER, .max = INT64_MAX},
};

static hotshelf_status around(struct call *call)
{
    struct board copy;
    struct ranking_member member;
    const struct board *board = require_member(call, &copy, &member);
    if (!board)
        return HOTSHELF_NOT_FOUND;
    int64_t total = board->ranking.order.count;
    int64_t count = MIN(call->request->args[AROUND_COUNT].number, total);
    int64_t first = ranking_rank(call->view, &board->ranking, &member) - (count - 1) / 2;
    reply_rows(call, board, (uint32_t)MIN(MAX(first, 0), total - count), (uint32_t)count);
    return HOTSHELF_OK;
}

static const struct param rank_params[] = {
    [BOARD] = {.name = "board", .type = PARAM_NAME},
    [MEMBER] = {.name = "member", .type = PARAM_NAME},
};

static hotshelf_status rank(struct call *call)
{
    struct board copy;
    struct ranking_member member;
    const struct board *board = require_member(call, &copy, &member);
    if (!board)
        return HOTSHELF_NOT_FOUND;
    int64_t score = board_flip(board, member.key.score);
    struct reply *reply = call->reply;
    reply_map(reply, 5);
    reply_field_integer(reply, "rank",
                        board->ties == BOARD_TIES_SHARED
                            ? shared_rank(call->view, board, member.key.score)
                            : 1 + ranking_rank(call->view, &board->ranking, &member));
    reply_field_decimal(reply, "score", score, board->scale);
    reply_field_integer(reply, "total", board->ranking.order.count);
    reply_field_word(reply, "group", NULL);
    reply_word(reply, "metrics");
    reply_map(reply, 1);
    reply_field_decimal(reply, BOARD_METRIC, score, board->scale);
    return HOTSHELF_OK;
}

const struct command board_define = {
    "BOARD.DEFINE", 0x0301,
    COMMAND_WRITE,  PARAMS(define_params),
    define_board,   .help = "Creates a leaderboard, or states its definition again."};

const struct command board_record = {
    "BOARD.RECORD",
    0x0302,
    COMMAND_WRITE,
    PARAMS(record_params),
    record,
    prefetch_record,
    "Adds values to a member's metrics, and replies the new score."};

const struct command board_top = {
    "BOARD.TOP",        0x0303, COMMAND_READ,
    PARAMS(top_params), top,    .help = "Replies the best n rows, after skipping k."};

const struct command board_rank = {"BOARD.RANK",
                                   0x0304,
                                   COMMAND_READ,
                                   PARAMS(rank_params),
                                   rank,
                                   prefetch_member,
                                   "Replies a member's rank, score and metrics."};

const struct command board_around = {"BOARD.AROUND",
                                     0x0305,
                                     COMMAND_READ,
                                     PARAMS(around_params),
                                     around,
                                     prefetch_member,
                                     "Replies n rows with the member in the middle."};

static const struct command *const commands[] = {
    &board_define, &board_record, &board_top, &board_rank, &board_around,
};

static const struct fact_type *const facts[] = {&board_defined, &board_scored};

const struct domain board_domain = {COMMANDS("board", commands), FACTS(facts), board_init,
                                    board_check};
