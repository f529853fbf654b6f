/*
 * What a move does for mirrors: see events/model/changes.h. The target registers each mirror of the
 * source before it serves the slots. So a mirror that has once had all slots misses no change, even
 * on a shard that it has never heard of.
 */
#pragma once

#include "engine/sharding/message.h"
#include "engine/sharding/shard_facts.h"

/* It also tells mirrors. Its struct is in shard_facts.h. */
extern const struct fact_type slots_changed;

/* At the source: the first records that follow a verdict. */
void mirrors_put_inherited(struct call *call, struct message *out);

/* At the target: takes those off the front of `records`. Taking them in again does no harm. */
hotshelf_status mirrors_inherit(struct call *call, struct bytes *records);

/* For slots that change hands without a move. No mirror can follow that, so each must copy again.
 */
hotshelf_status mirrors_forget_all(struct call *call);
