/*
 * The channel of moves, which the source drives. tests/models/move.pml has a model.
 *
 *     copying    it sends every key, and again whatever changes, while it serves as usual
 *     frozen     writes wait. The last page has the target confirm, and then the map decides, once
 *                for each move. A source that has lost track asks it to decide against
 *     released   the map has named the target. Only the verdict that follows makes that serve
 *     deleting   the target has answered the verdict
 *     aborted    the source serves again, and tells the target to discard its copy
 */
#pragma once

#include "engine/domains/shard/envelope.h"

hotshelf_status move_begin(struct call *call, struct slot_range slots, int64_t target);
hotshelf_status move_next(struct call *call, const struct outcome *outcome);
