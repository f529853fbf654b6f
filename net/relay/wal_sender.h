/* The leader's side of one follower's connection: the handshake, and then the stream. */
#pragma once

#include "net/relay/relay_state.h"

/* Returns when the connection fails, or this node's epoch as the leader, or its own feed, ends. */
void wal_sender_run(struct relay_slot *slot);
