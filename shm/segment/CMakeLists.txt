# The shared-memory segment: its header, its growth and its statistics page.
hotshelf_folder(
    SOURCES extents.c segment.c stats_page.c)
