# Todos: data in the segment, facts, and checkpoint records.
hotshelf_folder(
    SOURCES kind.c run.c todo.c todo_check.c todo_checkpoint.c todo_due.c todo_facts.c todo_record.c
        todo_terms.c
    INTERFACE todo_terms.h)
