# Todos: background work.
hotshelf_folder(
    SOURCES draft.c reclaim.c todo_sweep.c)
