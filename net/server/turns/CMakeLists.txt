# The server's loop, and the turns in which requests are decoded and run.
hotshelf_folder(
    SOURCES dispatch.c interlude.c server_run.c slot.c stopwatch.c turn.c)
