# The hotshelf-bench program.
hotshelf_folder(
    SOURCES main.c)
