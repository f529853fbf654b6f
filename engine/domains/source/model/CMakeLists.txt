# Sources: data in the segment, facts, and checkpoint records.
hotshelf_folder(
    SOURCES letter.c slot_offsets.c source.c source_storage.c)
