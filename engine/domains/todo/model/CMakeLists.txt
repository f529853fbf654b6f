# Todos: data in the segment, facts, and checkpoint records.
hotshelf_folder(
    SOURCES draft.c kind.c run.c todo.c todo_checkpoint.c todo_record.c
    INTERFACE todo_terms.h)
