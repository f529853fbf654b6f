/* The ranked tree's nodes, and the searches in them that reading and writing share. */
#pragma once

#include "shm/base/search.h"
#include "shm/containers/tree.h"

#define LEAF_SLOTS SEARCH_LONG
#define LEAF_MIN 13 /* fewer after a removal, and it merges with a sibling or borrows from it */
#define INNER_SLOTS (SEARCH_SHORT - 1)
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
 */
struct inner {
    uint32_t count; /* of children */
    shm_ref children[INNER_SLOTS];
    int64_t scores[SEARCH_SHORT];
    uint32_t sizes[SEARCH_SHORT];
    uint64_t ties[INNER_SLOTS - 1]; /* last, as most descents never look at them */
};

_Static_assert(sizeof(struct leaf) == 488 && sizeof(struct inner) == 752, "shared layout");

/* The child that holds `key`, or would. */
uint32_t tree_child_for(struct view *view, const struct tree *tree, const struct inner *inner,
                        const struct tree_key *key);

/* For the writer: the child that has the entry of a rank, which becomes its rank within that. */
static inline uint32_t tree_child_at(const struct inner *inner, uint32_t *rank)
{
    uint32_t child = 0;
    while (*rank >= inner->sizes[child])
        *rank -= inner->sizes[child++];
    return child;
}

/* How many of the leaf's entries come before `key`. */
uint32_t tree_slot_for(struct view *view, const struct tree *tree, const struct leaf *leaf,
                       const struct tree_key *key);

/* Whether `key` comes after all the entries of a leaf that has some. */
bool tree_is_last(struct view *view, const struct tree *tree, const struct leaf *leaf,
                  const struct tree_key *key);

/*
 * Deals the entries of the leaves that share a parent with the one at `rank` into `leaves` of them,
 * which is fewer. The tree has inner nodes, and is open for writing.
 */
void tree_pack_leaves(struct heap *heap, struct tree *tree, uint32_t rank, uint32_t leaves);
