/*
 * Escapes users' text in a CSV cell, so that no spreadsheet runs it as a formula and it reads back
 * unchanged. An apostrophe goes before text that could be a formula or be taken for a spreadsheet's
 * artefact. Text that a cell cannot hold is written as 'base64:...
 */
#pragma once

#include "shm/base/bytes.h"

#include <glib.h>

/* Appends the escaped text. A name is trimmed on import, so spaces around one force base64. */
void cell_text_escape(GString *cell, struct bytes text, bool is_name);

enum cell_escape { ESCAPE_ABSENT, ESCAPE_REMOVED, ESCAPE_BROKEN };

/* Undoes the escaping in place. The text must end with a zero byte. */
enum cell_escape cell_text_unescape(char *text, size_t *size);

#define CELL_TEXT_NOT_BASE64 "is not base64 of the standard alphabet, with its padding"

/* Returns bytes for g_free(), or null unless the text is canonical base64. */
char *cell_text_decode_base64(struct bytes encoded, size_t *size);

/* If an unescaped name looks like a spreadsheet's artefact, such as #N/A, says which; else null. */
const char *cell_text_artefact(struct bytes name);

/* Trims Unicode spaces, including zero-width ones, from UTF-8 text. */
struct bytes cell_text_trim(struct bytes text);
