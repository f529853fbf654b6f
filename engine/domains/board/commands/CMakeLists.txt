# Leaderboards: parameters and handlers.
hotshelf_folder(
    SOURCES board_define.c board_domain.c board_export.c board_freeze.c board_handlers.c
        board_info.c board_read.c board_record.c retries.c selection.c
    INTERFACE board_commands.h retries.h)
