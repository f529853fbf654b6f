#include "engine/domains/todo/model/todo_facts.h"

#include "engine/core/fact_codec.h"
#include "engine/core/probe.h"
#include "engine/core/shard.h"
#include "engine/domains/events/model/topics.h"
#include "engine/domains/todo/model/long_lists.h"
#include "engine/domains/todo/model/run.h"
#include "engine/domains/todo/model/todo_rows.h"

#define ERASED_AT_ONCE 16

struct todo_record todo_record_stored(struct view *view, struct bytes user,
                                      const struct todo_entry *entry)
{
    struct todo_record record = {user, text_at(view_peek(view, entry->kind), sizeof(struct kind)),
                                 todo_ref(entry), text_peek_in(view, entry->data)};
    if (entry->has_reason)
        record.reason = text_at(view_peek(view, entry->ending), sizeof(struct todo_ending));
    todo_unpack(view, entry, &record.fields);
    return record;
}

static struct todo_location locate(struct state *state, struct bytes user, struct bytes kind,
                                   struct bytes ref)
{
    struct view *view = &state->heap.latest;
    struct todo_location location = {index_find(view, &state->root->kinds, kind)};
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, view, &state->root->todos, user);
    if (long_lists_find(&state->heap, &cursor, location.kind, ref))
        location.place = cursor.place;
    return location;
}

static void count_open(struct heap *heap, shm_ref kind, int change)
{
    if (change == 0)
        return;
    kind_edit_counts(heap, kind)->open += change;
    heap->unfinished += (uint64_t)change;
}

static void remove_todo(struct state *state, struct bytes user, struct todo_location *location)
{
    struct heap *heap = &state->heap;
    const struct todo_entry *entry = packed_list_peek(heap, location->place);
    if (heap->cache)
        long_lists_remove(heap, index_find(&heap->latest, &state->root->todos.index, user),
                          location->place);
    count_open(heap, location->kind, -(entry->state == HOTSHELF_TODO_OPEN));
    kind_edit_counts(heap, location->kind)->referrers--;
    if (entry->data)
        heap_free(heap, entry->data);
    if (todo_ending_of(entry))
        heap_free(heap, entry->ending);
    packed_list_remove(heap, &state_edit_root(state)->todos, user, location->place);
    location->place = (struct packed_list_place){0};
}

/* `old` is the ending that it had, or zero. */
static void store_ending(struct heap *heap, struct todo_entry *entry, shm_ref old,
                         const struct todo_record *record)
{
    struct todo_ending *ending;
    uint32_t stamp_low = entry->stamp_low;
    if (old)
        ending = heap_edit(heap, old);
    else if (record->reason.data)
        ending = text_alloc(heap, sizeof *ending, record->reason, &entry->ending);
    else
        ending = heap_alloc(heap, sizeof *ending, &entry->ending);
    entry->has_reason = record->reason.data != NULL;
    *ending = (struct todo_ending){uint48_of(record->fields.ended_ms),
                                   uint48_of(record->fields.forget_ms),
                                   old ? ending->stamp_low : stamp_low};
}

void todo_stamp(struct heap *heap, struct todo_entry *entry, int64_t time_ms)
{
    entry->has_stamp = true;
    entry->stamp_high = (uint32_t)(time_ms >> 32) & 0x3fU;
    if (todo_ending_of(entry))
        ((struct todo_ending *)heap_edit(heap, entry->ending))->stamp_low = (uint32_t)time_ms;
    else
        entry->stamp_low = (uint32_t)time_ms;
}

static void store(struct heap *heap, struct todo_entry *entry, const struct todo_record *record)
{
    const struct todo_fields *fields = &record->fields;
    bool open = fields->state == HOTSHELF_TODO_OPEN;
    shm_ref ending = todo_ending_of(entry);
    count_open(heap, entry->kind, open - (entry->state == HOTSHELF_TODO_OPEN));
    entry->level = (uint32_t)fields->level & 3U;
    entry->state = (uint32_t)fields->state & 3U;
    entry->escalated = fields->escalated != 0;
    bool has_base = fields->escalated && fields->base_level != UNSET;
    entry->base_level = has_base ? (uint32_t)(fields->base_level + 1) & 3U : 0;
    entry->priority = (int32_t)fields->priority;
    entry->version = uint48_of(fields->version);
    entry->created = uint48_of(fields->created_ms);
    entry->start = uint48_of(fields->start_ms);
    entry->due = uint48_of(fields->due_ms);
    entry->last_run = uint48_of(fields->last_run);
    if (!text_same(text_peek(heap, entry->data), record->data))
        text_replace(heap, &entry->data, record->data);
    if (!open)
        store_ending(heap, entry, ending, record);
}

void todo_fill(struct heap *heap, struct todo_entry *entry, shm_ref kind,
               const struct todo_record *record)
{
    kind_edit_counts(heap, kind)->referrers++;
    entry->kind = kind;
    entry->state = HOTSHELF_TODO_DONE; /* not yet counted as open */
    text_store(entry, offsetof(struct todo_entry, ref_size), record->ref);
    store(heap, entry, record);
}

static void put(struct state *state, struct todo_location *location,
                const struct todo_changed *fact)
{
    const struct todo_record *record = &fact->record;
    struct heap *heap = &state->heap;
    struct packed_lists *todos = &state_edit_root(state)->todos;
    shm_ref list = index_find(&heap->latest, &todos->index, record->user);
    struct todo_entry *entry;
    if (location->place.part) {
        entry = packed_list_edit(heap, location->place);
        store(heap, entry, record);
        if (heap->cache)
            long_lists_change(heap, list, location->place);
    } else {
        entry = packed_list_append_at(heap, todos, record->user, &list,
                                      sizeof *entry + record->ref.size, &location->place);
        todo_fill(heap, entry, location->kind, record);
        if (heap->cache)
            long_lists_add(heap, list, location->place);
    }
    if (fact->is_direct != UNSET)
        todo_stamp(heap, entry, state->root->time_ms);
    packed_list_due_at_by(heap, todos, list, todo_next_ms(&record->fields));
    if (changes_are_wanted(state))
        todo_note_change(state, record->user, entry);
}

static void forget(struct state *state, struct bytes user, struct todo_location *location)
{
    if (changes_are_wanted(state))
        todo_note_removal(state, user, packed_list_peek(&state->heap, location->place));
    remove_todo(state, user, location);
}

/* Only TODO_ADDED may open a finished todo, as it removes that first. */
static bool reopens(const struct state *state, const struct todo_changed *fact,
                    const struct todo_location *location)
{
    return location->place.part && fact->cause != TODO_ADDED &&
           fact->record.fields.state == HOTSHELF_TODO_OPEN &&
           todo_ending_of(packed_list_peek(&state->heap, location->place));
}

static bool apply_changed(struct state *state, const void *data)
{
    const struct todo_changed *fact = data;
    const struct todo_record *record = &fact->record;
    bool is_first = record->fields.version == 1 && fact->cause != TODO_RENEWED;
    struct todo_location found = {0};
    if (!fact->location && is_first)
        found.kind = index_find(&state->heap.latest, &state->root->kinds, record->kind);
    else if (!fact->location)
        found = locate(state, record->user, record->kind, record->ref);
    struct todo_location *location = fact->location ? fact->location : &found;
    bool ends = record->fields.state != HOTSHELF_TODO_OPEN && fact->cause != TODO_RENEWED;
    bool may_be_new = is_first || fact->cause == TODO_ADDED || ends;
    if (!location->kind || !(location->place.part || may_be_new) ||
        record->reason.size > TODO_REASON_MAX || (!fact->location && reopens(state, fact, &found)))
        return false;

    if (fact->cause != TODO_RENEWED)
        topics_announce(state, TOPIC_TODO);
    if (location->place.part && fact->cause == TODO_ADDED)
        forget(state, record->user, location);
    put(state, location, fact);
    return true;
}

static void probe_changed(struct probe *probe, struct view *view, const struct root *root)
{
    (void)view;
    const struct todo_changed *fact = probe->fact;
    probe_packed_list(probe, &root->todos, fact->record.user);
}

static const char *event_type(const void *fact)
{
    static const char *const types[TODO_RENEWED + 1] = {
        [TODO_ADDED] = "todo.added",     [TODO_UPDATED] = "todo.updated",
        [TODO_DONE] = "todo.done",       [TODO_CLOSED] = "todo.closed",
        [TODO_EXPIRED] = "todo.expired", [TODO_ESCALATED] = "todo.escalated",
    };
    return types[((const struct todo_changed *)fact)->cause];
}

static void reply_event_record(struct reply *reply, const void *fact, int64_t time_ms)
{
    (void)time_ms;
    todo_reply_record(reply, &((const struct todo_changed *)fact)->record);
}

static const struct event_form todo_event = {
    .type = event_type,
    .reply_record = reply_event_record,
    EVENT_PERSONAL(
        offsetof(struct todo_changed, record.user), offsetof(struct todo_changed, record.ref),
        offsetof(struct todo_changed, record.data), offsetof(struct todo_changed, record.reason)),
};

static const struct fact_field changed_fields[] = {
    FACT_NAME(struct todo_changed, record.user),
    FACT_NAME(struct todo_changed, record.kind),
    FACT_NAME(struct todo_changed, record.ref),
    FACT_TEXT(struct todo_changed, record.data),
    FACT_NUMBER(struct todo_changed, cause, 0, TODO_RENEWED),
    TODO_FIELDS(struct todo_changed, record.fields),
    FACT_TEXT(struct todo_changed, record.reason),
    FACT_OPTIONAL(struct todo_changed, record.fields.base_level, 0, HOTSHELF_BLOCKING),
    FACT_OPTIONAL(struct todo_changed, is_direct, 1, 1),
};

FACT_CODEC(changed_fields);

_Static_assert(3 * SHM_NAME_MAX + TEXT_MAX + TODO_REASON_MAX + 16 * COUNT_OF(changed_fields) <=
                   STREAM_RECORD_MAX,
               "any todo fits in an event");

const struct fact_type todo_changed = {
    .code = 0x21,
    FIELDS_WITH_CODEC(changed_fields),
    .apply = apply_changed,
    .event = &todo_event,
    .probe = probe_changed,
};

static bool apply_forgotten(struct state *state, const void *data)
{
    const struct todo_forgotten *fact = data;
    struct todo_location found;
    if (!fact->location)
        found = locate(state, fact->user, fact->kind, fact->ref);
    struct todo_location *location = fact->location ? fact->location : &found;
    if (!location->place.part)
        return false;
    forget(state, fact->user, location);
    return true;
}

static const struct fact_field forgotten_fields[] = {
    FACT_NAME(struct todo_forgotten, user),
    FACT_NAME(struct todo_forgotten, kind),
    FACT_NAME(struct todo_forgotten, ref),
};

const struct fact_type todo_forgotten = {
    .code = 0x22,
    FIELDS(forgotten_fields),
    .apply = apply_forgotten,
};

static bool apply_swept(struct state *state, const void *data)
{
    const struct todo_swept *fact = data;
    return packed_list_set_deadline(&state->heap, &state_edit_root(state)->todos, fact->user,
                                    fact->next_ms);
}

static const struct fact_field swept_fields[] = {
    FACT_NAME(struct todo_swept, user),
    FACT_OPTIONAL(struct todo_swept, next_ms, DEADLINE_PARKED, TIME_MAX_MS),
};

const struct fact_type todo_swept = {
    .code = 0x24,
    FIELDS(swept_fields),
    .apply = apply_swept,
};

static bool erase_first_todo(struct state *state, struct bytes user)
{
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, &state->heap.latest, &state->root->todos, user);
    const struct todo_entry *entry = packed_list_next(&cursor);
    if (entry)
        remove_todo(state, user, &(struct todo_location){entry->kind, cursor.place});
    return entry != NULL;
}

static bool apply_erased(struct state *state, const void *data)
{
    struct bytes user = ((const struct todos_erased *)data)->user;
    size_t erased = 0;
    while (erased < ERASED_AT_ONCE &&
           (erase_first_todo(state, user) || runs_erase_first(state, user)))
        erased++;
    return erased > 0;
}

static const struct fact_field erased_fields[] = {FACT_NAME(struct todos_erased, user)};

const struct fact_type todos_erased = {
    .code = 0x2a,
    FIELDS(erased_fields),
    .apply = apply_erased,
    .effort = ERASED_AT_ONCE,
};
