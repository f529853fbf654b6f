# The program hotshelf-sql, which `hotshelf sql` runs. The server links no SQL library.
hotshelf_folder(APART
    SOURCES collection.c copier.c differences.c follower.c history.c mirror.c query.c restore.c
        restore_boards.c restore_coupons.c restorer.c schema.c server.c sql_values.c sync.c table.c
        upserts.c verify.c
    LINKS net_connectors_database)

add_executable(hotshelf-sql sql_main.c)
target_link_libraries(hotshelf-sql PRIVATE net_connectors_sql net_connectors_database net_toolkit
    hotshelf_net)
hotshelf_use_mimalloc(hotshelf-sql)
