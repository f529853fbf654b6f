/*
 * The ranked tree's part in defragmentation. Between slices, its place is a score and a count of
 * entries with that score. A rank would shift with every removal before it, and miss whole leaves.
 */
#include "shm/containers/tree_node.h"

#define PACKED_LEAF                                                                                \
    (LEAF_SLOTS - 4) /* some room is left, or the next insertions would split them */

/* What lies around one entry. */
struct spot {
    const struct inner *parent; /* null if the leaf is the root */
    const struct leaf *leaf;
    uint32_t in_parent, in_leaf; /* its rank within each */
};

static uint32_t rank_of_score(struct defrag_walk *walk, const struct tree *tree, int64_t score)
{
    return tree_rank(&walk->heap->latest, tree, &(struct tree_key){score, .name = BYTES("")}, 0);
}

/* So that a place of zeros is the start. */
static int64_t flip(int64_t score)
{
    return score ^ INT64_MIN;
}

static uint64_t resume(struct defrag_walk *walk, const struct tree *tree,
                       const struct defrag_place *place)
{
    return (uint64_t)place->minor +
           (place->major ? rank_of_score(walk, tree, flip(place->major)) : 0);
}

static void pause_at(struct defrag_walk *walk, const struct tree *tree, struct defrag_place *place,
                     uint32_t rank)
{
    struct tree_entry entry = {0};
    tree_range(&walk->heap->latest, tree, rank, 1, &entry);
    place->major = flip(entry.score);
    place->minor = rank - rank_of_score(walk, tree, entry.score);
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a reference is a tie's first half");

/* Offers the nodes and separators on the way to an entry. */
static struct spot descend(struct defrag_walk *walk, const struct tree *tree, uint32_t rank)
{
    struct spot spot = {0};
    const shm_ref *link = &tree->root;
    for (uint32_t level = tree->height; level > 0; level--) {
        defrag_move(walk, link);
        spot.parent = heap_peek(walk->heap, *link);
        defrag_move(walk, &spot.parent->sizes);
        spot.in_parent = rank;
        uint32_t child = tree_child_at(walk->heap, spot.parent, &rank);
        if (tree->ties == TREE_TIES_BY_NAME && child > 0)
            defrag_move(walk, (const shm_ref *)&spot.parent->ties[child - 1]);
        link = &spot.parent->children[child];
    }
    defrag_move(walk, link);
    spot.leaf = heap_peek(walk->heap, *link);
    spot.in_leaf = rank;
    return spot;
}

/* Only if that frees a quarter of them, which leaves that grew by insertions seldom would. */
static bool pack(struct defrag_walk *walk, const struct tree *tree, const struct inner *parent,
                 uint32_t rank)
{
    uint32_t before = parent->count;
    uint32_t leaves =
        howmany(search_sum(false, inner_peek_sizes(walk->heap, parent), before), PACKED_LEAF);
    if (leaves * 4 > before * 3 || !defrag_reserve_step(walk))
        return false;
    tree_pack_leaves(walk->heap, heap_edit_within(walk->heap, tree), rank, leaves);
    walk->work += (size_t)before * DEFRAG_MOVE_WORK;
    walk->tightened_bytes += (before - leaves) * sizeof(struct leaf);
    return true;
}

void tree_defrag(struct defrag_walk *walk, const struct tree *tree)
{
    struct defrag_place *place = defrag_enter(walk);
    if (!place)
        return;
    uint64_t rank = resume(walk, tree, place);
    while (rank < tree->count && defrag_goes_on(walk, 2 * DEFRAG_VISIT_WORK)) {
        struct spot spot = descend(walk, tree, (uint32_t)rank);
        if (spot.parent && pack(walk, tree, spot.parent, (uint32_t)rank))
            rank -= spot.in_parent;
        else
            rank += spot.leaf->count - spot.in_leaf;
    }
    if (walk->has_stopped)
        pause_at(walk, tree, place, (uint32_t)rank);
    defrag_leave(walk);
}

/* In place, as separators between different scores have no ties. */
void tree_defrag_with_items(struct defrag_walk *walk, const struct tree *tree,
                            defrag_visitor *visit, void *context)
{
    tree_defrag(walk, tree);
    struct defrag_place *place = defrag_enter(walk);
    if (!place)
        return;
    for (uint64_t rank = resume(walk, tree, place); rank < tree->count; rank++) {
        struct spot spot = descend(walk, tree, (uint32_t)rank);
        if (!defrag_visit(walk, &spot.leaf->items[spot.in_leaf], visit, context)) {
            pause_at(walk, tree, place, (uint32_t)rank);
            break;
        }
    }
    defrag_leave(walk);
}
