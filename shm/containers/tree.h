/*
 * The ranked tree is an order-statistic tree: a B+ tree whose inner nodes count the entries under
 * each child, so that finding an entry's rank, or the entry at a rank, takes one descent.
 *
 * An entry is a score and an item, which is a record that the caller owns. Entries ascend by score,
 * then by a tie-breaker ("tie") that lies in the item: a number or a name. A leaf holds no ties,
 * which keeps it at 12 bytes an entry. Separators do, so a search among a million equal scores
 * still takes logarithmic time.
 */
#pragma once

#include "shm/containers/text.h"
#include "shm/heap/defrag_walk.h"

enum tree_ties {
    TREE_TIES_BY_NUMBER,
    TREE_TIES_BY_NAME,
    TREE_TIES_BY_ITEM, /* the number is the item's reference: no order to speak of, and no lookups
                        */
};

struct tree {
    shm_ref root;
    uint32_t count;
    uint8_t height;          /* levels of inner nodes */
    uint8_t ties;            /* enum tree_ties; this and the next are set while the tree is empty */
    uint16_t tie_offset;     /* in each item: of a uint64_t, or of text */
    uint32_t has_queued;     /* see tree_queue.h. It is zero in every view but the latest */
    uint64_t highest_number; /* ever inserted */
};

_Static_assert(sizeof(struct tree) == 24, "shared layout");

/* Only the tie that the tree uses matters. Left at zero, a key comes first among its score. */
struct tree_key {
    int64_t score;
    uint64_t number;
    struct bytes name;
};

struct tree_entry {
    int64_t score;
    shm_ref item;
};

/* How many entries come before `key`. Naming its `item`, if that is in the tree, is faster. */
uint32_t tree_rank(struct view *view, const struct tree *tree, const struct tree_key *key,
                   shm_ref item);

/* A tree_rank() of an item that is in the tree, made ahead of its use: see lookups.h. */
struct rank_lookup {
    struct tree tree;
    struct tree_key key;
    shm_ref item;
    uint32_t rank;
    uint64_t version;
};

#define TREE_LOOKUPS_MAX 32

/* Says in which tree. The caller then fills in the key and the item, which is zero until then. */
void tree_ask(struct rank_lookup *lookup, struct view *view, const struct tree *tree);

/* Makes the lookups side by side, a level at a time, so that their cache misses overlap. */
void tree_rank_many(struct view *view, struct rank_lookup *const *lookups, size_t count);

/* Gives up to `count` entries from rank `first` on, and returns how many there were. */
uint32_t tree_range(struct view *view, const struct tree *tree, uint32_t first, uint32_t count,
                    struct tree_entry *entries);

/*
 * These take a tree that lies in an object already opened for writing. Keys are unique, and an
 * item's tie must not change while it is in the tree.
 */
void tree_insert(struct heap *heap, struct tree *tree, const struct tree_key *key, shm_ref item);
void tree_remove(struct heap *heap, struct tree *tree, const struct tree_key *key, shm_ref item);

/* After an item has moved. Under TREE_TIES_BY_ITEM, no other item may have the same score. */
void tree_replace(struct heap *heap, const struct tree *tree, const struct tree_key *key,
                  shm_ref old, shm_ref item);

/* Offers the nodes and separators, not the items. It also packs leaves that are loose. */
void tree_defrag(struct defrag_walk *walk, const struct tree *tree);

/* The same, and has `visit` offer each item. No two may have the same score. */
void tree_defrag_with_items(struct defrag_walk *walk, const struct tree *tree,
                            defrag_visitor *visit, void *context);

/*
 * For lazy_free.c: frees the leaf that starts at rank `first` and the nodes that end with it, and
 * visits its items. Returns how many those were.
 */
uint32_t tree_shed(struct heap *heap, const struct tree *tree, uint32_t first, heap_visitor *visit,
                   void *context);

/* The validator. It claims nodes and separators, not items. */
void tree_check(struct audit *audit, const struct tree *tree);
