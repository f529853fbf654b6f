pkg_check_modules(URING REQUIRED IMPORTED_TARGET GLOBAL liburing)
pkg_check_modules(SODIUM REQUIRED IMPORTED_TARGET GLOBAL libsodium)
pkg_check_modules(JSON REQUIRED IMPORTED_TARGET GLOBAL json-c)
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET GLOBAL libcurl)

hotshelf_room(net
    address.c
    client/attachment.c client/calls.c client/embedded.c client/follow.c client/handle.c
    client/link.c client/nodes.c client/reconcile.c client/resend.c client/typed.c
    client/typed_coupons.c
    cluster/membership.c cluster/sentinel.c cluster/subscriptions.c
    loop/epoller.c loop/epoller_stream.c loop/file_threads.c loop/loop.c
    loop/uring.c loop/uring_files.c loop/uring_stream.c
    replication/followers.c replication/handshake.c replication/inflow.c replication/node.c
    replication/reload.c replication/replication.c replication/roles.c replication/satellite.c
    replication/switchover.c replication/upstream.c
    server/about.c server/access.c server/connection.c server/crowd.c server/dispatch.c
    server/listen.c server/saving.c server/server.c server/session.c server/tenants.c
    server/transaction.c server/waiting.c
    wire/binary.c wire/local.c wire/resp_decode.c wire/resp_reply.c)
target_link_libraries(hotshelf_net PUBLIC hotshelf_engine PkgConfig::SODIUM PkgConfig::URING)

add_library(hotshelf SHARED)
target_sources(hotshelf PRIVATE $<TARGET_OBJECTS:hotshelf_net>)
target_link_libraries(hotshelf PRIVATE hotshelf_engine PkgConfig::SODIUM PkgConfig::URING)
target_include_directories(hotshelf INTERFACE ${PROJECT_SOURCE_DIR}/engine/include)
target_link_options(hotshelf PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/client/exports.map)
set_target_properties(hotshelf PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

# Only the program talks to etcd or runs a relay, so the library needs neither libcurl nor JSON.
add_executable(hotshelf_program
    cli/backup.c cli/call.c cli/check.c cli/duplicate.c cli/events.c cli/json.c cli/main.c
    cli/options.c cli/relay.c cli/serve.c cli/target.c cli/tenant.c
    cluster/election.c cluster/etcd.c cluster/registry.c replication/feed.c replication/relay.c)
set_target_properties(hotshelf_program PROPERTIES OUTPUT_NAME hotshelf)
target_link_libraries(hotshelf_program PRIVATE hotshelf_net PkgConfig::CURL PkgConfig::JSON)

# mimalloc replaces malloc for a whole process, so only the program gets it. Sanitizers cannot
# see into it. Link-time optimization hides the calls of malloc, so the linker would drop it.
if(NOT HOTSHELF_SANITIZE AND NOT HOTSHELF_SANITIZE_THREADS)
    find_library(MIMALLOC mimalloc REQUIRED)
    target_link_libraries(hotshelf_program PRIVATE
        -Wl,--push-state,--no-as-needed ${MIMALLOC} -Wl,--pop-state)
endif()
