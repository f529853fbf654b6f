# The suite that measures the Java library.
hotshelf_folder(
    SOURCES java_bench.c)
