/* Lists the commands, facts and tasks of todos for the rest of the engine. */
#include "engine/core/domain.h"
#include "engine/domains/todo/commands/todo_handlers.h"
#include "engine/domains/todo/model/run.h"
#include "engine/domains/todo/model/todo_check.h"
#include "engine/domains/todo/model/todo_checkpoint.h"
#include "engine/domains/todo/model/todo_facts.h"
#include "engine/domains/todo/model/todo_memory.h"
#include "engine/domains/todo/model/todo_rows.h"
#include "engine/domains/todo/sharding/todo_move.h"
#include "engine/domains/todo/sharding/todo_sharded.h"
#include "engine/domains/todo/tasks/run_expiry.h"
#include "engine/domains/todo/tasks/todo_private.h"
#include "engine/domains/todo/tasks/todo_sweep.h"

static const struct command *const commands[] = {
    &todo_define, &todo_add,  &todo_update,     &todo_done,    &todo_close, &todo_get,
    &todo_list,   &todo_gate, &todo_sync_begin, &todo_sync,    &todo_pause, &todo_resume,
    &todo_kinds,  &todo_put,  &todo_drop,       &todo_explain,
};

static const struct fact_type *const facts[] = {
    &todo_changed, &todo_swept,   &todo_forgotten, &run_granted,  &run_applied,
    &kind_defined, &kind_paused,  &runs_forgotten, &kind_dropped, &kind_forgotten,
    &todos_erased, &kind_adopted, &todo_arrived,   &runs_arrived,
};

static const struct task *const tasks[] = {&todo_sweep_task, &run_expiry_task, &kind_drop_task};

const struct command_group todo_commands = {
    .name = "todo", COMMANDS(commands), .find_rows = todo_find_rows};

const struct domain todo_domain = {
    FACTS(facts),
    .init = todo_init,
    .check = todo_check,
    TASKS(tasks),
    .saved = &todo_saved_form,
    .private_size = sizeof(struct todo_private),
    .defrag = todo_defrag,
    .promise = todo_promise,
    .erase_user = todo_erase_user,
    .sharded = &todo_sharded_form,
};
