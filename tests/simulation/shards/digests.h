/* Compares engines by what a fixed list of reads replies, whether or not they serve the keys. */
#pragma once

#include "simulation/shards/run.h"

/* Of all that it has, as of its state's own time. */
uint64_t digest_of_node(struct run *run, struct node *node);

/* When the map has decided for a move. An erasure under way may have reached only one of them. */
void digests_compare_copies(struct run *run, struct node *source, struct node *target);

/* Each key that the twin has, with its owner's. */
void digests_compare_with_twin(struct run *run, struct node *twin, int64_t now_ms);

/* How that node's catalog and totals differ from the catalog's own, for g_free(); or null. */
char *digests_find_catalog_difference(struct run *run, struct node *node, int64_t now_ms);
