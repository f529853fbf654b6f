# Sources: parameters and handlers.
hotshelf_folder(
    SOURCES dead_letters.c nested.c source_apply.c source_domain.c source_handlers.c source_info.c
    INTERFACE source_commands.h)
