#include "engine/domains/todo/commands/todo_handlers.h"

#include "engine/core/state.h"

void todo_prefetch(struct probe *probe, struct view *view, const struct root *root)
{
    probe_packed_list(probe, view, &root->todos, probe->request->args[TODO_USER].text);
}
