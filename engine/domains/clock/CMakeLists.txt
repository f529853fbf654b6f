# The engine's time, and jumps in ids.
hotshelf_folder(
    SOURCES clock_commands.c ids_skipped.c
    INTERFACE clock_commands.h)
