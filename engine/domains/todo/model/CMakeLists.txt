# Todos: data in the segment, facts, and checkpoint records.
hotshelf_folder(
    SOURCES gate_meters.c kind.c list_index.c long_lists.c run.c todo.c todo_check.c todo_checkpoint.c todo_due.c
        todo_facts.c todo_memory.c todo_reply.c todo_rows.c todo_constants.c
    INTERFACE todo_constants.h)
