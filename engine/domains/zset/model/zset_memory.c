#include "engine/domains/zset/model/zset_memory.h"

#include "engine/domains/zset/model/zset_facts.h"

static void defrag_key(struct defrag_walk *walk, const shm_ref *link, void *context)
{
    const struct key_lists *lists = context;
    struct heap *heap = walk->heap;
    shm_ref old = defrag_move(walk, link);
    const struct zset_key *key = heap_peek(heap, *link);
    if (old) {
        deadline_index_replace(heap, &lists->expiries, key->expires_ms, old, *link);
        if (key_with_tombstone(heap, *link))
            deadline_index_replace(heap, &lists->tombstones, 0, old, *link);
    }
    if (key->small_count > 0) {
        defrag_fit(walk, &key->body, key->small_size);
        return;
    }
    defrag_move(walk, &key->body);
    ranking_defrag(walk, &((const struct large_set *)heap_peek(heap, key->body))->ranking);
}

void zset_defrag(struct defrag_walk *walk, struct state *state)
{
    defrag_move(walk, &state->root->key_lists);
    const struct key_lists *lists = key_lists_of(state);
    tree_defrag(walk, &lists->expiries.tree);
    tree_defrag(walk, &lists->tombstones.tree);
    index_defrag(walk, &lists->staging_sets, defrag_key, (void *)lists);
    index_defrag(walk, &state->root->zsets, defrag_key, (void *)lists);
}
