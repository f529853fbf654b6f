#include "net/toolkit/json.h"

#include "engine/values/real.h"
#include "engine/values/units.h"

#include <glib.h>
#include <math.h>
#include <stdio.h>

/* GLib's validator refuses a zero byte, which is valid UTF-8. */
static bool is_utf8(hotshelf_bytes bytes)
{
    const char *end = bytes.data + bytes.size;
    const char *stop;
    for (const char *at = bytes.data; !g_utf8_validate_len(at, (gsize)(end - at), &stop);
         at = stop + 1)
        if (*stop != 0)
            return false;
    return true;
}

static json_object *from_bytes(hotshelf_bytes bytes)
{
    if (is_utf8(bytes))
        return json_object_new_string_len(bytes.data, (int)bytes.size);
    char *encoded = g_base64_encode((const guchar *)bytes.data, bytes.size);
    json_object *object = json_object_new_object();
    json_object_object_add(object, "base64", json_object_new_string(encoded));
    g_free(encoded);
    return object;
}

static json_object *from_error(hotshelf_bytes text)
{
    const char *space = memchr(text.data, ' ', text.size);
    size_t word = space ? (size_t)(space - text.data) : text.size;
    size_t rest = MIN(word + 1, text.size);
    json_object *object = json_object_new_object();
    json_object_object_add(object, "error", from_bytes((hotshelf_bytes){text.data, word}));
    json_object_object_add(object, "message",
                           from_bytes((hotshelf_bytes){text.data + rest, text.size - rest}));
    return object;
}

static json_object *from_list(hotshelf_items list)
{
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < list.count; i++)
        json_object_array_add(array, json_of_value(&list.items[i]));
    return array;
}

static json_object *from_map(hotshelf_items map)
{
    json_object *object = json_object_new_object();
    for (const hotshelf_value *pair = map.items; pair < map.items + 2 * map.count; pair += 2) {
        hotshelf_bytes key = pair->type == HOTSHELF_BYTES ? pair->bytes : hotshelf_str("");
        /* A JSON key must be a string, so a binary one is written as base64:... */
        bool plain = g_utf8_validate_len(key.data, key.size, NULL);
        char *text = plain ? g_strndup(key.data, key.size)
                           : g_base64_encode((const guchar *)key.data, key.size);
        char *name = g_strconcat(plain ? "" : "base64:", text, NULL);
        json_object_object_add(object, name, json_of_value(pair + 1));
        g_free(name);
        g_free(text);
    }
    return object;
}

json_object *json_of_value(const hotshelf_value *value)
{
    switch (value->type) {
    case HOTSHELF_INTEGER:
        return json_object_new_int64(value->integer);
    case HOTSHELF_BYTES:
        return from_bytes(value->bytes);
    case HOTSHELF_REAL:
        return isfinite(value->real)
                   ? json_object_new_double_s(value->real, real_text(value->real).text)
                   : json_object_new_string(value->real < 0 ? "-inf" : "inf");
    case HOTSHELF_DECIMAL: /* as text, which no parser can round */
        return json_object_new_string(decimal_text(value->decimal).text);
    case HOTSHELF_LIST:
        return from_list(value->list);
    case HOTSHELF_MAP:
        return from_map(value->list);
    case HOTSHELF_ERROR:
        return from_error(value->bytes);
    default:
        return NULL;
    }
}

void json_add_text(json_object *object, const char *key, const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    json_object_object_add(object, key, valid ? json_object_new_string(valid) : NULL);
}

const char *json_line(json_object *object)
{
    return json_object_to_json_string_ext(object,
                                          JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
}

static bool needs_no_escape(const hotshelf_value *value)
{
    bool is_plain = value->type == HOTSHELF_BYTES;
    for (size_t i = 0; is_plain && i < value->bytes.size; i++) {
        uint8_t byte = (uint8_t)value->bytes.data[i];
        is_plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
    }
    return is_plain;
}

static bool has_plain_keys(hotshelf_items map)
{
    for (size_t i = 0; i < map.count; i++)
        if (!needs_no_escape(&map.items[2 * i]))
            return false;
    return map.count > 0;
}

static void append_quoted(struct buffer *out, char before, hotshelf_bytes text, char after)
{
    buffer_append(out, (char[]){before, '"'} + !before, 2U - !before);
    buffer_append(out, text.data, text.size);
    buffer_append(out, (char[]){'"', after}, 2U - !after);
}

void json_append(struct buffer *out, const hotshelf_value *value)
{
    if (value->type == HOTSHELF_MAP && has_plain_keys(value->list)) {
        for (size_t i = 0; i < value->list.count; i++) {
            append_quoted(out, i == 0 ? '{' : ',', value->list.items[2 * i].bytes, ':');
            json_append(out, &value->list.items[2 * i + 1]);
        }
        buffer_append(out, "}", 1);
    } else if (needs_no_escape(value)) {
        append_quoted(out, 0, value->bytes, 0);
    } else if (value->type == HOTSHELF_INTEGER) {
        struct number_text digits = decimal_text((hotshelf_decimal){value->integer});
        buffer_append(out, digits.text, digits.size);
    } else {
        json_object *object = json_of_value(value);
        const char *text = json_line(object);
        out->failed |= !text;
        buffer_append(out, text, text ? strlen(text) : 0);
        json_object_put(object);
    }
}

bool json_print(const hotshelf_value *value)
{
    json_object *object = json_of_value(value);
    const char *text = json_line(object);
    bool printed = text && puts(text) >= 0 && fflush(stdout) == 0;
    json_object_put(object);
    return printed;
}
