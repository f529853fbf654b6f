# Events in a sharded cluster: telling a move's target of the consumers.
hotshelf_folder(
    SOURCES consumer_move.c)
