# The data structures that live in the heap.
hotshelf_folder(
    SOURCES array.c deadline_index.c index.c lazy_free.c packed_list.c stream.c text.c tree_check.c
        tree_defrag.c tree_queue.c tree_read.c tree_write.c)
