# The server as a thread of its host's process.
hotshelf_folder(
    SOURCES embedded.c)
