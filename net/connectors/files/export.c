#include "net/connectors/files/export.h"

#include "engine/domains/board/commands/board_commands.h"
#include "engine/domains/todo/commands/todo_commands.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/words.h"

/* Null, with `export->refusal` filled in, if the reply is a refusal. */
static const hotshelf_value *unless_refused(struct export *export, const hotshelf_value *reply)
{
    if (reply->type != HOTSHELF_ERROR)
        return reply;
    snprintf(export->refusal.text, sizeof export->refusal.text, "%.*s", (int)reply->bytes.size,
             reply->bytes.data);
    return NULL;
}

const hotshelf_value *export_read_subject(struct export *export, const struct command *command)
{
    hotshelf_value name = typed_word(export->subject);
    return unless_refused(export, local_reader_run(&export->reader, command, &name, 1));
}

struct user_search {
    const struct export_sources *sources;
    size_t source;
    GArray *users;
};

/* A move leaves copies of users in a shard that does not serve them. */
static void add_user(struct bytes user, void *context)
{
    const struct user_search *search = context;
    if (export_sources_find_key(search->sources, user) == search->source)
        g_array_append_val(search->users, user);
}

static int compare_names(const void *a, const void *b)
{
    return bytes_compare(*(const struct bytes *)a, *(const struct bytes *)b);
}

void export_each_user(struct export *export, enum offline_users which,
                      void (*visit)(struct export *export, struct bytes user))
{
    g_autoptr(GArray) users = g_array_new(FALSE, FALSE, sizeof(struct bytes));
    const struct export_sources *sources = export->sources;
    for (size_t i = 0; i < sources->count; i++)
        offline_visit_users(sources->data[i], which, add_user,
                            &(struct user_search){sources, i, users});
    g_array_sort(users, compare_names);
    struct view *before = export->reader.view;
    for (guint i = 0; i < users->len && !ferror(export->out.file); i++) {
        struct bytes user = g_array_index(users, struct bytes, i);
        progress_show(&export->progress, "writing", i, users->len);
        export->reader.view = offline_view(sources->data[export_sources_find_key(sources, user)]);
        visit(export, user);
    }
    export->reader.view = before;
}

bool export_wants(const struct export *export, const hotshelf_value *record, const char *key)
{
    INVARIANT(record->type == HOTSHELF_MAP);
    return !export->subject || bytes_equal(decoded_text(record, key), bytes_of(export->subject));
}

/* In order of creation, which an import then keeps. TODO.LIST would sort them. */
static void put_todos(struct export *export, struct bytes user)
{
    hotshelf_value name = words_arg(user);
    const hotshelf_value *todos = local_reader_run(&export->reader, &todo_export_user, &name, 1);
    INVARIANT(todos->type == HOTSHELF_LIST);
    for (size_t at = 0; at < todos->list.count; at++) {
        const hotshelf_value *todo = &todos->list.items[at];
        const hotshelf_value *record = hotshelf_field(todo, "todo");
        if (!export_wants(export, record, "kind"))
            continue;
        hotshelf_value values[TODO_COLUMNS] = {
            [TODO_COLUMN_FORGET] = *hotshelf_field(todo, "forget"),
            [TODO_COLUMN_ESCALATED] = *hotshelf_field(todo, "escalated"),
            [TODO_COLUMN_BASE_LEVEL] = *hotshelf_field(todo, "base_level")};
        for (size_t i = 0; i < TODO_COLUMN_FORGET; i++)
            values[i] = *hotshelf_field(record, file_columns_todo[i].name);
        row_writer_put(&export->out, values);
    }
}

hotshelf_status export_todos(struct export *export)
{
    if (export->subject && !export_read_subject(export, &todo_export_kind))
        return HOTSHELF_NOT_FOUND;
    row_writer_begin(&export->out, file_columns_todo, TODO_COLUMNS);
    export_each_user(export, OFFLINE_USERS_WITH_TODOS, put_todos);
    return HOTSHELF_OK;
}

/* `member` is a row WITHMETRICS, and then its group. */
static void put_member(struct export *export, const hotshelf_value *member)
{
    const hotshelf_value *row = member[0].list.items;
    hotshelf_value values[ROW_FILE_COLUMNS_MAX] = {
        [BOARD_COLUMN_MEMBER] = row[1],
        [BOARD_COLUMN_GROUP] = member[1],
        [BOARD_COLUMN_RANK] = row[0],
        [BOARD_COLUMN_SCORE] = row[2],
    };
    for (size_t i = 0; i < row[3].list.count; i++)
        values[BOARD_COLUMN_METRICS + i] = row[3].list.items[2 * i + 1];
    row_writer_put(&export->out, values);
}

/* The page lasts until the next read. */
static const hotshelf_value *read_page(struct export *export, size_t offset)
{
    hotshelf_value args[] = {typed_word(export->subject), hotshelf_arg_integer((int64_t)offset),
                             typed_word("PERIOD"),
                             typed_word(export->period ? export->period : "")};
    return unless_refused(export, local_reader_run(&export->reader, &board_export_members, args,
                                                   export->period ? 4 : 2));
}

hotshelf_status export_board(struct export *export)
{
    const hotshelf_value *info = export_read_subject(export, &board_info);
    if (!info)
        return HOTSHELF_NOT_FOUND;
    file_columns_of_board(&export->layout, info);
    if (!export->period && export->layout.period[0])
        export->period = export->layout.period;
    const hotshelf_value *page = read_page(export, 0);
    size_t count = page ? (size_t)hotshelf_field(page, "count")->integer : 0;
    if (page)
        row_writer_begin(&export->out, export->layout.columns, export->layout.count);
    for (size_t done = 0; page && done < count && !ferror(export->out.file);
         page = read_page(export, done)) {
        hotshelf_items members = hotshelf_field(page, "members")->list;
        for (size_t i = 0; i < members.count; i += 2) {
            progress_show(&export->progress, "writing", ++done, count);
            put_member(export, &members.items[i]);
        }
    }
    return page ? HOTSHELF_OK : HOTSHELF_NOT_FOUND;
}
