pkg_check_modules(URING REQUIRED IMPORTED_TARGET GLOBAL liburing)
pkg_check_modules(SODIUM REQUIRED IMPORTED_TARGET GLOBAL libsodium)

hotshelf_room(net
    address.c
    client/attachment.c client/calls.c client/embedded.c client/follow.c client/handle.c
    client/link.c client/nodes.c client/reconcile.c client/resend.c client/typed.c
    client/typed_coupons.c
    cluster/membership.c cluster/sentinel.c cluster/subscriptions.c
    loop/epoller.c loop/epoller_stream.c loop/file_threads.c loop/loop.c
    loop/uring.c loop/uring_files.c loop/uring_stream.c
    replication/followers.c replication/handshake.c replication/inflow.c replication/node.c
    replication/position.c replication/refusals.c
    replication/reload.c replication/replication.c replication/roles.c replication/satellite.c
    replication/staleness.c replication/switchover.c replication/upstream.c
    server/about.c server/access.c server/connection.c server/crowd.c server/dispatch.c
    server/listen.c server/saving.c server/server.c server/session.c server/tenants.c
    server/transaction.c server/vitals.c server/waiting.c server/wall_clock.c
    wire/binary.c wire/local.c wire/resp_decode.c wire/resp_reply.c)
target_link_libraries(hotshelf_net PUBLIC hotshelf_engine PkgConfig::SODIUM PkgConfig::URING)

add_library(hotshelf SHARED)
target_sources(hotshelf PRIVATE $<TARGET_OBJECTS:hotshelf_net>)
target_link_libraries(hotshelf PRIVATE hotshelf_engine PkgConfig::SODIUM PkgConfig::URING)
target_link_options(hotshelf PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/client/exports.map)
set_target_properties(hotshelf PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

# The static library is one object, in which all but the public symbols are local. Names such as
# buffer_free would otherwise clash with its host's.
set(objects $<TARGET_OBJECTS:hotshelf_shm> $<TARGET_OBJECTS:hotshelf_engine>
    $<TARGET_OBJECTS:hotshelf_net>)
if(CMAKE_INTERPROCEDURAL_OPTIMIZATION)
    set(machine_code -flto=auto -O3 -fPIC)
    if(CMAKE_C_COMPILER_ID STREQUAL GNU)
        list(APPEND machine_code -flinker-output=nolto-rel)
    endif()
endif()
add_custom_command(OUTPUT hotshelf.o
    COMMAND ${CMAKE_C_COMPILER} -r -nostdlib ${machine_code} ${objects} -o hotshelf.o
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=hotshelf_* hotshelf.o
    DEPENDS hotshelf_shm hotshelf_engine hotshelf_net ${objects}
    COMMAND_EXPAND_LISTS VERBATIM)
add_library(hotshelf_static STATIC ${CMAKE_CURRENT_BINARY_DIR}/hotshelf.o)
target_link_libraries(hotshelf_static INTERFACE glib-2.0 gmp sodium uring m pthread)
set_target_properties(hotshelf_static PROPERTIES OUTPUT_NAME hotshelf EXPORT_NAME static
    LINKER_LANGUAGE C ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

foreach(library hotshelf hotshelf_static)
    target_include_directories(${library} INTERFACE
        $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/engine/include>)
endforeach()
add_library(hotshelf::hotshelf ALIAS hotshelf)
add_library(hotshelf::static ALIAS hotshelf_static)
