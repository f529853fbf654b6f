/* What json-c accepts, even when strict, though it then gives other data than the text has. */
#pragma once

#include "shm/base/bytes.h"

#include <json.h>

/* `object` is what json-c made of all of `text`. Returns null, or the problem for g_free(). */
char *json_lint(struct bytes text, json_object *object);
