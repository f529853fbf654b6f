#include "net/connectors/mapping/map_field.h"

#include "engine/values/status.h"
#include "engine/values/units.h"
#include "net/connectors/mapping/number_text.h"
#include "net/toolkit/json.h"

#define SCALE_MOST 38

/* Parsing */

static char *parse_conversion(struct map_field *field, const char *word)
{
    static const struct {
        const char *word;
        int64_t shift;
    } epochs[] = {{"seconds", 3}, {"micros", -3}, {"nanos", -6}};
    for (size_t i = 0; i < COUNT_OF(epochs); i++) {
        if (strcmp(word, epochs[i].word) == 0) {
            field->conversion = CONVERT_EPOCH;
            field->shift = epochs[i].shift;
            return NULL;
        }
    }
    const char *value = word + strcspn(word, "=") + 1;
    if (g_str_has_prefix(word, "decimal=")) {
        field->conversion = CONVERT_DECIMAL;
        return parse_integer(bytes_of(value), &field->shift) && field->shift >= 0 &&
                       field->shift <= SCALE_MOST
                   ? NULL
                   : g_strdup_printf("a decimal's scale must be from 0 to %d", SCALE_MOST);
    }
    if (g_str_has_prefix(word, "zone=")) {
        field->conversion = CONVERT_LOCAL_TIME;
        bool is_name = g_ascii_isalpha(*value) && !strchr(value, '.');
        field->zone = is_name ? g_time_zone_new_identifier(value) : NULL;
        return field->zone ? NULL
                           : g_strdup_printf("%s is no time zone, such as Asia/Shanghai or UTC",
                                             QUOTE(bytes_of(value)));
    }
    return g_strdup_printf("%s is none of the conversions seconds, micros, nanos, decimal=SCALE "
                           "and zone=NAME",
                           QUOTE(bytes_of(word)));
}

/* json_pointer_get() would take the pointer apart again for every message. */
static char *parse_pointer(struct map_field *field, const char *pointer)
{
    field->steps = pointer[1] ? g_strsplit(pointer + 1, "/", -1) : g_strdupv((char *[]){"", NULL});
    for (char **step = field->steps; *step; step++) {
        char *to = *step;
        for (const char *from = *step; *from; from++) {
            if (*from == '~' && from[1] != '0' && from[1] != '1')
                return g_strdup("in a JSON Pointer, ~ is written ~0, and / in a key is written ~1");
            *to++ = (char)(*from != '~' ? *from : *++from == '0' ? '~' : '/');
        }
        *to = 0;
    }
    return NULL;
}

static char *parse_origin(struct map_field *field, const char *text)
{
    static const char *const origins[] = {"value", "key",       "timestamp",
                                          "topic", "partition", "offset"};
    const char *pointer = text + strcspn(text, "/");
    struct bytes word = {text, (size_t)(pointer - text)};
    while (word.size > 0 && field->origin <= FIELD_OFFSET && !is_word(word, origins[field->origin]))
        field->origin++;
    if (!*text || field->origin > (*pointer ? FIELD_KEY : FIELD_OFFSET))
        return g_strdup_printf("%s is no JSON Pointer, which begins with /, and none of key, "
                               "key/POINTER, value, timestamp, topic, partition and offset",
                               QUOTE(bytes_of(text)));
    return *pointer ? parse_pointer(field, pointer) : NULL;
}

struct map_field *map_field_parse(const char *name, char **problem)
{
    struct map_field *field = g_new0(struct map_field, 1);
    field->name = g_strdup(name);
    const char *colon = strchr(name, ':');
    bool converts = colon && (name + strcspn(name, "/") > colon || g_str_has_prefix(name, "zone="));
    g_autofree char *conversion = converts ? g_strndup(name, (gsize)(colon - name)) : NULL;
    *problem = converts ? parse_conversion(field, conversion) : NULL;
    if (!*problem)
        *problem = parse_origin(field, converts ? colon + 1 : name);
    if (!*problem)
        return field;
    map_field_free(field);
    return NULL;
}

void map_field_free(struct map_field *field)
{
    if (!field)
        return;
    g_free(field->name);
    g_strfreev(field->steps);
    if (field->zone)
        g_time_zone_unref(field->zone);
    g_free(field);
}

/* Reading */

static bool follow(json_object **value, const char *step)
{
    if (!json_object_is_type(*value, json_type_array))
        return json_object_object_get_ex(*value, step, value);
    int64_t index;
    if (!g_ascii_isdigit(*step) || !parse_integer(bytes_of(step), &index) ||
        (size_t)index >= json_object_array_length(*value))
        return false;
    *value = json_object_array_get_idx(*value, (size_t)index);
    return true;
}

static enum field_outcome is_bad(struct bytes *text, const char *wanted)
{
    *text = bytes_of(wanted);
    return FIELD_IS_BAD;
}

static enum field_outcome from_scratch(const GString *scratch, struct bytes *text)
{
    *text = (struct bytes){scratch->str, scratch->len};
    return FIELD_IS_TEXT;
}

static enum field_outcome from_integer(GString *scratch, int64_t number, struct bytes *text)
{
    if (number == UNSET)
        return FIELD_IS_NULL;
    struct number_text digits = decimal_text((hotshelf_decimal){number});
    return from_scratch(
        g_string_append_len(g_string_truncate(scratch, 0), digits.text, digits.size), text);
}

/* json-c reads any integer beyond 64 bits as the nearest that it can hold. */
static enum field_outcome from_json_integer(json_object *value, GString *scratch,
                                            struct bytes *text)
{
    int64_t number = json_object_get_int64(value);
    if (number == INT64_MIN || (number == INT64_MAX && json_object_get_uint64(value) == UINT64_MAX))
        return is_bad(text, "a whole number that fits in 64 bits");
    if (number != INT64_MAX)
        return from_integer(scratch, number, text);
    *text = bytes_of(json_line(value));
    return FIELD_IS_TEXT;
}

static enum field_outcome from_json(json_object *value, GString *scratch, struct bytes *text)
{
    switch (json_object_get_type(value)) {
    case json_type_null:
        return FIELD_IS_NULL;
    case json_type_boolean:
        *text = json_object_get_boolean(value) ? BYTES("1") : BYTES("0");
        return FIELD_IS_BOOLEAN;
    case json_type_int:
        return from_json_integer(value, scratch, text);
    case json_type_double: /* json-c keeps the digits as they came, and also takes NaN */
        if (!json_object_get_userdata(value))
            return is_bad(text, "a finite number");
        *text = bytes_of(json_object_get_userdata(value));
        if (strpbrk(text->data, "eE") && number_append_shifted(scratch, *text, 0, false))
            return from_scratch(scratch, text);
        return FIELD_IS_TEXT;
    case json_type_string:
        *text = json_bytes(value);
        return FIELD_IS_TEXT;
    default:
        *text = bytes_of(json_line(value));
        return FIELD_IS_TEXT;
    }
}

static enum field_outcome from_message(enum field_origin origin,
                                       const struct field_context *context, struct bytes *text)
{
    const struct message *message = context->message;
    if (origin == FIELD_TIMESTAMP)
        return from_integer(context->scratch, message->time_ms, text);
    if (origin == FIELD_PARTITION || origin == FIELD_OFFSET)
        return from_integer(context->scratch,
                            origin == FIELD_OFFSET ? message->offset : message->partition, text);
    *text = origin == FIELD_TOPIC ? message->topic
            : origin == FIELD_KEY ? message->key
                                  : message->value;
    return text->data ? FIELD_IS_TEXT : FIELD_IS_NULL;
}

static enum field_outcome convert(const struct map_field *field, GString *scratch,
                                  struct bytes *text)
{
    g_autofree char *copy = g_strndup(text->data, text->size);
    struct bytes given = {copy, text->size};
    g_string_truncate(scratch, 0);
    if (field->conversion == CONVERT_DECIMAL)
        return number_append_base64(scratch, given, field->shift)
                   ? from_scratch(scratch, text)
                   : is_bad(text, "a decimal in base64");
    if (field->conversion == CONVERT_EPOCH &&
        number_append_shifted(scratch, given, field->shift, true))
        return from_scratch(scratch, text);
    bool is_text = g_utf8_validate_len(given.data, given.size, NULL);
    g_autoptr(GDateTime) time = is_text ? g_date_time_new_from_iso8601(copy, field->zone) : NULL;
    if (!time)
        return is_bad(text, field->zone ? "a date and time" : "a number or a time");
    return from_integer(
        scratch, g_date_time_to_unix(time) * SECOND_MS + g_date_time_get_microsecond(time) / 1000,
        text);
}

enum field_outcome map_field_read(const struct map_field *field,
                                  const struct field_context *context, struct bytes *text)
{
    json_object *value = field->origin == FIELD_KEY ? context->key : context->value;
    for (char **step = field->steps; step && *step; step++)
        if (!follow(&value, *step))
            return FIELD_IS_MISSING;
    g_string_truncate(context->scratch, 0);
    enum field_outcome outcome = field->steps ? from_json(value, context->scratch, text)
                                              : from_message(field->origin, context, text);
    /* A decimal is a number already if the record has its schema. */
    bool is_converted = field->conversion == CONVERT_NOTHING ||
                        (field->conversion == CONVERT_DECIMAL && field->steps &&
                         !json_object_is_type(value, json_type_string));
    return outcome != FIELD_IS_TEXT || is_converted ? outcome
                                                    : convert(field, context->scratch, text);
}
