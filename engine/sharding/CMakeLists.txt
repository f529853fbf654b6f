# What the domains share in a sharded cluster: messages, and the record of what is yet to be sent.
hotshelf_folder(
    SOURCES change_log.c message.c outflow.c shard_facts.c sharding.c)
