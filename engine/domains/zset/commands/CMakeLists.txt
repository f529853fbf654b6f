# Sorted sets: parameters and handlers.
hotshelf_folder(
    SOURCES expiry.c keys.c members.c range_delete.c ranges.c scan.c span.c union.c zset_handlers.c)
