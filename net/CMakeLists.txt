hotshelf_layer(net io tls protocol client client/shards front routing server server/restart
    server/shard server/turns server/commands replication failover node embedded)
include(libraries.cmake)
if(PROJECT_IS_TOP_LEVEL AND NOT HOTSHELF_FUZZ)
    hotshelf_folders(bindings/java/jni)
endif()

# mimalloc replaces malloc for a whole process, so only programs get it. Sanitizers cannot see into
# it. Link-time optimization hides the calls of malloc, so the linker would drop it.
function(hotshelf_use_mimalloc program)
    if(NOT HOTSHELF_SANITIZE AND NOT HOTSHELF_SANITIZE_THREADS)
        find_library(MIMALLOC mimalloc REQUIRED)
        target_link_libraries(${program} PRIVATE
            -Wl,--push-state,--no-as-needed ${MIMALLOC} -Wl,--pop-state)
    endif()
endfunction()

# Only the programs have these, so the libraries need none of their dependencies.
if(HOTSHELF_PROGRAMS)
    hotshelf_folders(relay election sharding toolkit connectors/mapping connectors/files
        connectors/coupons connectors/redis connectors/kafka connectors/database
        connectors/tables connectors/sql console cli)
endif()
if(HOTSHELF_TESTS AND NOT CMAKE_CROSSCOMPILING)
    hotshelf_folders(bindings/python/native)
endif()
