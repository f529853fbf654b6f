# Named members in order, as boards and sorted sets have them.
hotshelf_folder(
    SOURCES ranking.c)
