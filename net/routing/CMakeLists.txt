# Which shard has which slots, and what a shard's server shares with the threads that serve it.
hotshelf_folder(
    SOURCES errand.c shard_mailbox.c shard_map.c)
