# Leaderboards: parameters and handlers.
hotshelf_folder(
    SOURCES board_export.c board_define.c board_handlers.c board_info.c board_read.c board_record.c retries.c
        selection.c
    INTERFACE retries.h board_commands.h)
