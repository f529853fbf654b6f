#include "net/connectors/mapping/change_record.h"

#include "net/connectors/mapping/number_text.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/json.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Twice MySQL's limits. Each row hashes these names. */
#define KEY_COLUMNS_MAX 32
#define COLUMN_NAME_MAX 384

static json_object *member(json_object *object, const char *key)
{
    return json_object_object_get(object, key);
}

static bool has(json_object *object, const char *key)
{
    return json_object_object_get_ex(object, key, NULL);
}

static bool is_text(json_object *value, const char *text)
{
    return bytes_equal(json_bytes(value), bytes_of(text));
}

/* Zero for what is no array. */
static size_t length_of(json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

static bool is_wrapped(json_object *value)
{
    return has(value, "payload") && has(value, "schema");
}

enum map_format change_record_format(json_object *value)
{
    json_object *record = is_wrapped(value) ? member(value, "payload") : value;
    if (has(record, "op") && json_object_is_type(member(record, "source"), json_type_object))
        return MAP_DEBEZIUM;
    return has(value, "isDdl") && has(value, "data") ? MAP_CANAL : MAP_JSON;
}

/* Hashing */

static uint64_t hash_bytes(struct bytes bytes, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes.data, bytes.size, seed);
}

/* An object's hash is the sum of its members', so their order does not count. */
static uint64_t hash_member(const char *key, json_object *value, uint64_t seed)
{
    seed = hash_bytes(bytes_of(key), seed);
    if (json_object_is_type(value, json_type_string))
        return hash_bytes(json_bytes(value), seed);
    return hash_bytes(bytes_of(json_line(value)), ~seed);
}

static bool is_among(const char *key, const char *const *keys)
{
    return keys && g_strv_contains(keys, key);
}

/* Leaves out the members `except`, and takes others from `instead` if that has them. */
static uint64_t hash_object(json_object *object, const char *const *except, json_object *instead,
                            uint64_t seed)
{
    uint64_t sum = seed;
    if (!json_object_is_type(object, json_type_object))
        return hash_member("", object, seed);
    json_object_iter each;
    json_object_object_foreachC(object, each)
    {
        json_object *value = has(instead, each.key) ? member(instead, each.key) : each.val;
        sum += is_among(each.key, except) ? 0 : hash_member(each.key, value, seed);
    }
    return sum;
}

static uint64_t hash_members(json_object *object, const char *const *keys, uint64_t seed)
{
    for (; *keys; keys++)
        seed = hash_member(*keys, member(object, *keys), seed);
    return seed;
}

#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Debezium */

static json_object *decimal_of(json_object *base64, json_object *scale)
{
    g_autoptr(GString) text = g_string_new("");
    if (!scale || !number_append_base64(text, json_bytes(base64), json_object_get_int(scale)))
        return NULL;
    return json_object_new_double_s(g_ascii_strtod(text->str, NULL), text->str);
}

/* As text, so that a map which converts the number itself does not convert it again. */
static json_object *time_of(json_object *number, int64_t per_ms)
{
    int64_t time_ms = json_object_get_int64(number) / per_ms;
    bool is_time =
        json_object_is_type(number, json_type_int) && time_ms >= 0 && time_ms <= TIME_MAX_MS;
    return is_time ? json_object_new_string(decoded_time(time_ms).text) : NULL;
}

/* Null to leave it as it is. */
static json_object *readable(json_object *value, json_object *schema)
{
    json_object *type = member(schema, "name");
    if (is_text(type, "org.apache.kafka.connect.data.Decimal"))
        return decimal_of(value, member(member(schema, "parameters"), "scale"));
    if (is_text(type, "io.debezium.data.VariableScaleDecimal"))
        return decimal_of(member(value, "value"), member(value, "scale"));
    if (is_text(type, "io.debezium.time.MicroTimestamp"))
        return time_of(value, 1000);
    return is_text(type, "io.debezium.time.NanoTimestamp") ? time_of(value, 1000000) : NULL;
}

static void make_readable(json_object *object, json_object *schema)
{
    json_object *fields = member(schema, "fields");
    for (size_t i = 0; i < length_of(fields); i++) {
        json_object *field = json_object_array_get_idx(fields, i);
        const char *name = json_bytes(member(field, "field")).data;
        json_object *value = name ? member(object, name) : NULL;
        json_object *better = value ? readable(value, field) : NULL;
        if (better)
            json_object_object_add(object, name, better);
        else if (value)
            make_readable(value, field);
    }
}

json_object *debezium_unwrap(json_object *value)
{
    if (!is_wrapped(value))
        return value;
    make_readable(member(value, "payload"), member(value, "schema"));
    return member(value, "payload");
}

bool debezium_is_ddl(json_object *record)
{
    return has(record, "source") && has(record, "ddl");
}

struct change debezium_change(json_object *record, struct bytes key)
{
    json_object *source = member(record, "source");
    uint64_t table = hash_members(source, KEYS("name", "db", "schema", "table", "collection"), 0);
    uint64_t after = hash_object(member(record, "after"), NULL, NULL, table);
    uint64_t before = hash_object(member(record, "before"), NULL, NULL, table);
    /* These say how far the connector had got, and differ once it has restarted. */
    uint64_t position =
        hash_object(source, KEYS("version", "sequence", "snapshot", "xmin"), NULL, table);
    uint64_t row = key.data ? hash_bytes(key, table) : after;
    uint64_t parts[] = {position, row, before, after, hash_members(record, KEYS("op"), 0)};
    XXH128_hash_t digest = XXH3_128bits(parts, sizeof parts);
    return (struct change){{digest.low64, digest.high64},
                           row,
                           after,
                           .is_snapshot = is_text(member(record, "op"), "r")};
}

/* Canal */

bool canal_open(struct canal_rows *rows, json_object *record)
{
    json_object *names = member(record, "pkNames");
    for (size_t i = 0; i < length_of(names); i++)
        if (i == KEY_COLUMNS_MAX ||
            json_bytes(json_object_array_get_idx(names, i)).size > COLUMN_NAME_MAX)
            return false;
    uint64_t table = hash_members(record, KEYS("database", "table"), 0);
    *rows = (struct canal_rows){record, json_object_get(member(record, "data")),
                                json_object_get(member(record, "old")), table,
                                hash_members(record, KEYS("es"), table)};
    return true;
}

static int64_t integer_of(json_object *value)
{
    return json_object_is_type(value, json_type_int) ? json_object_get_int64(value) : 0;
}

static uint64_t hash_primary_key(json_object *record, json_object *row, uint64_t table)
{
    json_object *names = member(record, "pkNames");
    uint64_t hash = length_of(names) > 0 ? table : hash_object(row, NULL, NULL, table);
    for (size_t i = 0; i < length_of(names); i++) {
        const char *name = json_bytes(json_object_array_get_idx(names, i)).data;
        hash = name ? hash_member(name, member(row, name), hash) : hash;
    }
    return hash;
}

bool canal_next(struct canal_rows *rows, struct change *change)
{
    size_t at = rows->next++;
    if (at >= length_of(rows->data))
        return false;
    json_object *record = rows->record;
    json_object *row = json_object_array_get_idx(rows->data, at);
    json_object *old = at < length_of(rows->old) ? json_object_array_get_idx(rows->old, at) : NULL;
    json_object_object_add(record, "data", json_object_get(row));
    json_object_object_add(record, "old", json_object_get(old));

    /* A row's absence has the second in it, so an old INSERT never goes on from a later DELETE. */
    json_object *type = member(record, "type");
    *change = (struct change){
        .row = hash_primary_key(record, row, rows->table),
        .after = is_text(type, "DELETE") ? rows->second : hash_object(row, NULL, NULL, rows->table),
        .before = is_text(type, "INSERT") ? rows->second : hash_object(row, NULL, old, rows->table),
        .batch = integer_of(member(record, "id")),
        .sent_ms = integer_of(member(record, "ts")),
    };
    uint64_t parts[] = {change->row, change->before, change->after, rows->second};
    XXH128_hash_t digest = XXH3_128bits(parts, sizeof parts);
    change->digest[0] = digest.low64;
    change->digest[1] = digest.high64;
    if (change->before == change->after)
        change->before = 0;
    return true;
}

void canal_close(struct canal_rows *rows)
{
    json_object_put(rows->data);
    json_object_put(rows->old);
}
