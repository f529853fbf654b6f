# Leaderboards: parameters and handlers.
hotshelf_folder(
    SOURCES board_ban.c board_correct.c board_define.c board_domain.c board_drop.c board_freeze.c
        board_handlers.c board_history.c board_info.c board_internal.c board_read.c board_record.c
        board_stage.c member_write.c retries.c selection.c write_target.c
    INTERFACE board_commands.h retries.h)
