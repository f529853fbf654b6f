/* Replies as JSON. */
#pragma once

#include "hotshelf.h"
#include "shm/base/buffer.h"

#include <json.h>

/* HOTSHELF_NULL becomes a null pointer, which is how json-c represents null. */
json_object *json_of_value(const hotshelf_value *value);

/* Adds text that may be null, or not UTF-8. */
void json_add_text(json_object *object, const char *key, const char *text);

/* Serializes it on one line. The object owns the text. */
const char *json_line(json_object *object);

/* A string's bytes, which are terminated. `data` is null for any other value. */
static inline struct bytes json_bytes(json_object *value)
{
    if (!json_object_is_type(value, json_type_string))
        return (struct bytes){0};
    return (struct bytes){json_object_get_string(value), (size_t)json_object_get_string_len(value)};
}

/* Appends what json_line() gives for json_of_value(). It builds no tree, and so is much quicker. */
void json_append(struct buffer *out, const hotshelf_value *value);

/* Prints a reply as one line, and flushes it. False if that fails. */
bool json_print(const hotshelf_value *value);
