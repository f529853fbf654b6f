# The suite that measures the Kafka connectors, and so needs librdkafka and a broker.
hotshelf_folder(APART
    SOURCES kafka_bench.c
    LINKS PkgConfig::RDKAFKA)
