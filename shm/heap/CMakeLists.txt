# The allocator, with savepoints and a validator.
hotshelf_folder(
    SOURCES audit.c heap.c margins.c slabs.c)
