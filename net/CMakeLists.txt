hotshelf_layer(net io protocol client server server/restart server/turns server/commands replication
    failover node embedded)
include(libraries.cmake)

# Only the program has these, so the libraries need none of their dependencies.
if(HOTSHELF_PROGRAMS)
    hotshelf_folders(relay election toolkit connectors/files connectors/coupons
        connectors/redis console cli)
endif()
