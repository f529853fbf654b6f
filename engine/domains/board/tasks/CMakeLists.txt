# Leaderboards: background tasks, and the deciding code that commands share with them.
hotshelf_folder(
    SOURCES member_change.c period_rollover.c producer_expiry.c rerank_task.c null_score_task.c
        window_expiry.c)
