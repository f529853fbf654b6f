/* Kinds and todos as mirrors get them: see events/model/changes.h. */
#pragma once

#include "engine/domains/events/model/changes.h"
#include "engine/domains/todo/model/todo.h"

/* For applying facts. The name may be EVERY_KIND. */
void kind_note_change(struct state *state, struct bytes name);

/* The same, but only where changes_are_wanted(). */
void todo_note_change(struct state *state, struct bytes user, const struct todo_entry *entry);
void todo_note_removal(struct state *state, struct bytes user, const struct todo_entry *entry);

void todo_find_rows(struct row_scan *scan);
