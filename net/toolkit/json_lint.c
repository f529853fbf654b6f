#include "net/toolkit/json_lint.h"

#include "engine/values/status.h"

#include <glib.h>

#define ESCAPE_SIZE 6 /* of \u0041 */

struct json_scan {
    const char *at, *end;
    struct bytes string; /* the last one, with its quotes */
    bool has_zero;       /* in that */
    size_t keys;
    GPtrArray *objects; /* optional: for each open object, the keys seen so far */
};

/* The value of the \u escape at the current position, or -1. */
static int32_t code_unit(const struct json_scan *scan)
{
    if (scan->end - scan->at < ESCAPE_SIZE || scan->at[0] != '\\' || scan->at[1] != 'u')
        return -1;
    int32_t unit = 0;
    for (size_t i = 2; i < ESCAPE_SIZE; i++)
        unit = unit * 16 + g_ascii_xdigit_value(scan->at[i]);
    return unit;
}

/* False for half of a surrogate pair, in place of which json-c puts U+FFFD. */
static bool take_string(struct json_scan *scan)
{
    const char *start = scan->at++;
    bool wants_low = false;
    scan->has_zero = false;
    for (;;) {
        int32_t unit = code_unit(scan);
        if (wants_low != (unit >= 0xdc00 && unit <= 0xdfff))
            return false;
        if (scan->at >= scan->end || *scan->at == '"')
            break;
        wants_low = unit >= 0xd800 && unit < 0xdc00;
        scan->has_zero |= unit == 0;
        scan->at += unit >= 0 ? ESCAPE_SIZE : *scan->at == '\\' ? 2 : 1;
    }
    scan->string = (struct bytes){start, (size_t)(scan->at + 1 - start)};
    return true;
}

/* Without escapes, one pass with no branches counts the colons outside strings. */
static bool is_plainly_good(struct bytes text, size_t keys)
{
    if (memchr(text.data, '\\', text.size) || memchr(text.data, '\'', text.size))
        return false;
    size_t colons = 0;
    bool is_outside = true;
    for (size_t i = 0; i < text.size; i++) {
        is_outside ^= text.data[i] == '"';
        colons += (size_t)(is_outside & (text.data[i] == ':'));
    }
    return colons == keys;
}

static char *take_key(struct json_scan *scan)
{
    scan->keys++;
    if (scan->has_zero)
        return g_strdup("a key has \\u0000 in it");
    if (!scan->objects)
        return NULL;
    g_autofree char *quoted = g_strndup(scan->string.data, scan->string.size);
    json_object *string = json_tokener_parse(quoted);
    char *key = g_strdup(string ? json_object_get_string(string) : quoted);
    json_object_put(string);
    return g_hash_table_add(scan->objects->pdata[scan->objects->len - 1], key)
               ? NULL
               : g_strdup_printf("the key %s is given twice", QUOTE(bytes_of(key)));
}

static char *scan_all(struct json_scan *scan)
{
    char *problem = NULL;
    for (; scan->at < scan->end && !problem; scan->at++) {
        char sign = *scan->at;
        if (sign == '"' && !take_string(scan))
            problem = g_strdup("a \\u escape is half of a surrogate pair");
        else if (sign == '\'')
            problem = g_strdup("text must be in double quotes");
        else if (sign == ':')
            problem = take_key(scan);
        else if (sign == '{' && scan->objects)
            g_ptr_array_add(scan->objects,
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL));
        else if (sign == '}' && scan->objects)
            g_ptr_array_remove_index(scan->objects, scan->objects->len - 1);
    }
    return problem;
}

static size_t count_keys(json_object *value)
{
    size_t count = 0;
    if (json_object_is_type(value, json_type_array)) {
        for (size_t i = 0; i < json_object_array_length(value); i++)
            count += count_keys(json_object_array_get_idx(value, i));
    } else if (json_object_is_type(value, json_type_object)) {
        json_object_iter member;
        json_object_object_foreachC(value, member)
        {
            count += 1 + count_keys(member.val);
        }
    }
    return count;
}

/* Counting shows that a key is repeated. Only then does a second scan find out which. */
char *json_lint(struct bytes text, json_object *object)
{
    size_t keys = count_keys(object);
    if (is_plainly_good(text, keys))
        return NULL;
    struct json_scan scan = {text.data, text.data + text.size};
    char *problem = scan_all(&scan);
    if (problem || scan.keys == keys)
        return problem;
    g_autoptr(GPtrArray) objects =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    return scan_all(&(struct json_scan){text.data, scan.end, .objects = objects});
}
