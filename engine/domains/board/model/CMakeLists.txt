# Leaderboards: data in the segment, facts, checkpoint records and the validator.
hotshelf_folder(
    SOURCES ban.c board.c board_check.c board_checkpoint.c board_facts.c board_memory.c carry.c
        freeze.c member.c member_facts.c metric_values.c null_score_upgrade.c period.c producer.c
        rerank.c shadow.c staging.c standings.c window.c
    INTERFACE board_constants.h)
