#include "engine/values/status.h"
#include "net/connectors/files/cell_text.h"
#include "net/connectors/files/headings.h"
#include "net/connectors/files/json_lint.h"
#include "net/toolkit/json.h"

/* What is known of a key, as loose matching is slow. */
struct key {
    int column;
    uint32_t resembled; /* a bit for each column, if it is none */
    bool is_noted, is_refused;
};

struct walk {
    struct sheet_file *sheet;
    json_tokener *tokener;
    GHashTable *keys;   /* of struct key, by name */
    GPtrArray *decoded; /* what the row's cells point to, besides its object */
};

/* Null after a fault. */
static struct key *key_named(struct walk *walk, const char *name)
{
    struct sheet_file *sheet = walk->sheet;
    struct key *key = g_hash_table_lookup(walk->keys, name);
    if (key)
        return key;
    if (g_hash_table_size(walk->keys) == SHEET_HEADINGS_MAX) {
        sheet_fault(sheet, SHEET_NO_COLUMN, "a file may have %d different keys",
                    SHEET_HEADINGS_MAX);
        return NULL;
    }
    key = g_new0(struct key, 1);
    key->column = headings_find(sheet, name);
    if (key->column == SHEET_NO_COLUMN)
        key->resembled = headings_resembled(sheet, name);
    else if (key->column >= 0)
        headings_take(sheet, key->column);
    g_hash_table_insert(walk->keys, g_strdup(name), key);
    return key;
}

static struct bytes string_of(json_object *value)
{
    return (struct bytes){json_object_get_string(value), (size_t)json_object_get_string_len(value)};
}

/* Returns null, or the problem. */
static const char *take_binary(struct walk *walk, json_object *encoded, struct cell *cell)
{
    size_t size;
    char *decoded = json_object_is_type(encoded, json_type_string)
                        ? guard_decode(string_of(encoded), &size)
                        : NULL;
    if (!decoded)
        return GUARD_NOT_BASE64;
    g_ptr_array_add(walk->decoded, decoded);
    *cell = (struct cell){{decoded, size}, true};
    return NULL;
}

/* Returns null, or the problem. */
static const char *take_value(struct walk *walk, json_object *value, enum column_type type,
                              struct cell *cell)
{
    if (value && type == COLUMN_DERIVED)
        cell->text = BYTES(""); /* only that it is there matters */
    if (!value || type == COLUMN_DERIVED)
        return NULL;
    if (json_object_is_type(value, json_type_string)) {
        *cell = (struct cell){string_of(value), type <= COLUMN_TEXT};
        if (cell->text.size == 0 && type != COLUMN_TEXT)
            *cell = (struct cell){0};
        return type > COLUMN_TEXT && memchr(string_of(value).data, 0, cell->text.size)
                   ? "has a zero byte"
                   : NULL;
    }
    json_object *encoded;
    if (type <= COLUMN_TEXT && json_object_object_get_ex(value, "base64", &encoded) &&
        json_object_object_length(value) == 1)
        return take_binary(walk, encoded, cell);
    /* json-c gives the nearest of these for a whole number that is larger still. */
    if (json_object_is_type(value, json_type_int) &&
        (json_object_get_uint64(value) == UINT64_MAX || json_object_get_int64(value) == INT64_MIN))
        return "is too long for a number; put it in quotes";
    if (type == COLUMN_NAME && !json_object_is_type(value, json_type_int))
        return "must be text or a whole number";
    *cell = (struct cell){bytes_of(json_line(value)), true};
    return NULL;
}

/* `given` has a bit for each column that the row has a key for. */
static void pass_over_extras(struct walk *walk, json_object *object, uint32_t given)
{
    json_object_iter member;
    json_object_object_foreachC(object, member)
    {
        struct key *key = g_hash_table_lookup(walk->keys, member.key);
        uint32_t missing = key->resembled & ~given;
        bool *is_said = missing ? &key->is_refused : &key->is_noted;
        if (key->column == SHEET_NO_COLUMN && !*is_said)
            headings_pass_over(walk->sheet, member.key, missing);
        *is_said = true;
    }
}

static bool take_object(struct walk *walk, json_object *object)
{
    struct sheet_file *sheet = walk->sheet;
    uint32_t faults = sheet->faults;
    uint32_t given = 0;
    bool has_extras = false;
    memset(sheet->cells, 0, sizeof sheet->cells);
    g_ptr_array_set_size(walk->decoded, 0);
    json_object_iter member;
    json_object_object_foreachC(object, member)
    {
        const struct key *key = key_named(walk, member.key);
        if (!key)
            return false;
        int column = key->column;
        has_extras |= column == SHEET_NO_COLUMN;
        if (column < 0)
            continue;
        const char *problem =
            given >> column & 1
                ? "is given twice"
                : take_value(walk, member.val, sheet->columns[column].type, &sheet->cells[column]);
        given |= 1U << column;
        if (problem)
            sheet_fault(sheet, column, "it %s", problem);
    }
    if (has_extras)
        pass_over_extras(walk, object, given);
    return sheet->faults == faults;
}

/* Null after a fault. */
static json_object *parse_line(struct walk *walk, struct bytes line, size_t indent)
{
    if (line.size > SHEET_ROW_MAX) {
        sheet_fault(walk->sheet, SHEET_NO_COLUMN, "a line may have 1 MiB");
        return NULL;
    }
    json_tokener_reset(walk->tokener);
    json_object *object = json_tokener_parse_ex(walk->tokener, line.data, (int)line.size);
    enum json_tokener_error error = json_tokener_get_error(walk->tokener);
    size_t end = json_tokener_get_parse_end(walk->tokener);
    bool is_whole = json_object_is_type(object, json_type_object) && end == line.size;
    g_autofree char *problem = is_whole ? json_lint(line, object) : NULL;
    if (is_whole && !problem)
        return object;
    if (problem)
        sheet_fault(walk->sheet, SHEET_NO_COLUMN, "%s", problem);
    else if (error == json_tokener_success || error == json_tokener_continue)
        sheet_fault(walk->sheet, SHEET_NO_COLUMN, "each line must be one whole JSON object");
    else
        sheet_fault(walk->sheet, SHEET_NO_COLUMN, "at character %ld: %s",
                    g_utf8_strlen(line.data - indent, (gssize)(indent + end)) + 1,
                    json_tokener_error_desc(error));
    json_object_put(object);
    return NULL;
}

void sheet_jsonl_walk(struct sheet_file *sheet, sheet_visitor *visit, void *context)
{
    struct walk walk = {sheet, json_tokener_new(),
                        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                        g_ptr_array_new_with_free_func(g_free)};
    json_tokener_set_flags(walk.tokener, JSON_TOKENER_STRICT);
    sheet->offset = 0;
    bool goes_on = true;
    for (sheet->line = 1;
         goes_on && sheet->offset < sheet->text.size && sheet->faults < SHEET_FAULTS_MAX;
         sheet->line++) {
        struct bytes whole = sheet_next_line(sheet);
        struct bytes line = guard_trim(whole);
        json_object *object =
            line.size > 0 ? parse_line(&walk, line, (size_t)(line.data - whole.data)) : NULL;
        if (object && take_object(&walk, object))
            goes_on = visit(context);
        json_object_put(object);
    }
    json_tokener_free(walk.tokener);
    g_hash_table_unref(walk.keys);
    g_ptr_array_unref(walk.decoded);
}
