# The engine as a whole: group commit, publication, and leading or following.
hotshelf_folder(
    SOURCES offline.c background.c engine_stats.c group_commit.c requests.c domains.c applier.c lifecycle.c id_skip.c replica.c
        engine_handover.c engine_image.c engine_shard.c event_store.c purge.c reader.c stock_guard.c
    INTERFACE offline.h engine_handover.h engine_image.h engine_shard.h engine_stats.h engine.h reader.h replica.h
        requests.h)
