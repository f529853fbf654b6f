# The allocator, with savepoints, defragmentation and a validator.
hotshelf_folder(
    SOURCES audit.c defrag.c defrag_walk.c heap.c heap_transfer.c margins.c slabs.c)
