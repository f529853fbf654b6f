/* Walks the rows of a JSON Lines file. */
#include "engine/values/status.h"
#include "net/connectors/files/cell_text.h"
#include "net/connectors/files/headings.h"
#include "net/toolkit/json.h"
#include "net/toolkit/json_lint.h"

/* Caches a key's column, since matching headings is slow. */
struct jsonl_key {
    int column;
    uint32_t resembled; /* a bit for each column, if it is none */
    bool is_noted, is_refused;
};

struct jsonl_walk {
    struct row_file *file;
    json_tokener *tokener;
    GHashTable *keys;   /* of struct key, by name */
    GPtrArray *decoded; /* what the row's cells point to, besides its object */
};

/* Null after a fault. */
static struct jsonl_key *key_named(struct jsonl_walk *walk, const char *name)
{
    struct row_file *file = walk->file;
    struct jsonl_key *key = g_hash_table_lookup(walk->keys, name);
    if (key)
        return key;
    if (g_hash_table_size(walk->keys) == ROW_FILE_HEADINGS_MAX) {
        row_file_fault(file, ROW_FILE_NO_COLUMN, "a file may have %d different keys",
                       ROW_FILE_HEADINGS_MAX);
        return NULL;
    }
    key = g_new0(struct jsonl_key, 1);
    key->column = headings_find(file, name);
    if (key->column == ROW_FILE_NO_COLUMN)
        key->resembled = headings_resembled(file, name);
    else if (key->column >= 0)
        headings_take(file, key->column);
    g_hash_table_insert(walk->keys, g_strdup(name), key);
    return key;
}

static struct bytes string_of(json_object *value)
{
    return (struct bytes){json_object_get_string(value), (size_t)json_object_get_string_len(value)};
}

/* Returns null, or the problem. */
static const char *take_binary(struct jsonl_walk *walk, json_object *encoded,
                               struct file_cell *cell)
{
    size_t size;
    char *decoded = json_object_is_type(encoded, json_type_string)
                        ? cell_text_decode_base64(string_of(encoded), &size)
                        : NULL;
    if (!decoded)
        return CELL_TEXT_NOT_BASE64;
    g_ptr_array_add(walk->decoded, decoded);
    *cell = (struct file_cell){{decoded, size}, true};
    return NULL;
}

/* Returns null, or the problem. */
static const char *take_value(struct jsonl_walk *walk, json_object *value, enum column_type type,
                              struct file_cell *cell)
{
    if (value && type == COLUMN_DERIVED)
        cell->text = BYTES(""); /* only that it is there matters */
    if (!value || type == COLUMN_DERIVED)
        return NULL;
    if (json_object_is_type(value, json_type_string)) {
        *cell = (struct file_cell){string_of(value), type <= COLUMN_TEXT};
        if (cell->text.size == 0 && type != COLUMN_TEXT)
            *cell = (struct file_cell){0};
        return type > COLUMN_TEXT && memchr(string_of(value).data, 0, cell->text.size)
                   ? "has a zero byte"
                   : NULL;
    }
    json_object *encoded;
    if (type <= COLUMN_TEXT && json_object_object_get_ex(value, "base64", &encoded) &&
        json_object_object_length(value) == 1)
        return take_binary(walk, encoded, cell);
    /* json-c clamps a whole number that is out of range to one of these. */
    if (json_object_is_type(value, json_type_int) &&
        (json_object_get_uint64(value) == UINT64_MAX || json_object_get_int64(value) == INT64_MIN))
        return "is too long for a number; put it in quotes";
    if (type == COLUMN_NAME && !json_object_is_type(value, json_type_int))
        return "must be text or a whole number";
    *cell = (struct file_cell){bytes_of(json_line(value)), true};
    return NULL;
}

/* `given` has a bit for each column that the row has a key for. */
static void pass_over_extras(struct jsonl_walk *walk, json_object *object, uint32_t given)
{
    json_object_iter member;
    json_object_object_foreachC(object, member)
    {
        struct jsonl_key *key = g_hash_table_lookup(walk->keys, member.key);
        uint32_t missing = key->resembled & ~given;
        bool *is_said = missing ? &key->is_refused : &key->is_noted;
        if (key->column == ROW_FILE_NO_COLUMN && !*is_said)
            headings_pass_over(walk->file, member.key, missing);
        *is_said = true;
    }
}

static bool take_object(struct jsonl_walk *walk, json_object *object)
{
    struct row_file *file = walk->file;
    uint32_t faults = file->faults;
    uint32_t given = 0;
    bool has_extras = false;
    memset(file->cells, 0, sizeof file->cells);
    g_ptr_array_set_size(walk->decoded, 0);
    json_object_iter member;
    json_object_object_foreachC(object, member)
    {
        const struct jsonl_key *key = key_named(walk, member.key);
        if (!key)
            return false;
        int column = key->column;
        has_extras |= column == ROW_FILE_NO_COLUMN;
        if (column < 0)
            continue;
        const char *problem =
            given >> column & 1
                ? "is given twice"
                : take_value(walk, member.val, file->columns[column].type, &file->cells[column]);
        given |= 1U << column;
        if (problem)
            row_file_fault(file, column, "it %s", problem);
    }
    if (has_extras)
        pass_over_extras(walk, object, given);
    return file->faults == faults;
}

/* Null after a fault. */
static json_object *parse_line(struct jsonl_walk *walk, struct bytes line, size_t indent)
{
    if (line.size > ROW_FILE_ROW_MAX) {
        row_file_fault(walk->file, ROW_FILE_NO_COLUMN, "a line may have 1 MiB");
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
        row_file_fault(walk->file, ROW_FILE_NO_COLUMN, "%s", problem);
    else if (error == json_tokener_success || error == json_tokener_continue)
        row_file_fault(walk->file, ROW_FILE_NO_COLUMN, "each line must be one whole JSON object");
    else
        row_file_fault(walk->file, ROW_FILE_NO_COLUMN, "at character %ld: %s",
                       g_utf8_strlen(line.data - indent, (gssize)(indent + end)) + 1,
                       json_tokener_error_desc(error));
    json_object_put(object);
    return NULL;
}

void row_file_jsonl_walk(struct row_file *file, row_file_visitor *visit, void *context)
{
    struct jsonl_walk walk = {file, json_tokener_new(),
                              g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                              g_ptr_array_new_with_free_func(g_free)};
    json_tokener_set_flags(walk.tokener, JSON_TOKENER_STRICT);
    file->offset = 0;
    bool goes_on = true;
    for (file->line = 1;
         goes_on && file->offset < file->text.size && file->faults < ROW_FILE_FAULTS_MAX;
         file->line++) {
        struct bytes whole = row_file_next_line(file);
        struct bytes line = cell_text_trim(whole);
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
