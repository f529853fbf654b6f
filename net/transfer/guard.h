/*
 * How users' text is spelled in a CSV cell, so that no spreadsheet runs it and it reads back as it
 * was. An apostrophe goes before text that could be a formula or be taken for a spreadsheet's
 * artefact. What a cell cannot hold is written as 'base64:...
 */
#pragma once

#include "shm/bytes.h"

#include <glib.h>

/* A name, unlike other text, loses the spaces around it when it is read. */
void guard_append(GString *cell, struct bytes text, bool is_name);

/* Undoes that in place, in terminated text. False if the cell had no guard. */
bool guard_remove(char *text, size_t *size);

/* Null, or what an unguarded name is likely to be instead of one. */
const char *guard_suspicion(struct bytes name);

/* Without the spaces of any script around it, invisible ones included. The text is UTF-8. */
struct bytes guard_trim(struct bytes text);
