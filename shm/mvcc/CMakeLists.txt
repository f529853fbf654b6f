# Multi-version reads: the undo area, views and snapshots.
hotshelf_folder(
    SOURCES snapshot.c undo.c view.c)
