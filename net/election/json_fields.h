/* Reads an object's fields. Each gives zero, or "", if the field or the object is missing. */
#pragma once

#include <glib.h>
#include <json.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* The number may be written as a string. */
static inline int64_t json_field_number(json_object *object, const char *key)
{
    return json_object_get_int64(json_object_object_get(object, key));
}

static inline const char *json_field_text(json_object *object, const char *key)
{
    const char *text = json_object_get_string(json_object_object_get(object, key));
    return text ? text : "";
}

/* Zero unless it is an array. */
static inline size_t json_length(json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}
