# Events: data in the segment, facts, and checkpoint records.
hotshelf_folder(
    SOURCES consumers.c events_checkpoint.c ids.c owners.c topics.c)
