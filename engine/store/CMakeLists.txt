target_sources(hotshelf_engine PRIVATE
    batch.c checkpoint.c copy.c directory.c history.c log.c reader.c reclaim.c recovery.c spare.c
    trail.c witness.c)
