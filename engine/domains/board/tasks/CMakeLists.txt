# Leaderboards: background tasks, and the deciding code that commands share with them.
hotshelf_folder(
    SOURCES carry_task.c drop_task.c idle_expiry.c member_change.c null_score_task.c
        period_rollover.c shadow_task.c window_expiry.c)
