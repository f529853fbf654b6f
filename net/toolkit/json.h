/* Replies as JSON. */
#pragma once

#include "hotshelf.h"

#include <json.h>

/* HOTSHELF_NULL becomes a null pointer, which is how json-c represents null. */
json_object *json_of_value(const hotshelf_value *value);

/* Serializes it on one line. The object owns the text. */
const char *json_line(json_object *object);

/* Prints a reply as one line, and flushes it. False if that fails. */
bool json_print(const hotshelf_value *value);
