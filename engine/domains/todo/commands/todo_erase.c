/* The todos' part of USER.ERASE. */
#include "engine/core/writer.h"
#include "engine/domains/todo/commands/todo_handlers.h"
#include "engine/domains/todo/model/todo_facts.h"

hotshelf_status todo_erase_user(struct call *call, struct bytes user)
{
    hotshelf_status status = HOTSHELF_OK;
    while (!status && (index_find(call->view, &call->root->todos.index, user) ||
                       index_find(call->view, &call->root->runs.index, user)))
        status = writer_emit(call, HEAP_DELETE, &todos_erased, &(struct todos_erased){user});
    return status;
}
