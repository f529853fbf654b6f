#include "shm/containers/tree_node.h"

/* Up to this count, all stays in the cache but the leaves and their parents. */
#define TWO_COLD_LEVELS_MAX 3000000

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

static inline uint32_t separators_of(const struct inner *inner)
{
    return MIN(inner->count - 1, INNER_SLOTS - 1);
}

static inline uint32_t separators_below(struct view *view, const struct inner *inner, int64_t score)
{
    return search_short(view->avx2, inner->scores, separators_of(inner), score);
}

__attribute__((noinline)) static uint32_t child_among_ties(struct view *view,
                                                           const struct tree *tree,
                                                           const struct inner *inner,
                                                           const struct tree_key *key, uint32_t low)
{
    uint32_t high = end_of_run(inner->scores, low, separators_of(inner), key->score);
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (compare_separator(view, tree, inner->ties[middle], key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

inline uint32_t tree_child_for(struct view *view, const struct tree *tree,
                               const struct inner *inner, const struct tree_key *key)
{
    uint32_t low = separators_below(view, inner, key->score);
    return inner->scores[low] == key->score ? child_among_ties(view, tree, inner, key, low) : low;
}

uint32_t tree_slot_for(struct view *view, const struct tree *tree, const struct leaf *leaf,
                       const struct tree_key *key)
{
    uint32_t count = MIN(leaf->count, LEAF_SLOTS);
    uint32_t low = search_long(view->avx2, leaf->scores, count, key->score);
    uint32_t high = end_of_run(leaf->scores, low, count, key->score);
    /* Each comparison is a cache miss, and a newly drawn number needs none. */
    if (tree->ties == TREE_TIES_BY_NUMBER && key->number > tree->highest_number)
        return high;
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

uint32_t tree_rank(struct view *view, const struct tree *tree, const struct tree_key *key,
                   shm_ref item)
{
    if (!tree->root)
        return 0;
    uint32_t rank = 0;
    shm_ref node = tree->root;
    for (uint32_t level = tree->height; level > 0; level--) {
        struct inner copy;
        const struct inner *inner = view_fetch(view, node, offsetof(struct inner, ties), &copy);
        uint32_t child = separators_below(view, inner, key->score);
        if (inner->scores[child] == key->score)
            child = child_among_ties(view, tree, view_fetch(view, node, sizeof copy, &copy), key,
                                     child);
        rank += search_sum(view->avx2, inner->sizes, child);
        node = inner->children[child];
    }
    struct leaf copy;
    if (!item)
        return rank + tree_slot_for(view, tree, view_fetch(view, node, sizeof copy, &copy), key);
    /* The item is in the leaf, so it is found before anything in the unused slots. */
    const shm_ref *items =
        view_fetch_at(view, node, offsetof(struct leaf, items), sizeof copy.items, copy.items);
    return rank + search_item(view->avx2, items, LEAF_SLOTS, item);
}

/* Gives entries from rank `first` to the end of their leaf, at most `count` of them. */
static uint32_t read_leaf_at(struct view *view, const struct tree *tree, uint32_t first,
                             uint32_t count, struct tree_entry *entries)
{
    shm_ref node = tree->root;
    for (uint32_t level = tree->height; level > 0; level--) {
        struct inner copy;
        const struct inner *inner = view_fetch(view, node, offsetof(struct inner, ties), &copy);
        uint32_t child = 0;
        while (child + 1 < MIN(inner->count, INNER_SLOTS) && first >= inner->sizes[child])
            first -= inner->sizes[child++];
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
    count = first < tree->count ? MIN(count, tree->count - first) : 0;
    uint32_t given = 0;
    while (given < count && !view->lapped)
        given += read_leaf_at(view, tree, first + given, count - given, entries + given);
    return given;
}

void tree_probe_start(struct tree_probe *probe, const struct tree *tree, struct tree_key key)
{
    *probe = (struct tree_probe){tree, key, tree->root, tree->height};
}

bool tree_probe_step(struct tree_probe *probe, struct view *view)
{
    if (probe->level == 0)
        return false;
    uint32_t cold_levels = probe->tree->count > TWO_COLD_LEVELS_MAX ? 3 : 2;
    do {
        const struct inner *inner = (const void *)(view->base + shm_offset(probe->node));
        probe->node = inner->children[tree_child_for(view, probe->tree, inner, &probe->key)];
    } while (--probe->level >= cold_levels);
    if (probe->level > 0) {
        view_ask(view, probe->node, 0,
                 probe->for_rank ? offsetof(struct inner, ties) : sizeof(struct inner));
    } else if (probe->for_rank) {
        view_ask(view, probe->node, 0, offsetof(struct leaf, scores));
        view_ask(view, probe->node, offsetof(struct leaf, items), LEAF_SLOTS * sizeof(shm_ref));
    } else {
        view_ask(view, probe->node, 0, sizeof(struct leaf));
    }
    return probe->level > 0;
}
