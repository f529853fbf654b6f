#include "engine/core/shard.h"

enum slot_access shard_access(struct view *view, const struct root *root, uint16_t slot,
                              bool writes)
{
    struct shard copy;
    const struct shard *shard = view_fetch(view, root->shard, sizeof copy, &copy);
    const struct move *move = &shard->state.move;
    if ((move->stage == MOVE_CONFIRMED || (move->stage == MOVE_FROZEN && writes)) &&
        slot_range_has(move_range(move), slot))
        return SLOT_IN_TRANSIT;
    const uint8_t *bits = view_fetch_at(view, shard->tables, slot / 8U, 1, &(uint8_t){0});
    return *bits >> slot % 8 & 1 ? SLOT_SERVED : SLOT_ELSEWHERE;
}

bool shard_has_copies(struct view *view, const struct root *root)
{
    if (!root->shard)
        return false;
    struct shard_state copy;
    const struct shard_state *shard = view_fetch(view, root->shard, sizeof copy, &copy);
    return shard->move.stage > MOVE_FROZEN && shard->move.stage != MOVE_ABORTED;
}

bool shard_serves_key(struct view *view, const struct root *root, struct bytes key)
{
    return shard_access(view, root, hash_slot_of(key), false) == SLOT_SERVED;
}

struct deadline shard_first_deadline(struct state *state, const struct deadline_index *deadlines,
                                     size_t name_offset, uint32_t rank, uint32_t most)
{
    for (; most > 0; most--) {
        struct deadline first = deadline_index_at(&state->heap.latest, deadlines, rank++);
        if (!first.record ||
            shard_may_change(state, text_at(heap_peek(&state->heap, first.record), name_offset)))
            return first;
    }
    return (struct deadline){DEADLINE_NEVER, 0};
}
