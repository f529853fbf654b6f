# Leaderboards: checkpoint records, the validator and defragmentation.
hotshelf_folder(
    SOURCES board_check.c board_checkpoint.c board_memory.c board_records.c)
