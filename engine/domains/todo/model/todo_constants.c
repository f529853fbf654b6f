#include "engine/domains/todo/model/todo_constants.h"

#include <stddef.h>

const char *const todo_level_words[] = {"normal", "timed", "blocking", NULL};
const char *const todo_state_words[] = {"open", "done", "closed", "expired", "all", NULL};
const char *const todo_real_state_words[] = {"open", "done", "closed", "expired", NULL};
