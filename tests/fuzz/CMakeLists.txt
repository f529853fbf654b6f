include_directories(..)
# Only the linker calls the functions that stand in for the system's.
set_source_files_properties(../simulation/system.c PROPERTIES COMPILE_OPTIONS -Wno-missing-prototypes)
add_custom_target(fuzzers)

# Makes fuzz-NAME from NAME.c and any further sources. Without HOTSHELF_FUZZ they are only compiled,
# which gives clang-tidy their commands.
function(hotshelf_fuzzer name)
    if(HOTSHELF_FUZZ)
        add_executable(fuzz-${name} ${name}.c ${ARGN})
        target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(fuzz-${name} OBJECT ${name}.c ${ARGN})
    endif()
    target_link_libraries(fuzz-${name} PRIVATE hotshelf_net)
    add_dependencies(fuzzers fuzz-${name})
endfunction()

hotshelf_fuzzer(binary database.c replies.c)
hotshelf_fuzzer(formula formula_model.c)
hotshelf_fuzzer(resp database.c replies.c)
hotshelf_fuzzer(ring)
hotshelf_fuzzer(import_file)
target_link_libraries(fuzz-import_file PRIVATE net_connectors_files net_toolkit)
hotshelf_fuzzer(map)
target_link_libraries(fuzz-map PRIVATE net_connectors_mapping net_toolkit)
hotshelf_fuzzer(sql_value ${PROJECT_SOURCE_DIR}/net/connectors/tables/sql_values.c)
target_link_libraries(fuzz-sql_value PRIVATE net_toolkit)
include(../simulation/wrapped.cmake)
foreach(name checkpoint event_file image log)
    hotshelf_fuzzer(${name} stored.c ../simulation/system.c ../support/disk.c)
    # A state then costs little, and hashes alike in every run.
    target_link_options(fuzz-${name} PRIVATE ${wrapped_calls})
endforeach()

include(../simulation/shards/sources.cmake)
if(HOTSHELF_FUZZ)
    hotshelf_fuzzer(shard_message ${shard_sources} ${PROJECT_SOURCE_DIR}/net/sharding/map_edits.c)
    target_link_options(fuzz-shard_message PRIVATE ${shard_link_options})
else()
    hotshelf_fuzzer(shard_message) # the simulator has the rest compiled
endif()

if(HOTSHELF_FUZZ)
    # The checks' own branches would lead the search astray.
    set_source_files_properties(formula_model.c replies.c ../support/disk.c
        PROPERTIES COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)
    # The structures compare much, and little of it is input. Tracing that is slow.
    foreach(folder shm_base shm_segment shm_mvcc shm_heap shm_containers shm_ring)
        target_compile_options(${folder} PRIVATE -fno-sanitize-coverage=trace-cmp)
    endforeach()
endif()
