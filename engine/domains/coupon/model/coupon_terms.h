/* What callers outside the domain need of its words and limits. */
#pragma once

#define SCOPE_NAMES_MAX 100000 /* stores and products together */

extern const char *const grant_state_words[]; /* by hotshelf_grant_state, ending with null */
