# The threads of a shard's node that keep the map in etcd, and talk to the other shards.
hotshelf_folder(
    SOURCES courier.c forwarder.c map_edits.c map_json.c map_keeper.c map_store.c peers.c
        region_keeper.c region_map.c shard_agent.c
    LINKS PkgConfig::CURL PkgConfig::JSON)
