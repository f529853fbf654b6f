# A whole node: the server, replication and failover put together, and its command table.
hotshelf_folder(
    SOURCES connection_table.c node.c repair.c)
