# Events: data in the segment, facts, and checkpoint records.
hotshelf_folder(
    SOURCES changes.c consumers.c erasures.c event_cache.c event_catalog.c event_ids.c event_owners.c
        events_checkpoint.c events_memory.c topics.c
    LINKS PkgConfig::GLIB)
