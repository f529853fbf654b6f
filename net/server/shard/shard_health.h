/* What an operator is told of a shard's node: in INFO, and in the metrics. */
#pragma once

#include "net/server/server_state.h"

/* Once a second, after replication's part. It times how long a move or the catalog has stood. */
void shard_health_measure(struct server *server, struct metrics *metrics);

/* INFO's section. */
void shard_health_describe(const struct server *server, struct buffer *out);
