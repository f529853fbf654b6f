#include "engine/domains/todo/model/todo_rows.h"

static hotshelf_value pause_value(uint32_t paused)
{
    static const char *const words[] = {"no", [KIND_PAUSED] = "yes", [KIND_GATE_PAUSED] = "gate",
                                        "both"};
    return row_word(words[paused % COUNT_OF(words)]);
}

static void put_every_kind(struct row_sink *sink, uint32_t paused)
{
    hotshelf_value values[12] = {reply_text_value(EVERY_KIND), pause_value(paused)};
    row_put(sink, MIRROR_KINDS, NO_USER, values, COUNT_OF(values));
}

static void put_kind(struct row_sink *sink, enum mirror_table table, shm_ref ref, struct bytes name)
{
    static const char *const sync_words[] = {
        [KIND_SYNC_OFF] = "off", [KIND_SYNC_ON] = "on", [KIND_SYNC_ADD] = "add"};
    struct kind copy;
    struct text_copy text;
    const struct kind *kind = view_fetch(sink->view, ref, sizeof copy, &copy);
    if (table == MIRROR_KIND_NODES) {
        ROW_PUT(sink, table, NO_USER, reply_text_value(name),
                reply_text_value(text_fetch(sink->view, kind->nodes, &text)));
        return;
    }
    ROW_PUT(sink, table, NO_USER, reply_text_value(name), pause_value(kind->paused),
            row_word(todo_level_words[kind->level]), reply_integer_value(kind->ttl_ms),
            row_word(todo_on_expire_words[kind->policy.on_expire]),
            reply_text_value(text_fetch(sink->view, kind->blocks, &text)),
            reply_integer_value(kind->priority), reply_integer_value(kind->policy.keep_ms),
            row_word(sync_words[kind->sync]), reply_integer_value(kind->rate),
            reply_integer_value(kind->quiet_ms), reply_integer_value(kind->settle_ms));
}

void kind_note_change(struct state *state, struct bytes name)
{
    if (!changes_are_wanted(state))
        return;
    struct view *view = &state->heap.latest;
    const struct root *root = state->root;
    shm_ref kind = index_find(view, &root->kinds, name);
    bool is_there = kind ? !kind_is_dropped(view, root, kind) : root->all_kinds_paused != 0;
    struct row_sink sink = is_there ? changes_sink(state) : changes_removal_sink(state);
    if (!kind) {
        put_every_kind(&sink, root->all_kinds_paused);
        return;
    }
    put_kind(&sink, MIRROR_KINDS, kind, name);
    put_kind(&sink, MIRROR_KIND_NODES, kind, name);
}

static void put_todo(struct row_sink *sink, struct bytes user, const struct todo_entry *entry)
{
    struct view *view = sink->view;
    struct todo_fields fields;
    todo_unpack(view, entry, &fields);
    struct name_copy kind;
    struct text_copy data;
    struct text_copy copy;
    struct bytes reason =
        entry->has_reason ? text_fetch_tail(view, entry->ending, sizeof(struct todo_ending), &copy)
                          : (struct bytes){0};
    ROW_PUT(sink, MIRROR_TODOS, user, reply_text_value(user),
            reply_text_value(text_fetch_name(view, entry->kind, sizeof(struct kind), &kind)),
            reply_text_value(todo_ref(entry)), reply_integer_value(fields.created_ms),
            row_word(todo_real_state_words[fields.state]), row_word(todo_level_words[fields.level]),
            reply_integer_value(fields.priority), reply_integer_value(fields.start_ms),
            reply_integer_value(fields.due_ms),
            reply_text_value(text_fetch(view, entry->data, &data)),
            reply_integer_value(fields.version), reply_integer_value(fields.ended_ms),
            reply_text_value(reason), reply_integer_value(fields.forget_ms),
            reply_integer_value(fields.escalated),
            row_word(fields.base_level == UNSET ? NULL : todo_level_words[fields.base_level]));
}

void todo_note_change(struct state *state, struct bytes user, const struct todo_entry *entry)
{
    struct row_sink sink = changes_sink(state);
    put_todo(&sink, user, entry);
}

void todo_note_removal(struct state *state, struct bytes user, const struct todo_entry *entry)
{
    struct row_sink sink = changes_removal_sink(state);
    put_todo(&sink, user, entry);
}

static void scan_kind(struct row_scan *scan, shm_ref kind, struct bytes name)
{
    if (!kind_is_dropped(scan->sink.view, scan->root, kind))
        put_kind(&scan->sink, scan->table, kind, name);
}

static void scan_todos(struct row_scan *scan, shm_ref list, struct bytes user)
{
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, scan->sink.view, list);
    for (const struct todo_entry *entry; (entry = packed_list_next(&cursor));)
        put_todo(&scan->sink, user, entry);
}

void todo_find_rows(struct row_scan *scan)
{
    if (scan->table == MIRROR_KINDS && scan->root->all_kinds_paused &&
        row_scan_begins_with(scan, EVERY_KIND))
        put_every_kind(&scan->sink, scan->root->all_kinds_paused);
    if (scan->table == MIRROR_KINDS || scan->table == MIRROR_KIND_NODES)
        row_scan_by(scan, &scan->root->kinds, scan_kind);
    else if (scan->table == MIRROR_TODOS)
        row_scan_by(scan, &scan->root->todos.index, scan_todos);
}
