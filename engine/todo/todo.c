#include "engine/todo/todo.h"

const char *const todo_state_words[] = {"open", "done", "closed", "expired", "all", NULL};

/* Every time fits in 48 bits, which keeps a usual todo to one cache line. */
struct packed_time {
    uint16_t words[3];
};

#define PACKED_UNSET ((INT64_C(1) << 48) - 1)

struct entry {
    uint16_t size;
    uint8_t level;
    uint8_t state : 7, escalated : 1;
    shm_ref kind, data, ending;
    uint32_t version;
    int32_t priority;
    struct packed_time created, start, due;
    uint16_t ref_size; /* the bytes follow */
};

/* What only a finished todo has. */
struct ending {
    int64_t ended_ms, forget_ms;
};

#define REF_OFFSET offsetof(struct entry, ref_size)

_Static_assert(sizeof(struct entry) == 44 && REF_OFFSET == 42, "shared layout");

static struct packed_time pack_time(int64_t time_ms)
{
    struct packed_time packed;
    memcpy(&packed, &time_ms, sizeof packed);
    return packed;
}

static int64_t unpack_time(struct packed_time packed)
{
    int64_t time_ms =
        packed.words[0] | (int64_t)packed.words[1] << 16 | (int64_t)packed.words[2] << 32;
    return time_ms == PACKED_UNSET ? UNSET : time_ms;
}

void todo_init(struct root *root)
{
    root->kinds.name_offset = sizeof(struct kind);
    shelf_index_init(&root->todos);
}

void todo_unpack(struct view *view, const void *data, struct shelf_place place, struct todo *todo)
{
    const struct entry *entry = data;
    struct ending copy = {UNSET, UNSET};
    const struct ending *ending =
        entry->ending ? view_fetch(view, entry->ending, sizeof copy, &copy) : &copy;
    *todo = (struct todo){
        .fields = {entry->level, entry->state, entry->priority, entry->version,
                   unpack_time(entry->created), unpack_time(entry->start), unpack_time(entry->due),
                   ending->ended_ms, ending->forget_ms, entry->escalated},
        .ref = text_at(entry, REF_OFFSET),
        .kind = entry->kind,
        .data = entry->data,
        .place = place,
    };
}

bool todo_find(struct shelf_cursor *cursor, shm_ref kind, struct bytes ref, struct todo *todo)
{
    for (const struct entry *entry; (entry = shelf_next(cursor));) {
        if (entry->kind == kind && bytes_equal(text_at(entry, REF_OFFSET), ref)) {
            todo_unpack(cursor->view, entry, cursor->place, todo);
            return true;
        }
    }
    return false;
}

enum todo_cause todo_pass_deadline(struct view *view, struct todo *todo)
{
    struct todo_fields *fields = &todo->fields;
    struct kind_policy policy = kind_policy_at(view, todo->kind, fields->due_ms);
    fields->version++;
    if (policy.on_expire == KIND_BLOCK) {
        fields->level = HOTSHELF_BLOCKING;
        fields->escalated = true;
        return TODO_ESCALATED;
    }
    fields->state = policy.on_expire == KIND_CLOSE ? HOTSHELF_TODO_CLOSED : HOTSHELF_TODO_EXPIRED;
    fields->ended_ms = fields->due_ms;
    fields->forget_ms = time_after(fields->due_ms, policy.keep_ms);
    return TODO_EXPIRED;
}

void todo_reply(struct call *call, struct bytes user, const struct todo *todo)
{
    struct reply *reply = call->reply;
    const struct todo_fields *fields = &todo->fields;
    struct name_copy kind;
    struct text_copy data;
    reply_map(reply, 13);
    reply_field_text(reply, "user", user);
    reply_field_text(reply, "kind",
                     text_fetch_name(call->view, todo->kind, sizeof(struct kind), &kind));
    reply_field_text(reply, "ref", todo->ref);
    reply_field_word(reply, "level", kind_level_words[fields->level]);
    reply_field_word(reply, "state", todo_state_words[fields->state]);
    reply_field_integer(reply, "priority", fields->priority);
    reply_field_integer(reply, "start", fields->start_ms);
    reply_field_integer(reply, "due", fields->due_ms);
    reply_field_text(reply, "data", text_fetch(call->view, todo->data, &data));
    reply_field_integer(reply, "version", fields->version);
    reply_field_integer(reply, "created", fields->created_ms);
    reply_field_integer(reply, "ended", fields->ended_ms);
    reply_field_word(reply, "reason", NULL);
}

static void remove_todo(struct state *state, struct bytes user, struct shelf_place place)
{
    struct heap *heap = &state->heap;
    const struct entry *entry = shelf_fetch(&heap->latest, place, NULL);
    if (entry->data)
        heap_free(heap, entry->data);
    if (entry->ending)
        heap_free(heap, entry->ending);
    shelf_remove(heap, &state_edit_root(state)->todos, user, place);
}

static void pack(struct heap *heap, struct entry *entry, const struct todo_fields *fields)
{
    entry->level = (uint8_t)fields->level;
    entry->state = (uint8_t)fields->state & 3;
    entry->escalated = fields->escalated != 0;
    entry->version = (uint32_t)fields->version;
    entry->priority = (int32_t)fields->priority;
    entry->created = pack_time(fields->created_ms);
    entry->start = pack_time(fields->start_ms);
    entry->due = pack_time(fields->due_ms);
    if (fields->state == HOTSHELF_TODO_OPEN)
        return;
    struct ending *ending = entry->ending ? heap_edit(heap, entry->ending)
                                          : heap_alloc(heap, sizeof *ending, &entry->ending);
    *ending = (struct ending){fields->ended_ms, fields->forget_ms};
}

static bool apply_changed(struct state *state, const void *data)
{
    const struct todo_changed *fact = data;
    struct heap *heap = &state->heap;
    shm_ref kind = index_find(&heap->latest, &state->root->kinds, fact->kind);
    struct shelf_cursor cursor;
    struct todo old;
    shelf_open(&cursor, &heap->latest, &state->root->todos, fact->user);
    bool known = todo_find(&cursor, kind, fact->ref, &old);
    if (!kind || (!known && fact->cause != TODO_ADDED))
        return false;

    struct entry *entry;
    if (fact->cause == TODO_ADDED) {
        if (known)
            remove_todo(state, fact->user, old.place);
        entry = shelf_append(heap, &state_edit_root(state)->todos, fact->user,
                             sizeof *entry + fact->ref.size);
        entry->kind = kind;
        text_store(entry, REF_OFFSET, fact->ref);
    } else {
        entry = shelf_edit(heap, old.place);
    }
    pack(heap, entry, &fact->fields);
    if (fact->data.data)
        text_replace(heap, &entry->data, fact->data);
    return true;
}

static const struct fact_field changed_fields[] = {
    FACT_NAME(struct todo_changed, user),
    FACT_NAME(struct todo_changed, kind),
    FACT_NAME(struct todo_changed, ref),
    FACT_TEXT(struct todo_changed, data),
    FACT_NUMBER(struct todo_changed, cause, 0, TODO_ESCALATED),
    FACT_NUMBER(struct todo_changed, fields.level, 0, HOTSHELF_BLOCKING),
    FACT_NUMBER(struct todo_changed, fields.state, 0, HOTSHELF_TODO_EXPIRED),
    FACT_NUMBER(struct todo_changed, fields.priority, INT32_MIN, INT32_MAX),
    FACT_NUMBER(struct todo_changed, fields.version, 1, INT64_MAX),
    FACT_NUMBER(struct todo_changed, fields.created_ms, 0, TIME_MAX_MS),
    FACT_OPTIONAL(struct todo_changed, fields.start_ms, 0, TIME_MAX_MS),
    FACT_OPTIONAL(struct todo_changed, fields.due_ms, 0, TIME_MAX_MS),
    FACT_OPTIONAL(struct todo_changed, fields.ended_ms, 0, TIME_MAX_MS),
    FACT_OPTIONAL(struct todo_changed, fields.forget_ms, 0, TIME_MAX_MS),
    FACT_NUMBER(struct todo_changed, fields.escalated, 0, 1),
};

const struct fact_type todo_changed = {0x21, FIELDS(changed_fields), apply_changed};

static bool apply_forgotten(struct state *state, const void *data)
{
    const struct todo_forgotten *fact = data;
    struct view *view = &state->heap.latest;
    struct shelf_cursor cursor;
    struct todo todo;
    shelf_open(&cursor, view, &state->root->todos, fact->user);
    if (!todo_find(&cursor, index_find(view, &state->root->kinds, fact->kind), fact->ref, &todo))
        return false;
    remove_todo(state, fact->user, todo.place);
    return true;
}

static const struct fact_field forgotten_fields[] = {
    FACT_NAME(struct todo_forgotten, user),
    FACT_NAME(struct todo_forgotten, kind),
    FACT_NAME(struct todo_forgotten, ref),
};

const struct fact_type todo_forgotten = {0x22, FIELDS(forgotten_fields), apply_forgotten};

static void check_entry(struct audit *audit, const void *data, void *context)
{
    (void)context;
    const struct entry *entry = data;
    audit_peek(audit, entry->kind, sizeof(struct kind));
    if (entry->data)
        text_claim(audit, entry->data, 0);
    if (entry->ending)
        audit_claim(audit, entry->ending, sizeof(struct ending));
    audit_that(audit, (entry->state == HOTSHELF_TODO_OPEN) == !entry->ending,
               "a todo's state disagrees with its ending");
}

void todo_check(struct audit *audit, const struct root *root)
{
    index_check(audit, &root->kinds, kind_check, NULL);
    shelf_check(audit, &root->todos, check_entry, NULL);
}
