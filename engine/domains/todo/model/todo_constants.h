/* What callers outside the domain need of its words and limits. */
#pragma once

#include <stdint.h>

/* In the order of their enums. `each` is a macro to put each word through, or nothing. */
#define TODO_LEVEL_WORDS(each) each("normal"), each("timed"), each("blocking")
#define TODO_STATE_WORDS(each) each("open"), each("done"), each("closed"), each("expired")

#define TODO_REASON_MAX KIB

/* In the order of their numbers, and ending with null. */
extern const char *const todo_level_words[];
extern const char *const todo_state_words[]; /* with "all" after them */
extern const char *const todo_real_state_words[];
extern const char *const todo_on_expire_words[];

/* Kinds with a serial below this are metered, which bounds the series on the metrics page. */
#define KIND_METERS 256

/* What a server counts of the gates that it answers, in its own memory. */
struct kind_meter {
    int64_t kind;    /* its reference, as another kind may come to have this serial */
    int64_t checked; /* gates for an action that it blocks, while it was not paused */
    int64_t blocked; /* gates that replied any todo of it */
};
