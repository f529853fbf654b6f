#include "net/connectors/files/export.h"

#include "engine/domains/board/commands/board_handlers.h"
#include "engine/domains/board/model/selection.h"
#include "engine/domains/coupon/commands/coupon_handlers.h"
#include "engine/domains/events/model/topics.h"
#include "engine/domains/todo/model/todo_record.h"
#include "engine/domains/todo/tasks/deadline.h"
#include "net/toolkit/words.h"

static struct call call_of(struct export *export, const struct request *request)
{
    return (struct call){.request = request,
                         .view = &export->state.heap.latest,
                         .root = export->state.root,
                         .now_ms = export->state.root->time_ms,
                         .refusal = &export->refusal};
}

/* Null if it is refused. */
static const hotshelf_value *read_about_subject(struct export *export,
                                                const struct command *command)
{
    hotshelf_value name = typed_word(export->subject);
    const hotshelf_value *reply = reading_run(&export->reading, command, &name, 1);
    if (reply->type != HOTSHELF_ERROR)
        return reply;
    snprintf(export->refusal.text, sizeof export->refusal.text, "%.*s", (int)reply->bytes.size,
             reply->bytes.data);
    return NULL;
}

struct census {
    const struct heap *heap;
    GArray *users; /* of struct bytes */
};

static void add_user(shm_ref list, void *context)
{
    struct census *census = context;
    struct bytes name = packed_list_name(census->heap, list);
    g_array_append_val(census->users, name);
}

static int compare_names(const void *a, const void *b)
{
    return bytes_compare(*(const struct bytes *)a, *(const struct bytes *)b);
}

/* Visits all who have a packed list there, by name. */
static void for_each_user(struct export *export, const struct packed_lists *lists,
                          void (*visit)(struct export *export, struct bytes user))
{
    g_autoptr(GArray) users = g_array_new(FALSE, FALSE, sizeof(struct bytes));
    struct census census = {&export->state.heap, users};
    uint32_t cursor = 0;
    do
        cursor = index_scan(export->reading.view, &lists->index, cursor, add_user, &census);
    while (cursor != 0);
    g_array_sort(users, compare_names);
    for (guint i = 0; i < users->len && !ferror(export->out.file); i++) {
        progress_show(&export->progress, "writing", i, users->len);
        visit(export, g_array_index(users, struct bytes, i));
    }
}

static bool is_wanted(const struct export *export, const hotshelf_value *record, const char *key)
{
    INVARIANT(record->type == HOTSHELF_MAP);
    return !export->subject || bytes_equal(words_text(record, key), bytes_of(export->subject));
}

/* In order of creation, which an import then keeps. TODO.LIST would sort them. */
static void put_todos(struct export *export, struct bytes user)
{
    struct call call = call_of(export, NULL);
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, call.view, &call.root->todos, user);
    for (const struct todo_entry *entry; (entry = packed_list_next(&cursor));) {
        struct todo_fields fields;
        if (!deadline_read(&call, entry, &fields))
            continue;
        struct reply reply = reading_begin(&export->reading);
        call.reply = &reply;
        todo_reply(&call, user, entry, &fields);
        const hotshelf_value *record = reading_end(&export->reading);
        if (!is_wanted(export, record, "kind"))
            continue;
        hotshelf_value values[LAYOUT_TODO_COLUMNS] = {
            [LAYOUT_FORGET] = reply_integer_value(fields.forget_ms),
            [LAYOUT_ESCALATED] = reply_integer_value(fields.escalated)};
        if (fields.escalated && fields.base_level != UNSET)
            values[LAYOUT_BASE_LEVEL] = typed_word(todo_level_words[fields.base_level]);
        for (size_t i = 0; i < LAYOUT_FORGET; i++)
            values[i] = *hotshelf_field(record, layout_todo[i].name);
        rows_out_put(&export->out, values);
    }
}

hotshelf_status export_todos(struct export *export)
{
    struct call call = call_of(export, NULL);
    shm_ref kind;
    hotshelf_status status =
        export->subject ? kind_require(&call, bytes_of(export->subject), &kind) : HOTSHELF_OK;
    if (status)
        return status;
    rows_out_begin(&export->out, layout_todo, LAYOUT_TODO_COLUMNS);
    for_each_user(export, &call.root->todos, put_todos);
    return HOTSHELF_OK;
}

static void put_grants(struct export *export, struct bytes user)
{
    hotshelf_value args[] = {words_arg(user), typed_word("STATE"), typed_word("all")};
    const hotshelf_value *wallet =
        reading_run(&export->reading, &coupon_wallet, args, COUNT_OF(args));
    INVARIANT(wallet->type == HOTSHELF_LIST);
    for (size_t i = 0; i < wallet->list.count; i++)
        if (is_wanted(export, &wallet->list.items[i], "coupon"))
            rows_out_put_map(&export->out, &wallet->list.items[i]);
}

hotshelf_status export_grants(struct export *export)
{
    /* The id is not first, as Excel takes a file that begins with ID for another format. */
    static const struct column columns[] = {
        {"user", COLUMN_NAME},    {"coupon", COLUMN_NAME},  {"id", COLUMN_INTEGER},
        {"state", COLUMN_CHOICE}, {"claimed", COLUMN_TIME}, {"expires", COLUMN_TIME},
        {"order", COLUMN_NAME},
    };
    if (export->subject && !read_about_subject(export, &coupon_info))
        return HOTSHELF_NOT_FOUND;
    rows_out_begin(&export->out, columns, COUNT_OF(columns));
    for_each_user(export, &export->state.root->wallets, put_grants);
    return HOTSHELF_OK;
}

static void put_member(struct export *export, struct bytes member)
{
    hotshelf_value args[] = {typed_word(export->subject), words_arg(member), typed_word("PERIOD"),
                             typed_word(export->period ? export->period : "")};
    const hotshelf_value *standing =
        reading_run(&export->reading, &board_rank, args, export->period ? 4 : 2);
    INVARIANT(standing->type == HOTSHELF_MAP);
    hotshelf_value values[SHEET_COLUMNS_MAX] = {
        [LAYOUT_MEMBER] = words_arg(member),
        [LAYOUT_GROUP] = *hotshelf_field(standing, "group"),
        [LAYOUT_RANK] = *hotshelf_field(standing, "rank"),
        [LAYOUT_SCORE] = *hotshelf_field(standing, "score"),
    };
    hotshelf_items metrics = hotshelf_field(standing, "metrics")->list;
    for (size_t i = 0; i < metrics.count; i++)
        values[LAYOUT_METRICS + i] = metrics.items[2 * i + 1];
    rows_out_put(&export->out, values);
}

/* It walks the period itself, because BOARD.TOP may answer from frozen rows. */
hotshelf_status export_board(struct export *export)
{
    const hotshelf_value *info = read_about_subject(export, &board_info);
    if (!info)
        return HOTSHELF_NOT_FOUND;
    layout_board(&export->layout, info);
    if (!export->period && export->layout.period[0])
        export->period = export->layout.period;
    struct request request = {.args[BOARD].text = bytes_of(export->subject)};
    struct call call = call_of(export, &request);
    struct bytes period = export->period ? bytes_of(export->period) : (struct bytes){0};
    struct scope scope;
    hotshelf_status status = scope_open(&call, &scope);
    if (status || (status = scope_narrow(&call, &scope, period, (struct bytes){0})))
        return status;
    rows_out_begin(&export->out, export->layout.columns, export->layout.count);
    struct rows rows;
    rows_open(&rows, call.view, &scope, 0, scope.order->count);
    while (!ferror(export->out.file) && rows_next(&rows)) {
        progress_show(&export->progress, "writing", rows.place, scope.order->count);
        put_member(export, rows.row.member);
    }
    return HOTSHELF_OK;
}

int64_t export_last_event(struct export *export, size_t topic)
{
    const struct topics *topics = heap_peek(&export->state.heap, export->state.root->topics);
    return (int64_t)topics_newest_id(&export->state.heap.latest, topics, (int64_t)topic);
}
