pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

# Linking the tests with LTO would only make the build slower.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
include_directories(.)
# Criterion's macros define functions without prototypes.
add_compile_options(-Wno-missing-prototypes)

add_executable(unit-tests
    support/disk.c support/lines.c
    unit/calendar_test.c unit/clock_test.c unit/defrag_test.c
    unit/heap_test.c unit/image_test.c unit/index_test.c unit/log_test.c unit/loop_test.c
    unit/ring_test.c unit/lazy_free_test.c unit/packed_list_test.c unit/stream_test.c unit/tree_test.c
    unit/event_catalog_test.c unit/reader_test.c unit/units_test.c
    unit/reply_cache_test.c ${PROJECT_SOURCE_DIR}/perf/harness/reply_cache.c)
target_link_libraries(unit-tests PRIVATE hotshelf_net PkgConfig::CRITERION)

add_executable(process-tests
    support/servers.c process/helpers_test.c process/library_test.c process/scope_test.c
    process/defrag_test.c process/read_many_test.c process/snapshot_test.c
    process/typed_calls_test.c)
target_link_libraries(process-tests PRIVATE hotshelf PkgConfig::CRITERION Threads::Threads)
target_compile_definitions(process-tests PRIVATE HOTSHELF_PROGRAM="$<TARGET_FILE:hotshelf_program>")
add_dependencies(process-tests hotshelf_program)

add_executable(gated-server programs/gated_server.c)
target_link_libraries(gated-server PRIVATE hotshelf_net)

add_executable(without-uring programs/without_uring.c)

add_executable(list-codes programs/list_codes.c)
target_link_libraries(list-codes PRIVATE hotshelf_engine)

add_executable(embedding-host programs/embedding_host.c)
target_link_libraries(embedding-host PRIVATE hotshelf)

add_executable(cluster-client programs/cluster_client.c)
target_link_libraries(cluster-client PRIVATE hotshelf)

add_executable(threads programs/threads.c)
target_link_libraries(threads PRIVATE hotshelf Threads::Threads)

add_library(stepped-clock MODULE programs/stepped_clock.c)
add_library(many-cores MODULE programs/many_cores.c)
set_target_properties(stepped-clock many-cores PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# All that the tests of the network need.
add_custom_target(servers DEPENDS hotshelf_program hotshelf-kafka hotshelf-sql hotshelf_client
    cluster-client embedding-host gated-server many-cores stepped-clock threads without-uring)
if(TARGET hotshelf_jni)
    add_dependencies(servers hotshelf_jni)
endif()

add_subdirectory(overtaking)
add_subdirectory(simulation)
