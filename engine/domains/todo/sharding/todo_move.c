#include "engine/domains/todo/sharding/todo_move.h"

#include "engine/domains/todo/model/long_lists.h"
#include "engine/domains/todo/model/run.h"
#include "engine/domains/todo/model/todo_facts.h"

struct todo_arrived {
    struct todo_record record;
    int64_t born; /* its kind's */
};

static bool apply_todo(struct state *state, const void *data)
{
    const struct todo_record *record = data;
    struct heap *heap = &state->heap;
    shm_ref kind = index_find(&heap->latest, &state->root->kinds, record->kind);
    if (!kind)
        return false;
    struct packed_lists *todos = &state_edit_root(state)->todos;
    shm_ref list = index_find(&heap->latest, &todos->index, record->user);
    struct packed_list_place place;
    struct todo_entry *entry = packed_list_append_at(heap, todos, record->user, &list,
                                                     sizeof *entry + record->ref.size, &place);
    todo_restore(heap, entry, kind, record);
    if (heap->cache)
        long_lists_add(heap, list, place);
    packed_list_due_at_by(heap, todos, list, todo_next_ms(&record->fields));
    return true;
}

static const struct fact_field todo_fields[] = {
    FACT_NAME(struct todo_record, user),
    TODO_STORED_FIELDS,
    FACT_NUMBER(struct todo_arrived, born, BORN_ORPHANED, CATALOG_VERSION_MAX),
};

const struct fact_type todo_arrived = {0x2c, FIELDS(todo_fields), apply_todo};

struct runs_arrived {
    struct bytes user, kind;
    struct runs runs;
    int64_t born;
};

static bool apply_runs(struct state *state, const void *data)
{
    const struct runs_arrived *fact = data;
    struct heap *heap = &state->heap;
    struct root *root = state_edit_root(state);
    shm_ref kind = index_find(&heap->latest, &root->kinds, fact->kind);
    if (!kind || fact->runs.last_applied > fact->runs.last_granted)
        return false;
    root->last_run = MAX(root->last_run, fact->runs.last_granted);
    runs_fill(heap,
              packed_list_append(heap, &root->runs, fact->user, sizeof(struct run_entry), NULL),
              kind, fact->runs);
    return true;
}

static const struct fact_field runs_fields[] = {
    FACT_NAME(struct runs_arrived, user),
    FACT_NAME(struct runs_arrived, kind),
    FACT_NUMBER(struct runs_arrived, runs.last_granted, 1, UINT48_MAX),
    FACT_NUMBER(struct runs_arrived, runs.granted_ms, 0, TIME_MAX_MS),
    FACT_NUMBER(struct runs_arrived, runs.last_applied, 0, UINT48_MAX),
    FACT_NUMBER(struct runs_arrived, born, BORN_ORPHANED, CATALOG_VERSION_MAX),
};

const struct fact_type runs_arrived = {0x2d, FIELDS(runs_fields), apply_runs};

size_t todo_key_indexes(const struct state *state, const struct index **indexes)
{
    indexes[0] = &state->root->todos.index;
    indexes[1] = &state->root->runs.index;
    return 2;
}

void todo_note_fact(struct state *state, struct outflow *outflow, const struct fact_type *type,
                    const void *fact)
{
    (void)state;
    bool is_of_kind = type == &kind_defined || type == &kind_paused || type == &kind_dropped ||
                      type == &kind_forgotten || type == &kind_adopted;
    if (!is_of_kind && type != &todo_swept)
        outflow_mark(outflow,
                     (struct move_item){DOMAIN_TODO, .key = record_first_name(type, fact)});
}

/* False if the target could not tell what becomes of one: it has no earlier policies of a kind. */
static bool put_todos(struct call *call, struct bytes user, struct message *page)
{
    const struct heap *heap = &call->writer->state.heap;
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, call->view, &call->root->todos, user);
    for (const struct todo_entry *entry; (entry = packed_list_next(&cursor));) {
        struct todo_arrived fact = {todo_record_stored(call->view, user, entry),
                                    kind_peek_counts(heap, entry->kind)->born};
        const struct kind *kind = heap_peek(heap, entry->kind);
        if (kind->dropped_ms != UNSET ||
            (kind->policy.before && todo_next_ms(&fact.record.fields) <= kind->policy.since_ms))
            return false;
        message_put(page, &todo_arrived, &fact);
        reply_pace(call->reply, page->records);
    }
    return true;
}

static void put_runs(struct call *call, struct bytes user, struct message *page)
{
    const struct heap *heap = &call->writer->state.heap;
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, call->view, &call->root->runs, user);
    for (const struct run_entry *entry; (entry = packed_list_next(&cursor));) {
        const struct kind *kind = heap_peek(heap, entry->kind);
        if (kind->dropped_ms == UNSET)
            message_put(page, &runs_arrived,
                        &(struct runs_arrived){user, text_at(kind, sizeof *kind),
                                               runs_unpack(entry),
                                               kind_peek_counts(heap, entry->kind)->born});
    }
}

enum item_outcome todo_put_user(struct call *call, struct move_item *item, struct message *page)
{
    message_put(page, &todos_erased, &(struct todos_erased){item->key});
    if (!put_todos(call, item->key, page))
        return ITEM_BUSY;
    put_runs(call, item->key, page);
    return ITEM_SENT;
}

hotshelf_status todo_erase_user(struct call *call, struct bytes user)
{
    hotshelf_status status = HOTSHELF_OK;
    while (!status && (index_find(call->view, &call->root->todos.index, user) ||
                       index_find(call->view, &call->root->runs.index, user)))
        status = writer_emit(call, HEAP_DELETE, &todos_erased, &(struct todos_erased){user});
    return status;
}

hotshelf_status todo_take_erased(struct call *call, const void *data)
{
    return todo_erase_user(call, ((const struct todos_erased *)data)->user);
}

static hotshelf_status require_same_kind(struct call *call, struct bytes name, int64_t born)
{
    shm_ref ref;
    if (kind_require(call, name, &ref) ||
        kind_peek_counts(&call->writer->state.heap, ref)->born != born)
        return REFUSE(call, HOTSHELF_CONFLICT, "kind %s has been dropped during the move",
                      QUOTE(name));
    return HOTSHELF_OK;
}

hotshelf_status todo_take_arrived(struct call *call, const void *data)
{
    const struct todo_arrived *fact = data;
    hotshelf_status status = require_same_kind(call, fact->record.kind, fact->born);
    return status ? status : writer_emit_foreign(call, HEAP_GROW, &todo_arrived, fact);
}

hotshelf_status todo_take_runs(struct call *call, const void *data)
{
    const struct runs_arrived *fact = data;
    hotshelf_status status = require_same_kind(call, fact->kind, fact->born);
    return status ? status : writer_emit_foreign(call, HEAP_GROW, &runs_arrived, fact);
}
