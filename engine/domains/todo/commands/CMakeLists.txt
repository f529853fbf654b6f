# Todos: parameters and handlers.
hotshelf_folder(
    SOURCES change.c list.c sync.c todo_define.c todo_domain.c todo_handlers.c todo_internal.c
    INTERFACE todo_commands.h)
