#include "engine/todo/todo.h"

static const struct command *const commands[] = {
    &kind_define, &todo_add, &todo_done, &todo_list, &todo_gate,
};

static const struct fact_type *const facts[] = {&kind_defined, &todo_changed, &todo_forgotten};

const struct domain todo_domain = {COMMANDS("todo", commands), FACTS(facts), todo_init, todo_check};
