# Events: writing them to files, and reading them back.
hotshelf_folder(
    SOURCES event_loader.c event_recovery.c event_spill.c)
