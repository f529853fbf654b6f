# What the server of a shard does beyond a lone node's: where each request goes, and what it awaits.
hotshelf_folder(
    SOURCES errands.c redirect.c shard_health.c standing.c)
