# Bytes, buffers, error reports, threads, and what a process hands over to its successor.
hotshelf_folder(
    SOURCES buffer.c failure.c handover.c search.c thread.c
    LINKS Threads::Threads)
