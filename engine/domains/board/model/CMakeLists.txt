# Leaderboards: data in the segment, facts, checkpoint records and the validator.
hotshelf_folder(
    SOURCES board.c board_check.c board_checkpoint.c board_facts.c freeze.c member.c member_facts.c
        metric_values.c period.c producer.c board_memory.c rerank.c null_score_upgrade.c standings.c
        window.c
    INTERFACE board_constants.h)
