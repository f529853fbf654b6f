#include "engine/domains/todo/commands/todo_handlers.h"

#include "engine/core/state.h"

void todo_probe(struct probe *probe, struct view *view, const struct root *root)
{
    (void)view;
    probe_packed_list(probe, &root->todos, probe->request->args[TODO_USER].text);
}
