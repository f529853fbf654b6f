/* BOARD.TOP, BOARD.RANK, BOARD.AROUND and BOARD.AMONG. */
#include "engine/command/fixed_binder.h"
#include "engine/domains/board/commands/board_handlers.h"
#include "engine/domains/board/commands/selection.h"
#include "engine/domains/board/model/member.h"

#include <stdlib.h>

#define AMONG_ON_STACK 256

#define GROUP_TO_READ                                                                              \
    BOARD_GROUP_OPTION, .help = "Ranks only the members of this group.",                           \
                        .if_omitted = "the whole board"

#define METRICS_TO_READ                                                                            \
    .keyword = "WITHMETRICS", .type = PARAM_FLAG,                                                  \
    .help = "Adds a fourth item to each row: the map of the member's metrics."

/* A row with its metrics may take as long as so many without. */
#define METRICS_ROW_WIDTH 64

static bool pace_row(struct call *call, size_t done, bool with_metrics)
{
    return reply_pace_rows(call->reply, done, with_metrics ? METRICS_ROW_WIDTH : 1);
}

static void reply_row(struct call *call, const struct selection *selection,
                      const struct board_row *row, shm_ref record, bool with_metrics)
{
    if (with_metrics)
        row_reply_with_metrics(call, selection, row, record);
    else
        row_reply(call->reply, row, 0);
}

static void reply_rows(struct call *call, const struct selection *selection, int64_t first,
                       int64_t count, bool with_metrics)
{
    reply_list(call->reply, (size_t)count);
    struct row_cursor rows;
    row_cursor_open(&rows, call->view, selection, (uint32_t)first, (uint32_t)count);
    if (!with_metrics)
        rows_reply(call->reply, &rows);
    while (with_metrics && pace_row(call, rows.place, true) && row_cursor_next(&rows))
        row_reply_with_metrics(call, selection, &rows.row, ranking_given(&rows.cursor));
}

/* The same for frozen top rows: see freeze.h. */
static void reply_frozen_rows(struct call *call, const struct selection *selection, int64_t first,
                              int64_t count, bool with_metrics)
{
    struct view *view = call->view;
    const struct board *board = selection->board;
    const struct ranking *rows = &selection->standings->ranking;
    reply_list(call->reply, (size_t)count);
    struct ranking_cursor cursor;
    ranking_open(&cursor, view, rows, &rows->order, (uint32_t)first, (uint32_t)count, false);
    struct board_row row = {.score.scale = board->scale, .is_nullable = selection->is_nullable};
    int64_t key_above = 0;
    for (int64_t key, place = first;
         pace_row(call, (size_t)place, with_metrics) && ranking_next(&cursor, &key, &row.member);
         place++) {
        if (place == first)
            row.rank = tree_rank(view, &rows->order, &(struct tree_key){.score = key}, 0) + 1;
        else if (key != key_above)
            row.rank = place + 1;
        key_above = key;
        struct member_metrics copy;
        shm_ref record = ranking_given(&cursor);
        row.score.units =
            standings_metrics(view, rows, record, &copy)->slots[board->schema.metric_count];
        reply_row(call, selection, &row, record, with_metrics);
    }
}

enum { TOP_COUNT = 1, TOP_OFFSET, TOP_GROUP, TOP_PERIOD, TOP_METRICS };

static const struct param top_params[] = {
    BOARD_PARAM,
    [TOP_COUNT] = {.name = "n",
                   .type = PARAM_INTEGER,
                   .max = INT64_MAX,
                   .help = "The most rows to reply."},
    [TOP_OFFSET] = {.keyword = "OFFSET",
                    .name = "k",
                    .type = PARAM_INTEGER,
                    .max = INT64_MAX,
                    .help = "How many of the best rows to skip.",
                    .if_omitted = "0"},
    [TOP_GROUP] = {GROUP_TO_READ},
    [TOP_PERIOD] = {BOARD_PERIOD_OPTION},
    [TOP_METRICS] = {METRICS_TO_READ},
};

FIXED_BINDER(top_params);

static hotshelf_status top(struct call *call)
{
    const union arg *args = call->request->args;
    struct selection selection;
    hotshelf_status status = selection_open(call, &selection);
    if (status)
        return status;
    bool is_pinned = selection.board->frozen && !args[TOP_GROUP].text.data &&
                     !args[TOP_PERIOD].text.data &&
                     selection_pick_frozen(call->view, &selection, FROZEN_ROWS);
    if (!is_pinned &&
        (status = selection_narrow(call, &selection, args[TOP_PERIOD].text, args[TOP_GROUP].text)))
        return status;
    int64_t total = selection.order->count;
    int64_t first = MIN(args[TOP_OFFSET].number, total);
    (is_pinned ? reply_frozen_rows : reply_rows)(call, &selection, first,
                                                 MIN(args[TOP_COUNT].number, total - first),
                                                 args[TOP_METRICS].number);
    return HOTSHELF_OK;
}

const struct command board_top = {
    .name = "BOARD.TOP",
    .opcode = 0x0303,
    .flags = BOARD_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS_WITH_BINDER(top_params),
    .run = top,
    .help = "Replies the best n rows, after skipping k.",
    .example = "BOARD.TOP daily 10",
};

/* A member, and the selection that it was found in. */
struct selected_member {
    struct selection selection;
    struct ranking_member member;
    const struct member_metrics *stored;
    struct bytes group;
    struct member_metrics stored_copy;
    struct name_copy group_copy;
};

enum { MEMBER_GROUP = 2, MEMBER_PERIOD }; /* of BOARD.RANK; BOARD.AROUND's come one later */

static hotshelf_status select_member(struct call *call, size_t shift,
                                     struct selected_member *selected)
{
    const union arg *args = call->request->args;
    struct bytes name = args[BOARD_MEMBER].text;
    struct bytes group = args[MEMBER_GROUP + shift].text;
    struct selection *selection = &selected->selection;
    hotshelf_status status = selection_open(call, selection);
    if (status ||
        (status = selection_narrow(call, selection, args[MEMBER_PERIOD + shift].text, group)))
        return status;
    const struct ranking *ranking = &selection->standings->ranking;
    if (!ranking_find(call->view, ranking, name, &selected->member)) {
        REFUSE(call, HOTSHELF_NOT_FOUND, "board %s has no member %s", QUOTE(args[BOARD].text),
               QUOTE(name));
        return HOTSHELF_NOT_FOUND;
    }
    selected->stored =
        standings_metrics(call->view, ranking, selected->member.record, &selected->stored_copy);
    selected->group =
        standings_group_name(call->view, selected->stored->group, &selected->group_copy);
    if (group.data && !text_same(group, selected->group))
        return REFUSE(call, HOTSHELF_NOT_FOUND, "member %s is not in group %s", QUOTE(name),
                      QUOTE(group));
    return HOTSHELF_OK;
}

static uint32_t place_of(struct view *view, const struct selection *selection,
                         const struct ranking_member *member)
{
    return tree_rank(view, selection->order, &member->key, member->record);
}

static void probe_rank(struct probe *probe, struct view *view, const struct root *root)
{
    const struct request *request = probe->request;
    shm_ref ref = probe_key(probe, view, &root->boards, request->args[BOARD].text);
    struct board copy;
    const struct board *board = ref ? view_fetch(view, ref, sizeof copy, &copy) : NULL;
    if (!board || !board->current)
        return;
    probe->wants_rank = true;
    member_probe(probe, view, board, board->current, request->args[BOARD_MEMBER].text);
    if (request_has(request, MEMBER_GROUP + (request->command == &board_around)))
        standings_probe_in_group(probe);
}

static const struct param rank_params[] = {
    BOARD_MEMBER_PARAMS,
    [MEMBER_GROUP] = {GROUP_TO_READ},
    [MEMBER_PERIOD] = {BOARD_PERIOD_OPTION},
};

FIXED_BINDER(rank_params);

static hotshelf_status rank(struct call *call)
{
    struct selected_member selected;
    hotshelf_status status = select_member(call, 0, &selected);
    if (status)
        return status;
    const struct selection *selection = &selected.selection;
    const struct board *board = selection->board;
    static const struct reply_key keys[] = {
        REPLY_KEY("rank"),
        REPLY_KEY("score"),
        REPLY_KEY("total"),
        REPLY_KEY("group"),
    };
    const hotshelf_value values[COUNT_OF(keys)] = {
        reply_integer_value(selection_rank_of(call->view, selection, &selected.member)),
        score_value(board_flip(board, selected.member.key.score), board->scale,
                    selection->is_nullable),
        reply_integer_value(selection->order->count),
        reply_text_value(selected.group),
    };
    reply_record(call->reply, keys, values, COUNT_OF(keys), 1);
    reply_word(call->reply, "metrics");
    selection_reply_metrics(call, selection, selected.member.key.name, selected.stored);
    return HOTSHELF_OK;
}

const struct command board_rank = {
    .name = "BOARD.RANK",
    .opcode = 0x0304,
    .flags = BOARD_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS_WITH_BINDER(rank_params),
    .run = rank,
    .probe = probe_rank,
    .help = "Replies a member's rank, score and metrics.",
    .example = "BOARD.RANK daily ann",
};

enum { AROUND_COUNT = 2, AROUND_METRICS = MEMBER_PERIOD + 2 };

static const struct param around_params[] = {
    BOARD_MEMBER_PARAMS,
    [AROUND_COUNT] = {.name = "n",
                      .type = PARAM_INTEGER,
                      .max = INT64_MAX,
                      .help = "The most rows to reply, the member's own included."},
    [MEMBER_GROUP + 1] = {GROUP_TO_READ},
    [MEMBER_PERIOD + 1] = {BOARD_PERIOD_OPTION},
    [AROUND_METRICS] = {METRICS_TO_READ},
};

static hotshelf_status around(struct call *call)
{
    struct selected_member selected;
    hotshelf_status status = select_member(call, 1, &selected);
    if (status)
        return status;
    int64_t total = selected.selection.order->count;
    int64_t count = MIN(call->request->args[AROUND_COUNT].number, total);
    int64_t first = place_of(call->view, &selected.selection, &selected.member) - (count - 1) / 2;
    reply_rows(call, &selected.selection, MIN(MAX(first, 0), total - count), count,
               call->request->args[AROUND_METRICS].number);
    return HOTSHELF_OK;
}

const struct command board_around = {
    .name = "BOARD.AROUND",
    .opcode = 0x0305,
    .flags = BOARD_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(around_params),
    .run = around,
    .probe = probe_rank,
    .help = "Replies n rows with the member in the middle.",
    .example = "BOARD.AROUND daily ann 5",
};

enum { AMONG_PERIOD = 1, AMONG_METRICS };

static const struct param among_columns[] = {
    {.name = "member", .type = PARAM_NAME, .help = "A member's name."},
};

static const struct param among_params[] = {
    BOARD_PARAM,
    [AMONG_PERIOD] = {BOARD_PERIOD_OPTION},
    [AMONG_METRICS] = {METRICS_TO_READ},
    {.keyword = "MEMBERS",
     .type = PARAM_LIST,
     .required = true,
     COLUMNS(among_columns),
     .help = "Up to 10,000 members. Repeats, and those not on the board, are left out."},
};

struct listed_member {
    int64_t key;
    uint32_t place, item;
    shm_ref record;
};

static int compare_places(const void *left, const void *right)
{
    uint32_t a = ((const struct listed_member *)left)->place;
    uint32_t b = ((const struct listed_member *)right)->place;
    return (a > b) - (a < b);
}

static void reply_listed(struct call *call, const struct selection *selection,
                         struct listed_member *listed)
{
    const struct request *request = call->request;
    size_t count = 0;
    for (uint32_t item = 0; item < request->item_count && reply_pace(call->reply, item); item++) {
        struct ranking_member member;
        if (ranking_find(call->view, &selection->standings->ranking,
                         request_item(request, item, 0).text, &member))
            listed[count++] = (struct listed_member){
                member.key.score, place_of(call->view, selection, &member), item, member.record};
    }
    qsort(listed, count, sizeof *listed, compare_places);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++)
        if (i == 0 || listed[i].place != listed[distinct - 1].place)
            listed[distinct++] = listed[i];
    reply_list(call->reply, distinct);
    bool with_metrics = request->args[AMONG_METRICS].number;
    for (size_t i = 0; i < distinct && pace_row(call, i, with_metrics); i++) {
        const struct listed_member *each = &listed[i];
        struct board_row row = {selection_rank(call->view, selection, each->key, each->place),
                                request_item(request, each->item, 0).text,
                                {board_flip(selection->board, each->key), selection->board->scale},
                                selection->is_nullable};
        reply_row(call, selection, &row, each->record, with_metrics);
    }
}

static hotshelf_status among(struct call *call)
{
    struct selection selection;
    hotshelf_status status = selection_open(call, &selection);
    if (status ||
        (status = selection_narrow(call, &selection, call->request->args[AMONG_PERIOD].text,
                                   (struct bytes){0})))
        return status;
    struct listed_member few[AMONG_ON_STACK];
    size_t count = call->request->item_count;
    struct listed_member *listed = count <= COUNT_OF(few) ? few : malloc(count * sizeof *listed);
    if (!listed)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to sort the list in");
    reply_listed(call, &selection, listed);
    if (listed != few)
        free(listed);
    return HOTSHELF_OK;
}

const struct command board_among = {
    .name = "BOARD.AMONG",
    .opcode = 0x0308,
    .flags = BOARD_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(among_params),
    .run = among,
    .help = "Replies the rows of the given members, in order, with their board-wide ranks.",
    .example = "BOARD.AMONG daily MEMBERS ann bob",
};
