target_sources(hotshelf_engine PRIVATE
    checkpoint.c commands.c topics.c)
