# The suite that measures the SQL connector, and so needs the databases' libraries.
hotshelf_folder(APART
    SOURCES sql_bench.c
    LINKS net_connectors_database)
