/* The map and its nodes, as etcd stores them. */
#pragma once

#include "net/election/json_fields.h"
#include "net/routing/shard_map.h"

/* Into an empty map. Each is false if the value is not what hotshelf writes. */
bool map_json_read(struct shard_map *map, json_object *value);
bool map_json_read_node(struct map_node *node, json_object *value);

json_object *map_json_write(const struct shard_map *map);

/* Adds the node's fields to that object. */
void map_json_add_node(json_object *value, const struct map_node *node);
