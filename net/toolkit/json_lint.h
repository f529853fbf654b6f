/*
 * Finds JSON that json-c accepts, even in strict mode, but silently changes: repeated keys, lone
 * surrogates, zero bytes in keys, and single quotes.
 */
#pragma once

#include "shm/base/bytes.h"

#include <json.h>

/* `object` is what json-c made of all of `text`. Returns null, or the problem for g_free(). */
char *json_lint(struct bytes text, json_object *object);
