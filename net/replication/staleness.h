/*
 * How far a node's published state may be from the truth, and the reads that it refuses for that.
 *
 * `fresh_ms` is the time, on the steady clock, up to which the state is known to have every write
 * that any leader acknowledged. A follower learns it from its leader's notes. A leader has it from
 * its lease in etcd, or from an ack of a follower that would have to be the one to replace it.
 */
#pragma once

#include "engine/command/command.h"

/* A follower that is promoted by hand waits this long, so its last ack holds for that long too. */
#define STALENESS_PROMOTION_WAIT_MS 250

struct server;

/* For a leader. SHM_ALWAYS_FRESH_MS for one that has always been alone. */
int64_t staleness_leader_fresh_ms(const struct server *server);

/* Whether it is within that bound, which may be zero for the default or HOTSHELF_ANY_STALENESS. */
bool staleness_is_within(const struct server *server, uint32_t bound_ms);

hotshelf_status staleness_refuse(const struct server *server, struct refusal *refusal);

extern const struct command staleness_command;
