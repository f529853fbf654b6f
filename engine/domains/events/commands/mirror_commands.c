/* The MIRROR commands. A mirror also reads and acknowledges the topic `change`: see changes.h. */
#include "engine/core/writer.h"
#include "engine/domains/events/commands/events_handlers.h"
#include "engine/domains/events/model/changes.h"
#include "engine/values/uint48.h"

#define MIRRORS_MAX 100
#define SCAN_ROWS_MAX 10000

static const struct param begin_params[] = {
    {.name = "name", .type = PARAM_NAME, .help = "Its name as a consumer of the topic change."},
};

static hotshelf_status begin(struct call *call)
{
    struct mirror_begun fact = {call->request->args[0].text, events_tenant(call->request)};
    const struct topics *topics = view_peek(call->view, call->root->topics);
    int64_t position =
        consumers_match(call->view, topics, TOPIC_CHANGE, fact.tenant, fact.name).position;
    if (call->root->shard && position != UNSET) { /* a move may just have brought it */
        reply_integer(call->reply, position + 1);
        return HOTSHELF_OK;
    }
    shm_ref list = consumers_of(call->view, topics, TOPIC_CHANGE, fact.tenant);
    if (list && packed_list_entries(&call->writer->state.heap, list) >= MIRRORS_MAX &&
        !consumers_find(call->view, list, fact.name).size)
        return REFUSE(call, HOTSHELF_TOO_LARGE,
                      "there are %d mirrors, which is the limit; see EVENTS.FORGET", MIRRORS_MAX);
    reply_integer(call->reply, (int64_t)topics_last_id(topics, TOPIC_CHANGE) + 1);
    return writer_emit(call, HEAP_CONSUMER, &mirror_begun, &fact);
}

const struct command mirror_begin = {
    .name = "MIRROR.BEGIN",
    .opcode = 0x0606,
    .flags = COMMAND_WRITE | COMMAND_ADMIN,
    .route = ROUTE_LOCAL,
    PARAMS(begin_params),
    .run = WRITER_ONLY(begin),
    .help =
        "Registers a mirror, for which every later change is kept. Replies the id to read after.",
    .example = "MIRROR.BEGIN warehouse",
};

/* Begins a map of so many fields, and on a shard gives it the further one `slots`. */
static void reply_map_with_slots(struct call *call, size_t fields)
{
    reply_map(call->reply, fields + (call->root->shard != 0));
    if (!call->root->shard)
        return;
    struct shard shard_copy;
    struct slot_set copy;
    const struct shard *shard =
        view_fetch(call->view, call->root->shard, sizeof shard_copy, &shard_copy);
    reply_field_text(
        call->reply, "slots",
        (struct bytes){view_fetch(call->view, shard->tables, sizeof copy, &copy), sizeof copy});
}

static hotshelf_status info(struct call *call)
{
    struct view *view = call->view;
    struct topics copy;
    const struct topics *topics = events_fetch_topics(call, &copy);
    uint64_t last_event = 0;
    for (int64_t topic = 0; topic < TOPIC_CHANGE; topic++)
        last_event = MAX(last_event, topics_last_id(topics, topic));
    reply_map_with_slots(call, 7);
    reply_field_integer(call->reply, "position",
                        (int64_t)topics_newest_id(view, topics, TOPIC_CHANGE));
    reply_field_integer(call->reply, "time", call->now_ms);
    reply_field_integer(call->reply, "cursors", index_cursor_of(view, BYTES("mirror")));
    reply_field_integer(call->reply, "board_dropped",
                        (int64_t)ids_of_number(view, &topics->skips[TOPIC_CHANGE],
                                               (uint64_t)topics->mirror_marks.board_dropped));
    reply_field_integer(call->reply, "grant", call->root->last_grant);
    reply_field_integer(call->reply, "ticket", call->root->last_run);
    reply_field_integer(call->reply, "event", (int64_t)last_event);
    return HOTSHELF_OK;
}

const struct command mirror_info = {
    .name = "MIRROR.INFO",
    .opcode = 0x0607,
    .flags = COMMAND_READ | COMMAND_TIMED | COMMAND_ADMIN,
    .route = ROUTE_LOCAL,
    .run = info,
    .help = "Replies the id of the latest change, and the highest ids that have been given.",
    .example = "MIRROR.INFO",
};

enum { TABLE, CURSOR, COUNT, BOARD, PERIOD, OF };

static const struct param name_column[] = {
    {.name = "name", .type = PARAM_NAME, .help = "A user, or else a kind, coupon or board."}};

static const struct param scan_params[] = {
    [TABLE] = {.name = "table",
               .type = PARAM_NAME,
               .help = "One of kinds, kind_nodes, todos, coupons, stock, grants, refunds, limits, "
                       "forgotten_grants, blocks, boards, bans, periods and board_rows."},
    [CURSOR] = {.name = "cursor",
                .type = PARAM_INTEGER,
                .max = UINT32_MAX,
                .help = "0 to start, then the cursor of the last reply, until that is 0 again."},
    [COUNT] = {.keyword = "COUNT",
               .name = "n",
               .type = PARAM_INTEGER,
               .fallback = 1000,
               .min = 1,
               .max = SCAN_ROWS_MAX,
               .help = "About how many rows, or names without any, to look at.",
               .if_omitted = "1000"},
    [BOARD] = {.keyword = "BOARD",
               .name = "board",
               .type = PARAM_NAME,
               .help = "For board_rows, which needs it, or periods: the board.",
               .if_omitted = "all boards"},
    [PERIOD] = {.name = "label",
                .type = PARAM_TEXT,
                .max = SHM_NAME_MAX,
                .follows = true,
                .help = "Its period, which is empty for a board without periods."},
    [OF] = {.keyword = "OF",
            .type = PARAM_LIST,
            COLUMNS(name_column),
            .help = "Replies only the rows of these names, in one page.",
            .if_omitted = "all names"},
};

struct walk {
    struct row_scan scan;
    size_t names;
};

static void visit(shm_ref record, void *context)
{
    struct walk *walk = context;
    struct row_scan *scan = &walk->scan;
    struct name_copy copy;
    if (reply_pace(scan->sink.reply, walk->names++))
        scan->put(scan, record,
                  text_fetch_name(scan->sink.view, record, scan->index.name_offset, &copy));
}

/* Returns the next cursor. */
static uint32_t put_rows(struct call *call, struct walk *walk)
{
    const struct request *request = call->request;
    struct row_scan *scan = &walk->scan;
    for (size_t i = 0; i < request->item_count && scan->index.count > 0; i++) {
        shm_ref record = index_find(call->view, &scan->index, request_item(request, i, 0).text);
        if (record)
            visit(record, walk);
    }
    if (request->item_count > 0 || scan->index.count == 0)
        return 0;
    uint32_t cursor = scan->cursor;
    do
        cursor = index_scan(call->view, &scan->index, cursor, visit, walk);
    while (cursor && MAX(walk->names, scan->sink.count) < (size_t)request->args[COUNT].number &&
           !call->view->lapped);
    return cursor;
}

static hotshelf_status scan(struct call *call)
{
    const struct request *request = call->request;
    enum mirror_table table = 0;
    while (table < MIRROR_TABLES && !is_word(request->args[TABLE].text, mirror_table_words[table]))
        table++;
    if (table == MIRROR_TABLES)
        return REFUSE(call, HOTSHELF_INVALID, "there is no table %s; see hotshelf help MIRROR.SCAN",
                      QUOTE(request->args[TABLE].text));
    struct walk walk = {
        {.sink = {call->view, call->root, .reply = call->reply, .removed_ms = UNSET},
         .root = call->root,
         .request = request,
         .cursor = (uint32_t)request->args[CURSOR].number,
         .table = table,
         .board = request->args[BOARD].text,
         .period = request->args[PERIOD].text}};
    if (table != MIRROR_PERIODS && request_has(request, BOARD) != (table == MIRROR_BOARD_ROWS))
        return REFUSE(call, HOTSHELF_INVALID,
                      "board_rows needs BOARD, and only periods may have it too");
    if (walk.scan.board.data && !shard_shows(call->view, call->root, walk.scan.board))
        return REFUSE(call, HOTSHELF_NOT_FOUND, "this shard does not serve board %s",
                      QUOTE(walk.scan.board));
    struct topics copy;
    reply_map_with_slots(call, 3);
    reply_field_integer(
        call->reply, "position",
        (int64_t)topics_newest_id(call->view, events_fetch_topics(call, &copy), TOPIC_CHANGE));
    reply_word(call->reply, "rows");
    size_t start = call->reply->out->size;
    for (size_t i = 0; i < DOMAINS; i++)
        if (domain_commands[i]->find_rows)
            domain_commands[i]->find_rows(&walk.scan);
    if (walk.scan.is_gone)
        return REFUSE(call, HOTSHELF_NOT_FOUND, "board %s is gone, or no longer has period %s",
                      QUOTE(walk.scan.board), QUOTE(walk.scan.period));
    uint32_t cursor = put_rows(call, &walk);
    reply_list_at(call->reply, start, walk.scan.sink.count);
    reply_field_integer(call->reply, "cursor", cursor);
    return HOTSHELF_OK;
}

const struct command mirror_scan = {
    .name = "MIRROR.SCAN",
    .opcode = 0x0608,
    .flags = COMMAND_READ | COMMAND_ADMIN,
    .route = ROUTE_LOCAL,
    PARAMS(scan_params),
    .run = scan,
    .help = "Replies some of a table's rows as they are stored, and a cursor.",
    .example = "MIRROR.SCAN grants 0 COUNT 100",
};

static const struct param restored_params[] = {
    {.name = "grant",
     .type = PARAM_INTEGER,
     .max = UINT48_MAX,
     .help = "New grants get higher ids than this."},
    {.name = "ticket",
     .type = PARAM_INTEGER,
     .max = UINT48_MAX,
     .help = "The same for reconciling tickets."},
    {.name = "event",
     .type = PARAM_INTEGER,
     .max = IDS_SKIPPED_MAX,
     .help = "The same for the events of todos, coupons and boards."},
};

static hotshelf_status restored(struct call *call)
{
    const union arg *args = call->request->args;
    hotshelf_status status =
        writer_emit(call, HEAP_CONSUMER, &ids_restored,
                    &(struct ids_restored){args[0].number, args[1].number, args[2].number});
    return status ? status : reply_ok(call->reply);
}

const struct command mirror_restored = {
    .name = "MIRROR.RESTORED",
    .opcode = 0x0609,
    .flags = COMMAND_WRITE | COMMAND_ADMIN,
    .route = ROUTE_LOCAL,
    PARAMS(restored_params),
    .run = WRITER_ONLY(restored),
    .help = "Ends a restore: skips ids, and drops the events of topics that have no consumer.",
    .example = "MIRROR.RESTORED 0 0 0",
};
