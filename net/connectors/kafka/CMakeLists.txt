# The program hotshelf-kafka, which `hotshelf kafka` runs. The server does not link librdkafka.
pkg_check_modules(RDKAFKA REQUIRED IMPORTED_TARGET GLOBAL rdkafka)
hotshelf_folder(APART
    SOURCES backlog.c connector.c connector_metrics.c consumer.c dry_run.c kafka_in.c kafka_main.c
        kafka_out.c letters.c offsets.c pending.c replay.c servers.c settings.c sink.c
    LINKS PkgConfig::RDKAFKA)

add_executable(hotshelf-kafka)
target_link_libraries(hotshelf-kafka PRIVATE net_connectors_kafka net_connectors_mapping net_toolkit
    hotshelf_net)
hotshelf_use_mimalloc(hotshelf-kafka)
