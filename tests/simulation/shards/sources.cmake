# What the shard simulator and the fuzzer of shards' messages share.
set(shard_sources couriers.c digests.c exchange.c feed.c history.c nodes.c patterns.c run.c
    segment_pool.c workload.c ../system.c ../../support/disk.c ../../support/lines.c)
list(TRANSFORM shard_sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
include(${CMAKE_CURRENT_LIST_DIR}/../wrapped.cmake)
set(shard_link_options ${wrapped_calls} LINKER:--wrap=pthread_create
    LINKER:--wrap=message_records_max LINKER:--wrap=segment_create LINKER:--wrap=segment_close
    LINKER:--wrap=wal_prealloc_prepare)
