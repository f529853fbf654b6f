# Coupons: background work.
hotshelf_folder(
    SOURCES ends.c sweep.c)
