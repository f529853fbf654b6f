# Sorted sets: background tasks, and the deciding code that commands share with them.
hotshelf_folder(
    SOURCES key_delete.c key_expiry.c range_delete.c set_store.c)
