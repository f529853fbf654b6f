# A server as a leader or a follower.
hotshelf_folder(
    SOURCES followers.c handshake.c node_file.c position.c refusals.c relay_process.c
        reload.c remotes.c replication.c replication_commands.c replication_info.c role.c
        staleness.c switchover.c upstream.c wal_receiver.c)
