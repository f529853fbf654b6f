# Todos: data in the segment, facts, and checkpoint records.
hotshelf_folder(
    SOURCES kind.c run.c todo_checkpoint.c todo_facts.c todo_record.c
    INTERFACE todo_terms.h)
