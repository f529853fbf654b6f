# Shards: the messages between them, and the commands that carry those and start a move.
hotshelf_folder(
    SOURCES arrivals.c catalog_copy.c envelope.c key_scan.c mirror_handover.c move_pages.c
        move_source.c move_target.c reports.c shard_admin.c shard_domain.c shard_export.c
        shard_messages.c shard_settle.c shard_storage.c
    INTERFACE shard_commands.h)
