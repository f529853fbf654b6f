# Bytes, buffers, error reports, and what a process hands over to its successor.
hotshelf_folder(
    SOURCES buffer.c failure.c handover.c search.c
    LINKS Threads::Threads)
