# What only the program does is built here, so the library needs none of these.
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl)
pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET libedit)
pkg_check_modules(HIREDIS REQUIRED IMPORTED_TARGET GLOBAL hiredis)
pkg_check_modules(HTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(JSON REQUIRED IMPORTED_TARGET GLOBAL json-c)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)
find_library(CSV_LIBRARY csv REQUIRED)

add_executable(hotshelf_program
    backup.c call.c check.c completion.c console.c demo.c duplicate.c events.c export.c
    handover.c help.c import.c json.c main.c options.c pipeline.c reading.c relay.c serve.c
    shell.c tabulate.c target.c tenant.c words.c
    ../cluster/election.c ../cluster/etcd.c ../cluster/gateway.c ../cluster/registry.c
    ../replication/feed.c ../replication/relay.c)
include(../console/sources.cmake)
include(../transfer/sources.cmake)
hotshelf_embed(hotshelf_program ../console/page.css ../console/page.html ../console/page.js)
set_target_properties(hotshelf_program PROPERTIES OUTPUT_NAME hotshelf)
target_link_libraries(hotshelf_program PRIVATE hotshelf_net PkgConfig::CURL PkgConfig::EDIT
    PkgConfig::HIREDIS PkgConfig::HTTPD PkgConfig::JSON PkgConfig::SYSTEMD ${CSV_LIBRARY})

# mimalloc replaces malloc for a whole process, so only the program gets it. Sanitizers cannot
# see into it. Link-time optimization hides the calls of malloc, so the linker would drop it.
if(NOT HOTSHELF_SANITIZE AND NOT HOTSHELF_SANITIZE_THREADS)
    find_library(MIMALLOC mimalloc REQUIRED)
    target_link_libraries(hotshelf_program PRIVATE
        -Wl,--push-state,--no-as-needed ${MIMALLOC} -Wl,--pop-state)
endif()
