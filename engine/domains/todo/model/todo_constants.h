/* What callers outside the domain need of its words and limits. */
#pragma once

#define TODO_REASON_MAX KIB

/* In the order of their numbers, and ending with null. */
extern const char *const todo_level_words[];
extern const char *const todo_state_words[]; /* with "all" after them */
extern const char *const todo_real_state_words[];
