# Events: parameters and handlers.
hotshelf_folder(
    SOURCES events_ack.c events_domain.c events_handlers.c events_info.c events_read.c
        mirror_commands.c user_erase.c
    INTERFACE events_commands.h)
