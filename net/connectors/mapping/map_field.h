/* A field is what a map reads from a message, such as {/courier/id} or {seconds:key/time}. */
#pragma once

#include "net/connectors/mapping/message.h"

#include <glib.h>
#include <json.h>

enum field_origin {
    FIELD_VALUE,
    FIELD_KEY,
    FIELD_TIMESTAMP,
    FIELD_TOPIC,
    FIELD_PARTITION,
    FIELD_OFFSET,
};

enum field_conversion { CONVERT_NOTHING, CONVERT_EPOCH, CONVERT_DECIMAL, CONVERT_LOCAL_TIME };

struct map_field {
    char *name; /* as the map has it */
    enum field_origin origin;
    char **steps; /* of its JSON Pointer, unescaped; null if it has none */
    enum field_conversion conversion;
    int64_t shift; /* the power of ten that makes milliseconds of it, or a decimal's scale */
    GTimeZone *zone;
};

/* `name` is without its braces. Returns null, and what is wrong in `*problem`, for g_free(). */
struct map_field *map_field_parse(const char *name, char **problem);
void map_field_free(struct map_field *field);

/* The message that fields are read from. Its JSON has been parsed, as far as the map needs it. */
struct field_context {
    const struct message *message;
    json_object *value, *key;
    GString *scratch;
};

enum field_outcome {
    FIELD_IS_MISSING,
    FIELD_IS_NULL,
    FIELD_IS_TEXT,
    FIELD_IS_BOOLEAN,
    FIELD_IS_BAD
};

/* The text lasts until the next call. A boolean's is 1 or 0, and a bad field's says what it is not.
 */
enum field_outcome map_field_read(const struct map_field *field,
                                  const struct field_context *context, struct bytes *text);
