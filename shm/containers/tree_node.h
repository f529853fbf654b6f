/* The ranked tree's nodes, and the searches in them that reading and writing share. */
#pragma once

#include "shm/base/search.h"
#include "shm/containers/tree.h"

#define LEAF_SLOTS SEARCH_ENTRIES
#define LEAF_MIN 13 /* fewer after a removal, and it merges with a sibling or borrows from it */
#define INNER_SLOTS SEARCH_SIZES
#define INNER_MIN 10
#define TREE_HEIGHT_MAX 12

struct leaf {
    uint32_t count;
    uint32_t unused;
    int64_t scores[LEAF_SLOTS];
    shm_ref items[LEAF_SLOTS];
};

/*
 * Separator i (a score and a tie) is above every key in child i, and at most the keys in child
 * i + 1. Its tie is the number itself, or a reference to its own copy of a name. Zero comes first
 * in either case, and is used wherever the score alone separates the two sides.
 *
 * A name there is always that of the first entry after it, so a tree keeps no name that has left.
 */
struct inner {
    int64_t scores[SEARCH_SEPARATORS]; /* INT64_MAX after the last */
    uint32_t count;                    /* of children */
    /*
     * An array of how many entries each child has under it. Nearly every write changes only that,
     * so it is an object of its own: its before-image is small, and the node stays in readers'
     * caches.
     */
    shm_ref sizes;
    shm_ref children[INNER_SLOTS];
    uint64_t ties[INNER_SLOTS - 1]; /* last, as most descents never look at them */
};

#define INNER_SIZES_BYTES (INNER_SLOTS * sizeof(uint32_t))
#define INNER_USUAL_BYTES offsetof(struct inner, ties)

_Static_assert(sizeof(struct leaf) == 488 && sizeof(struct inner) == 608 &&
                   INNER_SIZES_BYTES == SHM_GRANULE - SHM_STAMP_SIZE,
               "shared layout");

static inline const uint32_t *inner_peek_sizes(const struct heap *heap, const struct inner *inner)
{
    return heap_peek(heap, inner->sizes);
}

static inline uint32_t *inner_edit_sizes(struct heap *heap, const struct inner *inner)
{
    return heap_edit(heap, inner->sizes);
}

/* Before a tree's nodes are used. */
static inline void tree_catch_up(struct view *view, const struct tree *tree)
{
    if (__builtin_expect(tree->has_queued, 0))
        heap_finish_deferred(view->heap);
}

/* The child of `node` for a key that has the score of separator `first`. */
uint32_t tree_child_among_ties(struct view *view, const struct tree *tree, shm_ref node,
                               const struct tree_key *key, uint32_t first);

/* The child that holds `key`, or would. `inner` is what `node` has, but for its ties. */
ALWAYS_INLINE uint32_t tree_child_for(struct view *view, const struct tree *tree, shm_ref node,
                                      const struct inner *inner, const struct tree_key *key)
{
    uint32_t child = search_separators(inner->scores, key->score);
    child = MIN(child, INNER_SLOTS - 1); /* a lapped view has no INT64_MAX */
    return __builtin_expect(inner->scores[child] == key->score, 0)
               ? tree_child_among_ties(view, tree, node, key, child)
               : child;
}

/* For the writer: the child that has the entry of a rank, which becomes its rank within that. */
static inline uint32_t tree_child_at(const struct heap *heap, const struct inner *inner,
                                     uint32_t *rank)
{
    const uint32_t *sizes = inner_peek_sizes(heap, inner);
    uint32_t child = 0;
    while (*rank >= sizes[child])
        *rank -= sizes[child++];
    return child;
}

/* The way to a key's leaf. */
struct descent {
    const struct tree *tree;
    const struct tree_key *key;
    shm_ref node;
    uint32_t level; /* of `node`: zero once it is the leaf */
    /* What it has passed, from the leaf's parent up. */
    shm_ref sizes[TREE_HEIGHT_MAX];
    uint8_t children[TREE_HEIGHT_MAX];
};

static inline void descent_start(struct descent *descent, const struct tree *tree,
                                 const struct tree_key *key)
{
    descent->tree = tree;
    descent->key = key;
    descent->node = tree->root;
    descent->level = tree->height;
}

ALWAYS_INLINE void descent_step(struct descent *descent, struct view *view)
{
    struct inner copy;
    const struct inner *inner = view_fetch(view, descent->node, INNER_USUAL_BYTES, &copy);
    uint32_t child = tree_child_for(view, descent->tree, descent->node, inner, descent->key);
    uint32_t level = --descent->level;
    descent->sizes[level] = inner->sizes;
    descent->children[level] = (uint8_t)child;
    descent->node = inner->children[child];
}

#define DESCENTS_MAX 64

/*
 * Takes descents to their leaves side by side, a level at a time, so that their cache misses
 * overlap. It loads the sizes that are cold, and leaves the leaves in `nodes` for the caller to
 * load.
 */
void descents_finish(struct view *view, struct descent *descents, size_t count, shm_ref *nodes);

/* How many of the leaf's entries come before `key`. */
uint32_t tree_slot_for(struct view *view, const struct tree *tree, const struct leaf *leaf,
                       const struct tree_key *key);

/* The same for a key whose number is higher than any in the leaf, which needs no look at an item.
 */
uint32_t tree_slot_for_newest(const struct view *view, const struct leaf *leaf, int64_t score);

/* Whether `key` comes after all the entries of a leaf that has some. */
bool tree_is_last(struct view *view, const struct tree *tree, const struct leaf *leaf,
                  const struct tree_key *key);

/* The rest is for the writer. A leaf or a tree is open for writing. */

/* The leaf has room. */
void leaf_put(struct leaf *leaf, uint32_t slot, struct tree_entry entry);

/* Returns the slot that the item had, or LEAF_SLOTS if it is not there. */
uint32_t leaf_take(const struct view *view, struct leaf *leaf, shm_ref item);

/* As tree_insert() if the key comes after all others in a tree that has some. Else false. */
bool tree_append(struct heap *heap, struct tree *tree, const struct tree_key *key, shm_ref item);

/* After `key` has left the front of a leaf, and that has been mended: see struct inner. */
void tree_renew_separator(struct heap *heap, const struct tree *tree, const struct tree_key *key);

/* Merges or refills the leaf that would hold `key`, if it has too few entries. */
void tree_mend(struct heap *heap, struct tree *tree, const struct tree_key *key);

/*
 * Deals the entries of the leaves that share a parent with the one at `rank` into `leaves` of them,
 * which is fewer. The tree has inner nodes.
 */
void tree_pack_leaves(struct heap *heap, struct tree *tree, uint32_t rank, uint32_t leaves);
