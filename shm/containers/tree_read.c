#include "shm/containers/lookups.h"
#include "shm/containers/tree_node.h"

/* Up to this count, the inner nodes stay in the cache, but for the leaves' parents. */
#define ONE_COLD_LEVEL_MAX 3000000

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_name(struct view *view, shm_ref record, size_t offset, struct bytes name)
{
    struct name_copy copy;
    return bytes_compare(text_fetch_name(view, record, offset, &copy), name);
}

static int compare_separator(struct view *view, const struct tree *tree, uint64_t tie,
                             const struct tree_key *key)
{
    if (tree->ties != TREE_TIES_BY_NAME)
        return compare_numbers(tie, key->number);
    return tie ? compare_name(view, (shm_ref)tie, 0, key->name) : -1;
}

static int compare_item(struct view *view, const struct tree *tree, shm_ref item,
                        const struct tree_key *key)
{
    if (tree->ties == TREE_TIES_BY_NAME)
        return compare_name(view, item, tree->tie_offset, key->name);
    if (tree->ties == TREE_TIES_BY_ITEM)
        return compare_numbers(item, key->number);
    uint64_t copy;
    const uint64_t *number = view_fetch_at(view, item, tree->tie_offset, sizeof copy, &copy);
    return compare_numbers(*number, key->number);
}

static uint32_t end_of_run(const int64_t *scores, uint32_t start, uint32_t count, int64_t score)
{
    while (start < count && scores[start] == score)
        start++;
    return start;
}

uint32_t tree_child_among_ties(struct view *view, const struct tree *tree, shm_ref node,
                               const struct tree_key *key, uint32_t first)
{
    struct inner copy;
    const struct inner *inner = view_fetch(view, node, sizeof copy, &copy);
    uint32_t low = first;
    uint32_t high =
        end_of_run(inner->scores, low, MIN(inner->count - 1, INNER_SLOTS - 1), key->score);
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (compare_separator(view, tree, inner->ties[middle], key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t tree_slot_for_newest(const struct view *view, const struct leaf *leaf, int64_t score)
{
    uint32_t count = MIN(leaf->count, LEAF_SLOTS);
    return end_of_run(leaf->scores, search_scores(view->avx2, leaf->scores, count, score), count,
                      score);
}

uint32_t tree_slot_for(struct view *view, const struct tree *tree, const struct leaf *leaf,
                       const struct tree_key *key)
{
    /* Each comparison is a cache miss, and a newly drawn number needs none. */
    if (tree->ties == TREE_TIES_BY_NUMBER && key->number > tree->highest_number)
        return tree_slot_for_newest(view, leaf, key->score);
    uint32_t count = MIN(leaf->count, LEAF_SLOTS);
    uint32_t low = search_scores(view->avx2, leaf->scores, count, key->score);
    uint32_t high = end_of_run(leaf->scores, low, count, key->score);
    for (uint32_t i = low; i < high && tree->ties != TREE_TIES_BY_ITEM; i++)
        __builtin_prefetch(view->base + shm_offset(leaf->items[i]) + tree->tie_offset);
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (compare_item(view, tree, leaf->items[middle], key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool tree_is_last(struct view *view, const struct tree *tree, const struct leaf *leaf,
                  const struct tree_key *key)
{
    int64_t score = leaf->scores[leaf->count - 1];
    return score == key->score ? compare_item(view, tree, leaf->items[leaf->count - 1], key) < 0
                               : score < key->score;
}

/* How many entries come before the leaf that a descent has reached. */
ALWAYS_INLINE uint32_t entries_before(struct view *view, const struct descent *descent)
{
    uint32_t entries = 0;
    for (uint32_t level = 0, height = descent->tree->height; level < height; level++) {
        uint32_t copy[INNER_SLOTS];
        entries +=
            search_sum(view->avx2, view_fetch(view, descent->sizes[level], sizeof copy, copy),
                       descent->children[level]);
    }
    return entries;
}

/* The item is in the leaf, so it is found before anything in the unused slots. */
ALWAYS_INLINE uint32_t slot_of(struct view *view, shm_ref leaf, shm_ref item)
{
    shm_ref copy[LEAF_SLOTS];
    const shm_ref *items =
        view_fetch_at(view, leaf, offsetof(struct leaf, items), sizeof copy, copy);
    return search_item(view->avx2, items, LEAF_SLOTS, item);
}

void descents_finish(struct view *view, struct descent *descents, size_t count, shm_ref *nodes)
{
    uint32_t tallest = 0;
    uint32_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        tallest = MAX(tallest, descents[i].level);
        largest = MAX(largest, descents[i].tree->count);
        nodes[i] = descents[i].node;
    }
    uint32_t cold_levels = largest > ONE_COLD_LEVEL_MAX ? 2 : 1;
    for (uint32_t level = tallest; level > 0; level--) {
        if (level <= cold_levels)
            view_load_blocks(view, nodes, count, 0, INNER_USUAL_BYTES);
        for (size_t i = 0; i < count; i++) {
            if (descents[i].level < level)
                continue;
            descent_step(&descents[i], view);
            nodes[i] = descents[i].node;
        }
    }
    /* A busy writer has taken even the next level's sizes out of another process's cache. */
    for (uint32_t level = 0; level < cold_levels + view->concurrent; level++) {
        shm_ref sizes[DESCENTS_MAX];
        for (size_t i = 0; i < count; i++)
            sizes[i] = descents[i].tree->height > level ? descents[i].sizes[level] : 0;
        view_load_blocks(view, sizes, count, 0, INNER_SIZES_BYTES);
        if (view->concurrent)
            view_load_images(view, sizes, count);
    }
}

static uint64_t version_of_ranks(const struct view *view)
{
    return view->position == VIEW_LATEST ? lookups_version(view->heap, view->heap->changes.trees)
                                         : view->position;
}

static uint32_t descend_for_rank(struct view *view, const struct tree *tree,
                                 const struct tree_key *key, shm_ref item)
{
    struct descent descent;
    for (descent_start(&descent, tree, key); descent.level > 0;)
        descent_step(&descent, view);
    if (item) {
        view_prefetch_at(view, descent.node, offsetof(struct leaf, items),
                         LEAF_SLOTS * sizeof item);
        return entries_before(view, &descent) + slot_of(view, descent.node, item);
    }
    struct leaf copy;
    return entries_before(view, &descent) +
           tree_slot_for(view, tree, view_fetch(view, descent.node, sizeof copy, &copy), key);
}

uint32_t tree_rank(struct view *view, const struct tree *tree, const struct tree_key *key,
                   shm_ref item)
{
    const struct rank_lookup *made = view->lookups ? &view->lookups->rank : NULL;
    if (made && item && made->item == item && made->tree.root == tree->root &&
        made->version == version_of_ranks(view))
        return made->rank;
    tree_catch_up(view, tree);
    return tree->root ? descend_for_rank(view, tree, key, item) : 0;
}

void tree_ask(struct rank_lookup *lookup, struct view *view, const struct tree *tree)
{
    tree_catch_up(view, tree);
    lookup->tree = *tree;
    lookup->item = 0;
}

void tree_rank_many(struct view *view, struct rank_lookup *const *lookups, size_t count)
{
    struct descent descents[TREE_LOOKUPS_MAX];
    for (size_t i = 0; i < count; i++)
        descent_start(&descents[i], &lookups[i]->tree, &lookups[i]->key);
    shm_ref leaves[TREE_LOOKUPS_MAX];
    descents_finish(view, descents, count, leaves);
    view_load_blocks(view, leaves, count, offsetof(struct leaf, items),
                     LEAF_SLOTS * sizeof(shm_ref));
    if (view->position != VIEW_LATEST)
        view_load_blocks(view, leaves, count, 0, 1); /* their stamps */
    for (size_t i = 0; i < count; i++) {
        struct rank_lookup *lookup = lookups[i];
        lookup->rank =
            entries_before(view, &descents[i]) + slot_of(view, descents[i].node, lookup->item);
        lookup->version = version_of_ranks(view);
    }
}

/* Gives entries from rank `first` to the end of their leaf, at most `count` of them. */
static uint32_t read_leaf_at(struct view *view, const struct tree *tree, uint32_t first,
                             uint32_t count, struct tree_entry *entries)
{
    shm_ref node = tree->root;
    for (uint32_t level = tree->height; level > 0; level--) {
        struct inner copy;
        const struct inner *inner = view_fetch(view, node, INNER_USUAL_BYTES, &copy);
        uint32_t sizes_copy[INNER_SLOTS];
        const uint32_t *sizes = view_fetch(view, inner->sizes, sizeof sizes_copy, sizes_copy);
        uint32_t child = 0;
        while (child + 1 < MIN(inner->count, INNER_SLOTS) && first >= sizes[child])
            first -= sizes[child++];
        node = inner->children[child];
    }
    struct leaf copy;
    const struct leaf *leaf = view_fetch(view, node, sizeof copy, &copy);
    uint32_t held = MIN(leaf->count, LEAF_SLOTS);
    uint32_t given = MIN(held - MIN(first, held), count);
    for (size_t i = 0; i < given; i++)
        entries[i] = (struct tree_entry){leaf->scores[first + i], leaf->items[first + i]};
    return given;
}

uint32_t tree_range(struct view *view, const struct tree *tree, uint32_t first, uint32_t count,
                    struct tree_entry *entries)
{
    tree_catch_up(view, tree);
    count = first < tree->count ? MIN(count, tree->count - first) : 0;
    uint32_t given = 0;
    while (given < count && !view->lapped)
        given += read_leaf_at(view, tree, first + given, count - given, entries + given);
    return given;
}
