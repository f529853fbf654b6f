# Todos in a sharded cluster: copying kinds, and moving users.
hotshelf_folder(
    SOURCES kind_news.c todo_move.c todo_sharded.c)
