/*
 * The commands of whose answer each shard has a part, such as DBSIZE and SCAN. Before and after
 * they run, every shard says which slots it serves. The parts count only if those were all the
 * slots, and none has moved meanwhile.
 */
#pragma once

#include "net/client/shards/routed_request.h"

/* Answers it. No member may owe a reply. */
void cluster_totals_run(struct router *router, struct routed_request *request);
