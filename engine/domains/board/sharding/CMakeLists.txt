# Leaderboards in a sharded cluster: moving a board to another shard.
hotshelf_folder(
    SOURCES arrival_facts.c board_move.c)
