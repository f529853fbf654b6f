/* The ranked tree's validator: one in-order walk, in which keys and separators must ascend. */
#include "shm/containers/tree_node.h"

struct walk {
    struct audit *audit;
    const struct tree *tree;
    struct tree_key last;
    bool may_equal;  /* an entry may equal the separator before it */
    bool must_equal; /* if that has a name */
    uint32_t entries;
};

static void pass(struct walk *walk, struct tree_key key, bool separator)
{
    const struct tree_key *last = &walk->last;
    int order = (key.score > last->score) - (key.score < last->score);
    if (order == 0)
        order = (key.number > last->number) - (key.number < last->number);
    if (order == 0)
        order = bytes_compare(key.name, last->name);
    audit_that(walk->audit, order > 0 || (order == 0 && walk->may_equal), "a tree is out of order");
    audit_that(walk->audit, order == 0 || !walk->must_equal, "a tree keeps a name that has left");
    walk->last = key;
    walk->must_equal = separator && key.name.size > 0;
    walk->may_equal = separator;
}

static void pass_separator(struct walk *walk, int64_t score, uint64_t tie)
{
    struct tree_key key = {.score = score, .name = BYTES("")};
    if (walk->tree->ties != TREE_TIES_BY_NAME)
        key.number = tie;
    else if (tie && text_claim(walk->audit, (shm_ref)tie, 0))
        key.name = text_at(heap_peek(walk->audit->heap, (shm_ref)tie), 0);
    pass(walk, key, true);
}

static uint32_t check_leaf(struct walk *walk, shm_ref ref)
{
    const struct tree *tree = walk->tree;
    const struct leaf *leaf = audit_claim(walk->audit, ref, sizeof *leaf);
    if (!leaf || !audit_that(walk->audit, leaf->count >= 1 && leaf->count <= LEAF_SLOTS,
                             "a leaf is empty or overflows"))
        return 0;
    bool at_edge = walk->entries == 0 || walk->entries + leaf->count == tree->count;
    audit_that(walk->audit, at_edge || leaf->count >= LEAF_MIN, "a leaf was left unmerged");
    for (uint32_t i = 0; i < leaf->count; i++) {
        const char *item = audit_peek(walk->audit, leaf->items[i], tree->tie_offset + TEXT_PREFIX);
        if (!item)
            return 0;
        struct tree_key key = {.score = leaf->scores[i], .name = BYTES("")};
        if (tree->ties == TREE_TIES_BY_ITEM)
            key.number = leaf->items[i];
        else if (tree->ties == TREE_TIES_BY_NUMBER)
            key.number = *(const uint64_t *)(item + tree->tie_offset);
        else
            key.name = text_at(item, tree->tie_offset);
        pass(walk, key, false);
    }
    walk->entries += leaf->count;
    return leaf->count;
}

/* Returns the number of entries under a node. */
static uint32_t check_node(struct walk *walk, shm_ref ref, uint32_t level)
{
    if (level == 0)
        return check_leaf(walk, ref);
    const struct inner *inner = audit_claim(walk->audit, ref, sizeof *inner);
    uint32_t fewest = level == walk->tree->height ? 2 : INNER_MIN;
    if (!inner || !audit_that(walk->audit, inner->count >= fewest && inner->count <= INNER_SLOTS,
                              "an inner node has too few or too many children"))
        return 0;
    const uint32_t *sizes = audit_claim(walk->audit, inner->sizes, INNER_SIZES_BYTES);
    if (!sizes)
        return 0;
    for (uint32_t i = inner->count - 1; i < SEARCH_SEPARATORS; i++)
        audit_that(walk->audit, inner->scores[i] == INT64_MAX, "an unused separator has a score");
    for (uint32_t i = 0; i < inner->count; i++) {
        if (i > 0)
            pass_separator(walk, inner->scores[i - 1], inner->ties[i - 1]);
        audit_that(walk->audit, check_node(walk, inner->children[i], level - 1) == sizes[i],
                   "an inner node miscounts a child");
    }
    return search_sum(false, sizes, inner->count);
}

void tree_check(struct audit *audit, const struct tree *tree)
{
    struct walk walk = {audit, tree, {.score = INT64_MIN, .name = BYTES("")}, true};
    if (!audit_that(audit, tree->height <= TREE_HEIGHT_MAX, "a tree is too tall") ||
        !audit_that(audit, !tree->has_queued, "a tree waits for moves that are not queued"))
        return;
    uint32_t count = tree->root ? check_node(&walk, tree->root, tree->height) : 0;
    audit_that(audit, count == tree->count, "a tree miscounts its entries");
}
