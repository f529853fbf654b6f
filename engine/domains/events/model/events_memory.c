#include "engine/domains/events/model/events_memory.h"

#include "engine/domains/events/model/topics.h"

static void defrag_block(struct defrag_walk *walk, const shm_ref *link, void *context)
{
    const struct event_owners *owners = context;
    shm_ref old = defrag_move(walk, link);
    if (!old)
        return;
    const struct owner_block *block = heap_peek(walk->heap, *link);
    struct tree_key key = {(int64_t)block->numbers[OWNER_BLOCK_EVENTS - 1], old};
    tree_replace(walk->heap, &owners->blocks, &key, old, *link);
}

static void set_owner(struct defrag_walk *walk, shm_ref block, shm_ref owner)
{
    defrag_set(walk, &((const struct owner_block *)heap_peek(walk->heap, block))->owner, owner);
}

static void defrag_owner(struct defrag_walk *walk, const shm_ref *link, void *context)
{
    const struct event_owner *owner = heap_peek(walk->heap, *link);
    if (defrag_move_shared(walk, link, owner->blocks.count + 1)) {
        owner = heap_peek(walk->heap, *link);
        struct tree_entry entry;
        for (uint32_t rank = 0; tree_range(&walk->heap->latest, &owner->blocks, rank, 1, &entry);
             rank++)
            set_owner(walk, entry.item, *link);
        if (owner->tail)
            set_owner(walk, owner->tail, *link);
    }
    defrag_move(walk, &owner->tail);
    tree_defrag_with_items(walk, &owner->blocks, defrag_block, context);
}

/* A stream's blocks have a size class to themselves, and are freed in order, so they stay. */
void events_defrag(struct defrag_walk *walk, struct state *state)
{
    defrag_move(walk, &state->root->topics);
    const struct topics *topics = heap_peek(walk->heap, state->root->topics);
    for (size_t topic = 0; topic < TOPICS; topic++) {
        tree_defrag(walk, &topics->streams[topic].blocks);
        tree_defrag_with_items(walk, &topics->skips[topic].tree, defrag_plain_record, NULL);
    }
    index_defrag(walk, &topics->erasures.users, defrag_plain_record, NULL);
    tree_defrag(walk, &topics->owners.blocks);
    index_defrag(walk, &topics->owners.by_name, defrag_owner, (void *)&topics->owners);
    packed_lists_defrag(walk, &topics->consumers, NULL);
}
