/*
 * Repair from a peer. A node whose files are damaged asks its leader about the last changes that
 * they still show. If the leader has those, the node sets the files aside, and starts again as an
 * empty follower with a new id. Until that is proved nothing is changed, and the node is no member
 * of its cluster, so it can neither lead nor acknowledge a batch.
 */
#pragma once

#include "net/node/node.h"

/*
 * For a closed node, whose start has failed as `failure` says. Returns whether it is worth starting
 * again. If not, and the node has peers, it adds to `failure` why they could not help.
 */
bool repair_from_peer(const struct node_options *options, struct failure *failure);
