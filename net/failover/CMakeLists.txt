# A server in a cluster: it leads or follows as etcd says, and answers as a Sentinel.
hotshelf_folder(
    SOURCES membership.c sentinel_commands.c sentinel_events.c topology.c)
