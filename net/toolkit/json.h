/* Replies as JSON. */
#pragma once

#include "hotshelf.h"

#include <json.h>

/* Null for HOTSHELF_NULL, as json-c has it. */
json_object *json_of_value(const hotshelf_value *value);

/* On one line. The text belongs to the object. */
const char *json_line(json_object *object);

/* Prints a reply as one line, and flushes it. False if that fails. */
bool json_print(const hotshelf_value *value);
