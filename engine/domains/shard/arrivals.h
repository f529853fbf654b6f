/*
 * Keeps a moved user's events in order: see struct arrival. A slot may move on before it has made
 * an event, so a target also inherits how far the arrivals of its source reach on each shard.
 */
#pragma once

#include "engine/sharding/message.h"
#include "engine/sharding/shard_facts.h"

/* The last id in each topic. */
void arrivals_read_event_ids(struct call *call, int64_t ids[ORDERED_TOPICS]);

/* At the source: the records that follow a verdict. */
void arrivals_put_inherited(struct call *call, struct message *out);

/* At the target. Taking them in again does no harm. */
hotshelf_status arrivals_inherit(struct call *call, struct bytes records);

/* The fact for slots that come now. */
struct arrival arrivals_next(struct call *call, int64_t source,
                             const int64_t through[ORDERED_TOPICS]);
