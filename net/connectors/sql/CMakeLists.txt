# The program hotshelf-sql, which `hotshelf sql` runs. The server links no SQL library.
hotshelf_folder(APART
    SOURCES collection.c copier.c copying.c follower.c history.c merging.c mirror.c query.c
        registration.c restore.c restore_boards.c restore_coupons.c restorer.c server.c shards.c
        sync.c syncing.c verify.c)

add_executable(hotshelf-sql sql_main.c)
target_link_libraries(hotshelf-sql PRIVATE net_connectors_sql net_connectors_tables
    net_connectors_database net_toolkit hotshelf_net)
hotshelf_use_mimalloc(hotshelf-sql)
