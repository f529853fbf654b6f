# The C library's routing among the shards of a cluster.
hotshelf_folder(
    SOURCES cluster_totals.c follow_shards.c routed_pipeline.c routed_request.c
        routed_transaction.c router.c routing.c shard_events.c slot_map.c split_give.c)
