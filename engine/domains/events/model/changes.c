#include "engine/domains/events/model/changes.h"

#include "engine/checkpoint/loader.h"
#include "engine/command/rights.h"
#include "engine/domains/events/model/consumers.h"
#include "engine/values/uint48.h"

/* What is left of a record beside an event's time, its type and its user. */
#define ROW_BYTES_MAX (STREAM_RECORD_MAX - SHM_NAME_MAX - 32)

struct row_changed {
    int64_t type;
    struct bytes user;
    struct bytes values; /* as tagged.h writes them */
};

static void append(struct state *state, enum mirror_table type, struct bytes user,
                   struct bytes values)
{
    uint8_t encoded[FACT_SIZE_MAX];
    size_t size = fact_encode(&row_changed, &(struct row_changed){type, user, values}, encoded);
    topics_append(state, TOPIC_CHANGE, (struct bytes){(const char *)encoded, size});
}

/* No command stores texts that fill a row, but a damaged log could. Those become null. */
static char *put_values(char *end, const char *limit, const hotshelf_value *values, size_t count)
{
    for (const hotshelf_value *value = values; value < values + count; value++) {
        bool fits = value->type != HOTSHELF_BYTES || (ptrdiff_t)value->bytes.size <= limit - end;
        end = tagged_value(end, fits ? value : &(hotshelf_value){HOTSHELF_NULL});
    }
    return end;
}

/* A scan may read any shard's copy of the catalog. */
static bool is_given_here(const struct row_sink *sink, enum mirror_table type,
                          const hotshelf_value *first)
{
    if (!sink->root->shard)
        return true;
    return mirror_is_of_catalog(type)
               ? !sink->state || shard_owns_catalog(sink->state)
               : shard_serves_key(sink->view, sink->root,
                                  (struct bytes){first->bytes.data, first->bytes.size});
}

void row_put(struct row_sink *sink, enum mirror_table table, struct bytes user,
             const hotshelf_value *values, size_t count)
{
    if (!is_given_here(sink, table, values))
        return;
    hotshelf_value removed = reply_integer_value(sink->removed_ms);
    if (!sink->state) {
        reply_list(sink->reply, count + 1);
        for (size_t i = 0; i < count; i++)
            reply_value(sink->reply, &values[i]);
        reply_value(sink->reply, &removed);
        reply_pace(sink->reply, sink->count++);
        return;
    }
    char row[ROW_BYTES_MAX];
    char *end = put_values(row, row + sizeof row - (count + 1) * TAGGED_HEAD_MAX, values, count);
    end = tagged_value(end, &removed);
    append(sink->state, table, user, (struct bytes){row, (size_t)(end - row)});
}

static void notify(struct state *state, enum mirror_table notice, const hotshelf_value *values,
                   size_t count)
{
    char row[ROW_BYTES_MAX];
    char *end = put_values(row, row + sizeof row - count * TAGGED_HEAD_MAX, values, count);
    append(state, notice, NO_USER, (struct bytes){row, (size_t)(end - row)});
}

void changes_notify(struct state *state, enum mirror_table notice, struct bytes first,
                    struct bytes second)
{
    const hotshelf_value values[] = {reply_text_value(first), reply_text_value(second)};
    struct row_sink sink = changes_sink(state);
    if (notice == MIRROR_BEGUN || is_given_here(&sink, notice, values))
        notify(state, notice, values, second.data ? 2 : 1);
}

/*
 * A mirror may lack any period that has come, and may not yet have seen an earlier board of that
 * name dropped on the source. So this counts both as a first copy's beginning and as a drop.
 */
void changes_note_arrival(struct state *state, const struct move *move)
{
    if (!changes_are_wanted(state))
        return;
    const hotshelf_value values[] = {reply_integer_value(move->peer), reply_integer_value(move->id),
                                     reply_integer_value(move->first),
                                     reply_integer_value(move->last)};
    notify(state, MIRROR_SLOTS_ARRIVED, values, COUNT_OF(values));
    struct topics *topics = heap_edit(&state->heap, state->root->topics);
    topics->mirror_marks.begun = topics->mirror_marks.board_dropped =
        (int64_t)changes_newest(state);
}

static void notify_of_catalog(struct state *state)
{
    hotshelf_value version = reply_integer_value(shard_of(state)->catalog_newest);
    notify(state, MIRROR_CATALOG_CHANGED, &version, 1);
    struct topics *topics = heap_edit(&state->heap, state->root->topics);
    topics->mirror_marks.catalog_version = version.integer;
}

void changes_note_slots(struct state *state)
{
    if (!changes_are_wanted(state))
        return;
    const struct shard_state *shard = shard_of(state);
    bool is_undecided = shard->move.stage == MOVE_COPYING || shard->move.stage == MOVE_FROZEN;
    const struct slot_set *slots = &shard_tables_of(state)->slots;
    const hotshelf_value values[] = {
        reply_text_value((struct bytes){(const char *)slots->bits, sizeof slots->bits}),
        reply_integer_value(shard->last_move - is_undecided)};
    notify(state, MIRROR_SLOTS_CHANGED, values, COUNT_OF(values));
    notify_of_catalog(state); /* for a mirror that is new here */
}

/* A shard takes in the same version again whenever the catalog is listed afresh. */
void changes_note_catalog(struct state *state)
{
    if (changes_are_wanted(state) && state->root->shard &&
        changes_topics(state)->mirror_marks.catalog_version != shard_of(state)->catalog_newest)
        notify_of_catalog(state);
}

void changes_skip(struct state *state, uint64_t count)
{
    struct topics *topics = heap_edit(&state->heap, state->root->topics);
    hotshelf_value last =
        reply_integer_value((int64_t)topics_newest_id(&state->heap.latest, topics, TOPIC_CHANGE));
    ids_skip(&state->heap, &topics->skips[TOPIC_CHANGE], changes_newest(state), count);
    notify(state, MIRROR_IDS_SKIPPED, &last, 1);
}

bool row_scan_begins_with(const struct row_scan *scan, struct bytes name)
{
    for (size_t i = 0; i < scan->request->item_count; i++)
        if (bytes_equal(request_item(scan->request, i, 0).text, name))
            return true;
    return scan->request->item_count == 0 && scan->cursor == 0;
}

/* As an event */

static bool take_bytes(struct bytes *input, size_t size, struct bytes *taken)
{
    if (size > input->size)
        return false;
    *taken = (struct bytes){input->data, size};
    *input = (struct bytes){input->data + size, input->size - size};
    return true;
}

static bool take_text(struct bytes *input, size_t size, hotshelf_value *value)
{
    struct bytes text = {0};
    bool fits = take_bytes(input, size, &text);
    *value = reply_text_value(text);
    return fits;
}

/* False at the end, and at anything that tagged_value() does not write. */
static bool take_value(struct bytes *input, hotshelf_value *value)
{
    struct bytes part;
    if (!take_bytes(input, 1, &part))
        return false;
    uint8_t tag = (uint8_t)part.data[0];
    if (tag >= TAG_SHORT_BYTES)
        return take_text(input, tag - TAG_SHORT_BYTES, value);
    if (tag >= TAG_SMALL_INTEGER || tag == HOTSHELF_NULL) {
        *value = reply_integer_value(tag == HOTSHELF_NULL ? UNSET : tag - TAG_SMALL_INTEGER);
        return true;
    }
    uint32_t size;
    if (tag == HOTSHELF_BYTES)
        return take_bytes(input, sizeof size, &part) &&
               (memcpy(&size, part.data, sizeof size), take_text(input, size, value));
    bool is_decimal = tag == HOTSHELF_DECIMAL;
    if ((tag != HOTSHELF_INTEGER && !is_decimal) ||
        !take_bytes(input, sizeof(int64_t) + is_decimal, &part))
        return false;
    *value = (hotshelf_value){(hotshelf_type)tag};
    memcpy(&value->integer, part.data, sizeof(int64_t));
    if (is_decimal)
        value->decimal.scale = MIN((uint8_t)part.data[sizeof(int64_t)], SCALE_MAX);
    return true;
}

static const char *change_type(const void *fact)
{
    return mirror_type_word((enum mirror_table)((const struct row_changed *)fact)->type);
}

static void reply_row(struct reply *reply, const void *fact, int64_t time_ms)
{
    (void)time_ms;
    struct bytes input = ((const struct row_changed *)fact)->values;
    if (!input.data) {
        reply_null(reply);
        return;
    }
    hotshelf_value values[MIRROR_ROW_VALUES_MAX];
    size_t count = 0;
    while (count < COUNT_OF(values) && take_value(&input, &values[count]))
        count++;
    reply_record(reply, NULL, values, count, 0);
}

static const struct event_form row_event = {
    .type = change_type,
    .reply_record = reply_row,
    EVENT_PERSONAL(offsetof(struct row_changed, user), offsetof(struct row_changed, values)),
};

static const struct fact_field changed_fields[] = {
    FACT_NUMBER(struct row_changed, type, 0, MIRROR_TYPES - 1),
    FACT_OPTIONAL_NAME(struct row_changed, user),
    {FACT_FIELD_TEXT, offsetof(struct row_changed, values), 0, ROW_BYTES_MAX},
};

const struct fact_type row_changed = {.code = 0xe9, FIELDS(changed_fields), .event = &row_event};

/* Registering and restoring */

static bool apply_begun(struct state *state, const void *data)
{
    const struct mirror_begun *fact = data;
    struct topics *topics = heap_edit(&state->heap, state->root->topics);
    struct consumer_moved moved = {.consumer = fact->name,
                                   .topic = TOPIC_CHANGE,
                                   .acknowledged = (int64_t)topics_last_id(topics, TOPIC_CHANGE),
                                   .tenant = fact->tenant,
                                   .state = CONSUMER_ACTIVE,
                                   .sees_all = true};
    if (!consumer_moved.apply(state, &moved))
        return false;
    changes_notify(state, MIRROR_BEGUN, fact->name, (struct bytes){0});
    topics->mirror_marks.begun = (int64_t)changes_newest(state);
    if (state->root->shard)
        changes_note_slots(state);
    return true;
}

static const struct fact_field begun_fields[] = {
    FACT_NAME(struct mirror_begun, name),
    {FACT_FIELD_TEXT, offsetof(struct mirror_begun, tenant), 0, TENANT_NAME_MAX},
};

const struct fact_type mirror_begun = {.code = 0x6a, FIELDS(begun_fields), .apply = apply_begun};

static bool apply_restored(struct state *state, const void *data)
{
    const struct ids_restored *fact = data;
    struct root *root = state_edit_root(state);
    root->last_grant = MAX(root->last_grant, fact->grant);
    root->last_run = MAX(root->last_run, fact->ticket);
    struct topics *topics = heap_edit(&state->heap, root->topics);
    for (uint32_t topic = 0; topic < TOPIC_CHANGE; topic++) {
        uint64_t last = topics_last_id(topics, topic);
        if (topics->retention[topic].released == UINT64_MAX)
            topics_trim(state, topic, UINT64_MAX);
        if ((uint64_t)fact->event > last)
            ids_skip(&state->heap, &topics->skips[topic], topics->streams[topic].newest,
                     (uint64_t)fact->event - last);
    }
    return true;
}

static const struct fact_field restored_fields[] = {
    FACT_NUMBER(struct ids_restored, grant, 0, UINT48_MAX),
    FACT_NUMBER(struct ids_restored, ticket, 0, UINT48_MAX),
    FACT_NUMBER(struct ids_restored, event, 0, IDS_SKIPPED_MAX),
};

const struct fact_type ids_restored = {
    .code = 0x6b,
    FIELDS(restored_fields),
    .apply = apply_restored,
};

static bool load_marks(struct loader *loader, const void *data)
{
    struct topics *topics = heap_edit(&loader->state->heap, loader->state->root->topics);
    topics->mirror_marks = *(const struct mirror_marks *)data;
    return loader->owed == 0;
}

static const struct fact_field marks_fields[] = {
    FACT_NUMBER(struct mirror_marks, begun, 0, INT64_MAX - 1),
    FACT_NUMBER(struct mirror_marks, board_dropped, 0, INT64_MAX - 1),
    FACT_OPTIONAL(struct mirror_marks, catalog_version, 0, INT64_MAX - 1),
};

const struct fact_type mirror_marks_kept = {.code = 0xe8, FIELDS(marks_fields), .load = load_marks};
