/* What callers outside the domain need of its words and limits. */
#pragma once

/* In the order of their enums. `each` is a macro to put each word through, or nothing. */
#define TODO_LEVEL_WORDS(each) each("normal"), each("timed"), each("blocking")
#define TODO_STATE_WORDS(each) each("open"), each("done"), each("closed"), each("expired")

#define TODO_REASON_MAX KIB

/* In the order of their numbers, and ending with null. */
extern const char *const todo_level_words[];
extern const char *const todo_state_words[]; /* with "all" after them */
extern const char *const todo_real_state_words[];
