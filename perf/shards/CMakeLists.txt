# The suites that measure a sharded cluster.
hotshelf_folder(
    SOURCES bench_cluster.c keyed_bench.c shards_bench.c spread_bench.c)
