# Leaderboards: data in the segment, and the facts that change it.
hotshelf_folder(
    SOURCES ban.c board.c board_facts.c board_rows.c carry.c freeze.c member.c member_facts.c
        metric_values.c null_score_upgrade.c period.c producer.c rerank.c shadow.c staging.c
        standings.c window.c
    INTERFACE board_constants.h)
