# Todos: background work.
hotshelf_folder(
    SOURCES draft.c todo_sweep.c)
