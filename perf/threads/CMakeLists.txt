# The suite that measures front threads and TLS.
hotshelf_folder(
    SOURCES thread_times.c threads_bench.c)
