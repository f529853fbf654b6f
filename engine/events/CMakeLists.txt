target_sources(hotshelf_engine PRIVATE
    checkpoint.c commands.c ids.c topics.c)
