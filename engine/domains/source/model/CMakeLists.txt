# Sources: data in the segment, facts, and checkpoint records.
hotshelf_folder(
    SOURCES letter.c source.c source_storage.c)
