# Background work, and the requests that wait for it.
hotshelf_folder(
    SOURCES future.c scheduler.c)
