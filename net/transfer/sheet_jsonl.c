#include "engine/status.h"
#include "net/cli/json.h"
#include "net/transfer/guard.h"
#include "net/transfer/sheet.h"

struct walk {
    struct sheet_file *sheet;
    json_tokener *tokener;
    GHashTable *columns; /* by key, as loose matching is slow */
    GPtrArray *decoded;  /* what the row's cells point to, besides its object */
};

static int column_of(struct walk *walk, const char *key)
{
    int *known = g_hash_table_lookup(walk->columns, key);
    if (known)
        return *known;
    int column = sheet_find_column(walk->sheet, key);
    if (column == SHEET_NO_COLUMN)
        sheet_refuse_heading(walk->sheet, key);
    g_hash_table_insert(walk->columns, g_strdup(key), g_memdup2(&column, sizeof column));
    return column;
}

static struct bytes string_of(json_object *value)
{
    return (struct bytes){json_object_get_string(value), (size_t)json_object_get_string_len(value)};
}

/* Null unless it is {"base64": ...}. */
static struct bytes decode_binary(struct walk *walk, json_object *value)
{
    json_object *encoded = json_object_object_get(value, "base64");
    if (!json_object_is_type(encoded, json_type_string) || json_object_object_length(value) != 1)
        return (struct bytes){0};
    gsize size;
    guchar *decoded = g_base64_decode(json_object_get_string(encoded), &size);
    g_ptr_array_add(walk->decoded, decoded);
    return (struct bytes){(const char *)decoded, size};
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
    *cell =
        (struct cell){type <= COLUMN_TEXT ? decode_binary(walk, value) : (struct bytes){0}, true};
    if (cell->text.data)
        return NULL;
    /* json-c gives the nearest of these for a whole number that is larger still. */
    if (json_object_is_type(value, json_type_int) &&
        (json_object_get_uint64(value) == UINT64_MAX || json_object_get_int64(value) == INT64_MIN))
        return "is too long for a number; put it in quotes";
    if (type == COLUMN_NAME && !json_object_is_type(value, json_type_int))
        return "must be text or a whole number";
    cell->text = bytes_of(json_line(value));
    return NULL;
}

static bool take_object(struct walk *walk, json_object *object)
{
    struct sheet_file *sheet = walk->sheet;
    uint32_t faults = sheet->faults;
    memset(sheet->cells, 0, sizeof sheet->cells);
    g_ptr_array_set_size(walk->decoded, 0);
    json_object_iter member;
    json_object_object_foreachC(object, member)
    {
        int column = column_of(walk, member.key);
        const char *problem =
            column < 0 ? NULL
            : sheet->cells[column].text.data
                ? "is given twice"
                : take_value(walk, member.val, sheet->columns[column].type, &sheet->cells[column]);
        if (problem)
            sheet_fault(sheet, column, "it %s", problem);
    }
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
    if (json_object_is_type(object, json_type_object) && end == line.size)
        return object;
    if (error == json_tokener_success || error == json_tokener_continue)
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
    g_hash_table_unref(walk.columns);
    g_ptr_array_unref(walk.decoded);
}
