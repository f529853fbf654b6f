# The state, the facts that change it, and the writer that logs them.
hotshelf_folder(
    SOURCES clock.c fact.c probe.c shard.c state.c watched_keys.c writer.c
    INTERFACE shard_state.h state_config.h call.h watched_keys.h)
