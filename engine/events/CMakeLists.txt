target_sources(hotshelf_engine PRIVATE
    checkpoint.c commands.c consumers.c ids.c info.c owners.c read.c topics.c)
