# Todos: background work.
hotshelf_folder(
    SOURCES deadline.c)
