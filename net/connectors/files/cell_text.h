/*
 * How users' text is spelled in a CSV cell, so that no spreadsheet runs it and it reads back as it
 * was. An apostrophe goes before text that could be a formula or be taken for a spreadsheet's
 * artefact. What a cell cannot hold is written as 'base64:...
 */
#pragma once

#include "shm/base/bytes.h"

#include <glib.h>

/* A name, unlike other text, loses the spaces around it when it is read. */
void guard_append(GString *cell, struct bytes text, bool is_name);

enum guard_state { GUARD_ABSENT, GUARD_REMOVED, GUARD_BROKEN };

/* Undoes that in place, in terminated text. */
enum guard_state guard_remove(char *text, size_t *size);

#define GUARD_NOT_BASE64 "is not base64 of the standard alphabet, with its padding"

/* For g_free(). Null unless the text is exactly the encoding of some bytes. */
char *guard_decode(struct bytes encoded, size_t *size);

/* Null, or what an unguarded name is likely to be instead of one. */
const char *guard_suspicion(struct bytes name);

/* Without the spaces of any script around it, invisible ones included. The text is UTF-8. */
struct bytes guard_trim(struct bytes text);
