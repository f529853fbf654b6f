# Events: writing them to files, reading them back, and blanking those of erased users.
hotshelf_folder(
    SOURCES erasure_round.c event_loader.c event_recovery.c event_rewrite.c event_spill.c)
