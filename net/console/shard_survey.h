/* Asks every node of a sharded cluster about itself. */
#pragma once

#include "net/console/shard_client.h"

#include <json.h>

/*
 * Lists the map's shards as {name, has_catalog, drained, slots, ranges, leader, nodes}. A node is
 * {address, error} if it does not answer, and else {address, info}, with the fields of its INFO
 * about replication and the cluster. Null if no node gives the map.
 */
json_object *shard_survey_run(struct shard_client *client, int *result, struct failure *failure);
