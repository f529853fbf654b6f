# Bytes, buffers and error reports.
hotshelf_folder(
    SOURCES buffer.c failure.c search.c
    LINKS Threads::Threads)
