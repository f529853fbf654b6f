# What a command is: its parameters, its rights and its row in the table.
hotshelf_folder(
    SOURCES suggest.c bind.c command.c command_table.c request_keys.c rights.c routing.c
    INTERFACE command.h command_table.h request_keys.h rights.h)
