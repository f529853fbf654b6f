# Events: parameters and handlers.
hotshelf_folder(
    SOURCES events_commands.c events_info.c events_read.c
    INTERFACE events_commands.h)
