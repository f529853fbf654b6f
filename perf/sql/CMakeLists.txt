# The suite that measures the SQL connector.
hotshelf_folder(
    SOURCES sql_bench.c)
