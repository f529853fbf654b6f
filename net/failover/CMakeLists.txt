# A server in a cluster: it leads or follows as etcd says, and answers as a Sentinel.
hotshelf_folder(
    SOURCES cluster_command.c membership.c sentinel_commands.c sentinel_events.c topology.c)
