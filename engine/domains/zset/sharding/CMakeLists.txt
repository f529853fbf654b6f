# Sorted sets in a sharded cluster: moving a set to another shard.
hotshelf_folder(
    SOURCES zset_move.c)
