# The engine as a whole: group commit, publication, and leading or following.
hotshelf_folder(
    SOURCES applier.c engine.c id_skip.c replica.c
    INTERFACE engine.h replica.h)
