#include "net/connectors/sql/mirror.h"

#include <inttypes.h>

#define UNWRITTEN_MAX 50000

void mirror_init(struct mirror *mirror)
{
    for (size_t i = 0; i < TABLES; i++)
        upserts_init(&mirror->upserts[i], &tables[i]);
}

void mirror_free(struct mirror *mirror)
{
    for (size_t i = 0; i < TABLES; i++)
        upserts_free(&mirror->upserts[i]);
    database_free(&mirror->database);
    mirror_close_shards(mirror);
    hotshelf_close(mirror->entry);
}

void mirror_close_shards(struct mirror *mirror)
{
    for (struct shard_link *shard = mirror->shards; shard < mirror->shards + SHARDS_MAX; shard++) {
        if (shard->handle != mirror->entry)
            hotshelf_close(shard->handle);
        shard->handle = NULL;
        shard->is_running = false;
        shard->hold = (struct hold){0};
    }
    mirror->catalog = mirror->shards;
    mirror_choose(mirror, mirror->catalog);
}

bool mirror_fail(struct mirror *mirror, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(mirror->database.failure.text, sizeof mirror->database.failure.text, format,
                arguments);
    va_end(arguments);
    return false;
}

bool mirror_stop(struct mirror *mirror, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    mirror->needs_person = true;
    return mirror_fail(mirror, "%s", cause);
}

int mirror_report(const struct mirror *mirror)
{
    return cli_error(mirror->needs_person ? CLI_FAILED : CLI_UNUSABLE, "%s",
                     mirror->database.failure.text);
}

/* The state's numbers are its last members, and the table's last columns. */
#define FIRST_NUMBER 2
#define NUMBERS                                                                                    \
    ((sizeof(struct mirror_state) - offsetof(struct mirror_state, schema_version)) /               \
     sizeof(int64_t))

static char *numbers_of(struct mirror_state *state)
{
    return (char *)state + offsetof(struct mirror_state, schema_version);
}

static bool take_state(const struct table *table, const hotshelf_value *row, void *context)
{
    INVARIANT(table->width == FIRST_NUMBER + NUMBERS);
    struct mirror_state *state = context;
    state->consumer_size = typed_keep(&state->consumer, typed_bytes(&row[1])).size;
    int64_t numbers[NUMBERS];
    for (size_t i = 0; i < NUMBERS; i++)
        numbers[i] =
            row[FIRST_NUMBER + i].type == HOTSHELF_INTEGER ? row[FIRST_NUMBER + i].integer : 0;
    memcpy(numbers_of(state), numbers, sizeof numbers);
    return true;
}

static bool is_sound(int64_t number)
{
    return number >= 0 && number <= INT64_MAX / 2;
}

/* A null stands for all slots. */
static bool take_position(const struct table *table, const hotshelf_value *row, void *context)
{
    struct mirror *mirror = context;
    const hotshelf_value *slots = COLUMN(table, row, "slots");
    bool is_well =
        typed_integer(row) < SHARDS_MAX &&
        (slots->type == HOTSHELF_NULL || decoded_bytes(slots).size == sizeof(struct slot_set));
    for (const hotshelf_value *number = row; number < slots; number++)
        is_well &= number->type == HOTSHELF_INTEGER && is_sound(number->integer);
    if (!is_well) {
        mirror->needs_person = true;
        return true;
    }
    struct shard_link *shard = &mirror->shards[row->integer];
    shard->at = (struct shard_position){row[1].integer, row[2].integer, row[3].integer,
                                        row[4].integer, row[5].integer, row[6].integer};
    if (slots->type == HOTSHELF_NULL)
        slot_set_put(&shard->at.slots, ALL_SLOTS, true);
    else
        memcpy(&shard->at.slots, slots->bytes.data, sizeof shard->at.slots);
    shard->stored = shard->at;
    return true;
}

static bool add_position(struct mirror *mirror, struct shard_link *shard)
{
    const struct shard_position *at = &shard->at;
    if (at->change_id == 0 || memcmp(at, &shard->stored, sizeof *at) == 0)
        return true;
    shard->stored = *at;
    const hotshelf_value row[] = {
        hotshelf_arg_integer(shard - mirror->shards),
        hotshelf_arg_integer(at->log),
        hotshelf_arg_integer(at->change_id),
        hotshelf_arg_integer(at->settled_id),
        hotshelf_arg_integer(at->has_gap),
        hotshelf_arg_integer(at->last_move),
        hotshelf_arg_integer(at->catalog_version),
        slot_set_count(&at->slots, ALL_SLOTS) == HASH_SLOTS
            ? (hotshelf_value){0}
            : words_arg((struct bytes){(const char *)at->slots.bits, sizeof at->slots.bits})};
    return mirror_add(mirror, &tables[TABLE_SHARDS], row);
}

void mirror_clear_positions(struct mirror *mirror)
{
    for (struct shard_link *shard = mirror->shards; shard < mirror->shards + SHARDS_MAX; shard++)
        if (shard->at.change_id > 0 || shard->stored.change_id > 0)
            shard->at = shard->stored = (struct shard_position){0};
}

/* If another connector commits in between, `commits` is the older, and so fences this one off. */
bool mirror_load(struct mirror *mirror)
{
    struct database *database = &mirror->database;
    mirror->state = (struct mirror_state){0};
    mirror_clear_positions(mirror);
    if (!table_read(database, &tables[TABLE_MIRROR], ALL_ROWS(""), take_state, &mirror->state) ||
        !table_read(database, &tables[TABLE_SHARDS], ALL_ROWS(""), take_position, mirror))
        return false;
    int64_t numbers[NUMBERS];
    memcpy(numbers, numbers_of(&mirror->state), sizeof numbers);
    bool is_well = mirror->state.tables_copied <= COPY_STEPS;
    for (size_t i = 0; i < NUMBERS; i++)
        is_well &= is_sound(numbers[i]);
    return (is_well && !mirror->needs_person) ||
           mirror_stop(mirror, "%s: %s has a number that cannot be right", database->place,
                       is_well ? "a row of hotshelf_shards" : "the row of hotshelf_mirror");
}

bool mirror_open(struct mirror *mirror)
{
    struct database *database = &mirror->database;
    int64_t version;
    if (!schema_read_version(database, &version))
        return false;
    if (version < 0 || version > SCHEMA_VERSION)
        return mirror_stop(mirror,
                           "%s has schema version %" PRId64 ", and this release knows up to %d",
                           database->place, version, SCHEMA_VERSION);
    if (version < SCHEMA_VERSION && database->access != DATABASE_WRITE)
        return mirror_stop(mirror, "%s has %s; run hotshelf sql sync first", database->place,
                           version == 0 ? "no mirror yet" : "an older schema, which sync migrates");
    return schema_migrate(database, version) && mirror_load(mirror);
}

bool mirror_lock(struct mirror *mirror)
{
    struct database *database = &mirror->database;
    if (mirror->is_in_transaction)
        return true;
    if (!database_begin(database) ||
        !DATABASE_RUN(database,
                      "UPDATE hotshelf_mirror SET commits = commits + 1 WHERE commits = ?",
                      hotshelf_arg_integer(mirror->state.commits++)))
        return false;
    mirror->is_in_transaction = true;
    return database->changed == 1 || mirror_give_way(mirror);
}

bool mirror_give_way(struct mirror *mirror)
{
    mirror->is_overtaken = true;
    return mirror_fail(mirror, "another connector writes to %s", mirror->database.place);
}

bool mirror_add(struct mirror *mirror, const struct table *table, const hotshelf_value *row)
{
    upserts_add(&mirror->upserts[table - tables], row);
    return ++mirror->unwritten < UNWRITTEN_MAX || mirror_flush(mirror);
}

bool mirror_flush(struct mirror *mirror)
{
    bool is_well = mirror_lock(mirror);
    for (size_t i = 0; i < TABLES && is_well; i++)
        is_well = upserts_write(&mirror->upserts[i], &mirror->database);
    mirror->unwritten = 0;
    return is_well;
}

bool mirror_commit(struct mirror *mirror)
{
    if (!mirror_lock(mirror))
        return false;
    for (size_t i = 0; i < SHARDS_MAX; i++)
        if (!add_position(mirror, &mirror->shards[i]))
            return false;
    const struct table *table = &tables[TABLE_MIRROR];
    hotshelf_value row[FIRST_NUMBER + NUMBERS] = {hotshelf_arg_integer(1), mirror_consumer(mirror)};
    int64_t numbers[NUMBERS];
    memcpy(numbers, numbers_of(&mirror->state), sizeof numbers);
    for (size_t i = 0; i < NUMBERS; i++)
        if (numbers[i] != 0 || table->columns[FIRST_NUMBER + i].type != SQL_TIME)
            row[FIRST_NUMBER + i] = hotshelf_arg_integer(numbers[i]);
    if (!mirror_add(mirror, table, row) || !mirror_flush(mirror) ||
        !database_commit(&mirror->database))
        return false;
    mirror->is_in_transaction = false;
    return true;
}

void mirror_roll_back(struct mirror *mirror)
{
    database_disconnect(&mirror->database);
    for (size_t i = 0; i < TABLES; i++)
        upserts_clear(&mirror->upserts[i]);
    mirror->unwritten = 0;
    mirror->is_in_transaction = false;
}

hotshelf_value mirror_name_aside(const struct mirror *mirror, hotshelf_value name,
                                 const struct table *table, struct row_list *old)
{
    int64_t removed_ms = typed_integer(COLUMN(table, row_list_at(old, 0), "removed_at"));
    g_autoptr(GString) text = g_string_new_len(name.bytes.data, (gssize)name.bytes.size);
    g_string_append_printf(text, "@%s#%" PRId64, date_text(CLAMP(removed_ms, 0, TIME_MAX_MS)).text,
                           mirror->shard->at.change_id);
    return sql_value_keep(words_arg((struct bytes){text->str, text->len}), old->texts);
}
