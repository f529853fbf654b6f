# Todos: parameters and handlers.
hotshelf_folder(
    SOURCES todo_export.c change.c list.c sync.c todo_define.c todo_handlers.c
    INTERFACE todo_commands.h)
