#include "engine/domains/todo/model/todo_constants.h"

#include <stddef.h>

const char *const todo_level_words[] = {TODO_LEVEL_WORDS(), NULL};
const char *const todo_state_words[] = {TODO_STATE_WORDS(), "all", NULL};
const char *const todo_real_state_words[] = {TODO_STATE_WORDS(), NULL};
const char *const todo_on_expire_words[] = {"expire", "close", "block", NULL};
