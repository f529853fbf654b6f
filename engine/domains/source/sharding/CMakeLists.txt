# Sources in a sharded cluster: moving the offsets of slots to another shard.
hotshelf_folder(
    SOURCES offset_move.c)
