hotshelf_folders(harness training workloads suites kafka sql java shards threads paired count program)

add_executable(hotshelf-bench)
target_link_libraries(hotshelf-bench PRIVATE
    perf_program perf_count perf_paired perf_java perf_sql perf_kafka perf_shards perf_threads perf_suites
    perf_workloads perf_harness net_connectors_tables net_connectors_database net_toolkit hotshelf_net)
target_link_options(hotshelf-bench PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
add_dependencies(hotshelf-bench hotshelf_program hotshelf-kafka hotshelf-sql hotshelf)
