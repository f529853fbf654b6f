# The shared-memory segment: its header, its growth and its statistics page.
hotshelf_folder(
    SOURCES deputy.c extents.c private_tmpfs.c segment.c stats_page.c)
