# Todos: background work.
hotshelf_folder(
    SOURCES draft.c kind_drop.c reclaim.c run_expiry.c todo_sweep.c)
