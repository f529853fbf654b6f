# Saving the state, and loading it back.
hotshelf_folder(
    SOURCES checkpointer.c image.c loader.c repack.c restore.c saver.c
    INTERFACE checkpoint_options.h restore.h)
