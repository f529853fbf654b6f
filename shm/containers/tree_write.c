/*
 * Insertion and removal. Splitting, merging and borrowing are one operation here: lay the entries
 * of one or two nodes out in a run, then deal the run back into one node or two.
 */
#include "shm/containers/tree_node.h"

#define SPILL_ROOM 6

#define MOVE(to, from, count) memmove((to), (from), (count) * sizeof *(to))

struct separator {
    int64_t score;
    uint64_t tie;
};

/* The inner nodes above a leaf, from its parent up to the root. Only the leaf is open for writing.
 */
struct path {
    shm_ref nodes[TREE_HEIGHT_MAX];
    uint32_t children[TREE_HEIGHT_MAX];
    struct leaf *leaf;
    bool leftmost, rightmost;
};

/* A node's new right sibling, on its way into the parent. */
struct split {
    struct separator separator;
    shm_ref right;
    uint32_t left_size, right_size;
};

struct leaf_run {
    uint32_t count;
    int64_t scores[2 * LEAF_SLOTS];
    shm_ref items[2 * LEAF_SLOTS];
};

struct inner_run {
    uint32_t count;
    shm_ref children[2 * INNER_SLOTS];
    uint32_t sizes[2 * INNER_SLOTS];
    int64_t scores[2 * INNER_SLOTS];
    uint64_t ties[2 * INNER_SLOTS];
};

static void descend(struct heap *heap, struct tree *tree, const struct tree_key *key,
                    int32_t change, struct path *path)
{
    tree_catch_up(&heap->latest, tree);
    heap->changes.trees++;
    path->leftmost = path->rightmost = true;
    tree->count += (uint32_t)change;
    shm_ref node = tree->root;
    for (uint32_t level = tree->height; level-- > 0;) {
        const struct inner *inner = heap_peek(heap, node);
        uint32_t child = tree_child_for(&heap->latest, tree, node, inner, key);
        inner_edit_sizes(heap, inner)[child] += (uint32_t)change;
        path->nodes[level] = node;
        path->children[level] = child;
        path->leftmost &= child == 0;
        path->rightmost &= child == inner->count - 1;
        node = inner->children[child];
    }
    path->leaf = heap_edit(heap, node);
}

static struct inner *alloc_inner(struct heap *heap, shm_ref *ref)
{
    struct inner *inner = heap_alloc(heap, sizeof *inner, ref);
    heap_alloc(heap, INNER_SIZES_BYTES, &inner->sizes);
    return inner;
}

static void free_inner(struct heap *heap, shm_ref ref)
{
    heap_free(heap, ((const struct inner *)heap_peek(heap, ref))->sizes);
    heap_free(heap, ref);
}

static void set_count(struct inner *inner, uint32_t count)
{
    inner->count = count;
    for (uint32_t unused = count - 1; unused < SEARCH_SEPARATORS; unused++)
        inner->scores[unused] = INT64_MAX;
}

static struct separator make_separator(struct heap *heap, const struct tree *tree,
                                       const struct leaf *left, const struct leaf *right)
{
    struct separator separator = {right->scores[0], 0};
    if (left->scores[left->count - 1] < right->scores[0])
        return separator;
    const char *item = heap_peek(heap, right->items[0]);
    if (tree->ties == TREE_TIES_BY_ITEM) {
        separator.tie = right->items[0];
    } else if (tree->ties == TREE_TIES_BY_NUMBER) {
        separator.tie = *(const uint64_t *)(item + tree->tie_offset);
    } else {
        shm_ref copy;
        text_alloc(heap, 0, text_at(item, tree->tie_offset), &copy);
        separator.tie = copy;
    }
    return separator;
}

static void set_separator(struct inner *inner, uint32_t position, struct separator separator)
{
    inner->scores[position] = separator.score;
    inner->ties[position] = separator.tie;
}

static void leaf_run_add(struct leaf_run *run, const struct leaf *leaf, uint32_t first,
                         uint32_t end)
{
    MOVE(&run->scores[run->count], &leaf->scores[first], end - first);
    MOVE(&run->items[run->count], &leaf->items[first], end - first);
    run->count += end - first;
}

static void leaf_run_deal(const struct leaf_run *run, uint32_t first, uint32_t end,
                          struct leaf *leaf)
{
    leaf->count = end - first;
    MOVE(leaf->scores, &run->scores[first], leaf->count);
    MOVE(leaf->items, &run->items[first], leaf->count);
}

/* `before` separates the node from what is in the run already. */
static void inner_run_add(const struct heap *heap, struct inner_run *run, struct separator before,
                          const struct inner *inner)
{
    if (run->count > 0) {
        run->scores[run->count - 1] = before.score;
        run->ties[run->count - 1] = before.tie;
    }
    MOVE(&run->children[run->count], inner->children, inner->count);
    MOVE(&run->sizes[run->count], inner_peek_sizes(heap, inner), inner->count);
    MOVE(&run->scores[run->count], inner->scores, inner->count - 1);
    MOVE(&run->ties[run->count], inner->ties, inner->count - 1);
    run->count += inner->count;
}

/* Returns how many entries the node now has under it. */
static uint32_t inner_run_deal(struct heap *heap, const struct inner_run *run, uint32_t first,
                               uint32_t end, struct inner *inner)
{
    set_count(inner, end - first);
    uint32_t *sizes = inner_edit_sizes(heap, inner);
    MOVE(inner->children, &run->children[first], inner->count);
    MOVE(sizes, &run->sizes[first], inner->count);
    MOVE(inner->scores, &run->scores[first], inner->count - 1);
    MOVE(inner->ties, &run->ties[first], inner->count - 1);
    return search_sum(false, sizes, inner->count);
}

static struct split inner_run_halve(struct heap *heap, const struct inner_run *run,
                                    struct inner *left, struct inner *right)
{
    uint32_t half = run->count / 2;
    return (struct split){.separator = {run->scores[half - 1], run->ties[half - 1]},
                          .left_size = inner_run_deal(heap, run, 0, half, left),
                          .right_size = inner_run_deal(heap, run, half, run->count, right)};
}

static struct split split_leaf(struct heap *heap, const struct tree *tree, const struct path *path,
                               uint32_t slot, struct tree_entry entry)
{
    struct leaf_run run;
    run.count = 0;
    leaf_run_add(&run, path->leaf, 0, slot);
    run.scores[run.count] = entry.score;
    run.items[run.count++] = entry.item;
    leaf_run_add(&run, path->leaf, slot, LEAF_SLOTS);

    /* Entries that arrive in order leave full leaves behind them, not half-empty ones. */
    uint32_t kept = run.count / 2;
    if (path->rightmost && slot == LEAF_SLOTS)
        kept = LEAF_SLOTS;
    else if (path->leftmost && slot == 0)
        kept = 1;

    struct split split = {.left_size = kept, .right_size = run.count - kept};
    struct leaf *right = heap_alloc(heap, sizeof *right, &split.right);
    leaf_run_deal(&run, 0, kept, path->leaf);
    leaf_run_deal(&run, kept, run.count, right);
    split.separator = make_separator(heap, tree, path->leaf, right);
    return split;
}

/* Takes in the split of a child. Returns true if `inner` had to split too, leaving that there. */
static bool adopt(struct heap *heap, struct inner *inner, uint32_t child, struct split *split)
{
    struct inner_run run;
    run.count = 0;
    inner_run_add(heap, &run, (struct separator){0}, inner);
    uint32_t after = run.count++ - (child + 1);
    MOVE(&run.children[child + 2], &run.children[child + 1], after);
    MOVE(&run.sizes[child + 2], &run.sizes[child + 1], after);
    MOVE(&run.scores[child + 1], &run.scores[child], after);
    MOVE(&run.ties[child + 1], &run.ties[child], after);
    run.children[child + 1] = split->right;
    run.sizes[child] = split->left_size;
    run.sizes[child + 1] = split->right_size;
    run.scores[child] = split->separator.score;
    run.ties[child] = split->separator.tie;

    if (run.count <= INNER_SLOTS) {
        inner_run_deal(heap, &run, 0, run.count, inner);
        return false;
    }
    shm_ref right;
    *split = inner_run_halve(heap, &run, inner, alloc_inner(heap, &right));
    split->right = right;
    return true;
}

static void add_root(struct heap *heap, struct tree *tree, struct split split)
{
    INVARIANT(tree->height < TREE_HEIGHT_MAX);
    shm_ref left = tree->root;
    struct inner *root = alloc_inner(heap, &tree->root);
    root->count = 1;
    root->children[0] = left;
    adopt(heap, root, 0, &split);
    tree->height++;
}

/* Forgets child `left + 1`, whose entries have all gone to child `left`. */
static void drop_right(struct heap *heap, struct inner *parent, uint32_t left)
{
    uint32_t *sizes = inner_edit_sizes(heap, parent);
    sizes[left] += sizes[left + 1];
    uint32_t after = parent->count - (left + 2);
    MOVE(parent->children + left + 1, parent->children + left + 2, after);
    MOVE(sizes + left + 1, sizes + left + 2, after);
    MOVE(parent->scores + left, parent->scores + left + 1, after);
    MOVE(parent->ties + left, parent->ties + left + 1, after);
    set_count(parent, parent->count - 1);
}

static void set_sizes(struct heap *heap, const struct inner *parent, uint32_t left,
                      uint32_t left_size, uint32_t right_size)
{
    uint32_t *sizes = inner_edit_sizes(heap, parent);
    sizes[left] = left_size;
    sizes[left + 1] = right_size;
}

static void rebalance_leaves(struct heap *heap, const struct tree *tree, struct inner *parent,
                             uint32_t position)
{
    struct leaf *left = heap_edit(heap, parent->children[position]);
    const struct leaf *sibling = heap_peek(heap, parent->children[position + 1]);
    struct leaf_run run;
    run.count = 0;
    leaf_run_add(&run, left, 0, left->count);
    leaf_run_add(&run, sibling, 0, sibling->count);
    if (tree->ties == TREE_TIES_BY_NAME && parent->ties[position])
        heap_free(heap, (shm_ref)parent->ties[position]);

    /* A merged leaf keeps some room, or the next insertion would split it again. */
    if (run.count <= LEAF_SLOTS - 2) {
        leaf_run_deal(&run, 0, run.count, left);
        heap_free(heap, parent->children[position + 1]);
        drop_right(heap, parent, position);
        return;
    }
    struct leaf *right = heap_edit(heap, parent->children[position + 1]);
    leaf_run_deal(&run, 0, run.count / 2, left);
    leaf_run_deal(&run, run.count / 2, run.count, right);
    set_sizes(heap, parent, position, left->count, right->count);
    set_separator(parent, position, make_separator(heap, tree, left, right));
}

static void rebalance_inners(struct heap *heap, struct inner *parent, uint32_t position)
{
    struct inner *left = heap_edit(heap, parent->children[position]);
    struct inner_run run;
    run.count = 0;
    inner_run_add(heap, &run, (struct separator){0}, left);
    inner_run_add(heap, &run, (struct separator){parent->scores[position], parent->ties[position]},
                  heap_peek(heap, parent->children[position + 1]));
    if (run.count <= INNER_SLOTS) {
        inner_run_deal(heap, &run, 0, run.count, left);
        free_inner(heap, parent->children[position + 1]);
        drop_right(heap, parent, position);
        return;
    }
    struct split split =
        inner_run_halve(heap, &run, left, heap_edit(heap, parent->children[position + 1]));
    set_sizes(heap, parent, position, split.left_size, split.right_size);
    set_separator(parent, position, split.separator);
}

/*
 * Evens a full leaf out with a sibling that has room, which keeps leaves a sixth fuller than
 * splitting alone would. The path then leads to whichever of the two is the key's.
 */
static void spill(struct heap *heap, const struct tree *tree, struct path *path,
                  const struct tree_key *key)
{
    const struct inner *parent = heap_peek(heap, path->nodes[0]);
    uint32_t *sizes = inner_edit_sizes(heap, parent);
    uint32_t child = path->children[0];
    uint32_t sibling =
        child == 0 || (child + 1 < parent->count && sizes[child + 1] < sizes[child - 1])
            ? child + 1
            : child - 1;
    if (sizes[sibling] > LEAF_SLOTS - SPILL_ROOM)
        return;
    rebalance_leaves(heap, tree, heap_edit(heap, path->nodes[0]), MIN(child, sibling));
    child = path->children[0] = tree_child_for(&heap->latest, tree, path->nodes[0], parent, key);
    sizes[child]++;
    path->leaf = heap_edit(heap, parent->children[child]);
}

void leaf_put(struct leaf *leaf, uint32_t slot, struct tree_entry entry)
{
    uint32_t after = leaf->count++ - slot;
    if (after > 0) {
        MOVE(leaf->scores + slot + 1, leaf->scores + slot, after);
        MOVE(leaf->items + slot + 1, leaf->items + slot, after);
    }
    leaf->scores[slot] = entry.score;
    leaf->items[slot] = entry.item;
}

uint32_t leaf_take(const struct view *view, struct leaf *leaf, shm_ref item)
{
    uint32_t slot = search_item(view->avx2, leaf->items, leaf->count, item);
    if (slot == leaf->count)
        return LEAF_SLOTS;
    uint32_t after = --leaf->count - slot;
    MOVE(leaf->scores + slot, leaf->scores + slot + 1, after);
    MOVE(leaf->items + slot, leaf->items + slot + 1, after);
    return slot;
}

static void insert_anywhere(struct heap *heap, struct tree *tree, const struct tree_key *key,
                            shm_ref item)
{
    struct path path;
    descend(heap, tree, key, 1, &path);
    if (path.leaf->count == LEAF_SLOTS && tree->height > 0 && !path.leftmost && !path.rightmost)
        spill(heap, tree, &path, key);
    struct leaf *leaf = path.leaf;
    uint32_t slot = tree_slot_for(&heap->latest, tree, leaf, key);
    tree->highest_number = MAX(tree->highest_number, key->number);
    if (leaf->count < LEAF_SLOTS) {
        leaf_put(leaf, slot, (struct tree_entry){key->score, item});
        return;
    }
    struct split split = split_leaf(heap, tree, &path, slot, (struct tree_entry){key->score, item});
    for (uint32_t level = 0; level < tree->height; level++)
        if (!adopt(heap, heap_edit(heap, path.nodes[level]), path.children[level], &split))
            return;
    add_root(heap, tree, split);
}

/* It needs no search, unless the last leaf is full. */
bool tree_append(struct heap *heap, struct tree *tree, const struct tree_key *key, shm_ref item)
{
    tree_catch_up(&heap->latest, tree);
    const struct inner *path[TREE_HEIGHT_MAX];
    shm_ref node = tree->root;
    for (uint32_t level = 0; level < tree->height; level++) {
        const struct inner *inner = path[level] = heap_peek(heap, node);
        if (key->score < inner->scores[inner->count - 2])
            return false;
        node = inner->children[inner->count - 1];
    }
    const struct leaf *last = heap_peek(heap, node);
    if (!tree_is_last(&heap->latest, tree, last, key))
        return false;
    if (last->count == LEAF_SLOTS) {
        insert_anywhere(heap, tree, key, item);
        return true;
    }
    for (uint32_t level = 0; level < tree->height; level++)
        inner_edit_sizes(heap, path[level])[path[level]->count - 1]++;
    leaf_put(heap_edit(heap, node), last->count, (struct tree_entry){key->score, item});
    heap->changes.trees++;
    tree->count++;
    tree->highest_number = MAX(tree->highest_number, key->number);
    return true;
}

void tree_insert(struct heap *heap, struct tree *tree, const struct tree_key *key, shm_ref item)
{
    if (!tree->root)
        heap_alloc(heap, sizeof(struct leaf), &tree->root);
    else if (tree_append(heap, tree, key,
                         item)) /* as checkpoints, deadlines and streams bring them */
        return;
    insert_anywhere(heap, tree, key, item);
}

/* Mends the path from its node at `level` on, in which a child is `underfull` or not. */
static inline void mend(struct heap *heap, struct tree *tree, const struct path *path,
                        uint32_t level, bool underfull)
{
    for (; level < tree->height && underfull; level++) {
        struct inner *parent = heap_edit(heap, path->nodes[level]);
        uint32_t left = MIN(path->children[level], parent->count - 2);
        if (level == 0)
            rebalance_leaves(heap, tree, parent, left);
        else
            rebalance_inners(heap, parent, left);
        underfull = parent->count < INNER_MIN;
    }
    const struct inner *root = heap_peek(heap, tree->root);
    if (tree->count == 0) {
        heap_free(heap, tree->root);
        tree->root = 0;
    } else if (tree->height > 0 && root->count == 1) {
        free_inner(heap, tree->root);
        tree->root = root->children[0];
        tree->height--;
    }
}

/* In place where it fits, since removing a range would otherwise allocate for every entry. */
static void rename_separator(struct heap *heap, shm_ref node, uint32_t position, struct bytes name)
{
    shm_ref copy = (shm_ref)((const struct inner *)heap_peek(heap, node))->ties[position];
    size_t capacity = heap_capacity(heap, copy);
    if (TEXT_PREFIX + name.size <= capacity) {
        text_store(memset(heap_edit(heap, copy), 0, capacity), 0, name);
        return;
    }
    text_replace(heap, &copy, name);
    ((struct inner *)heap_edit(heap, node))->ties[position] = copy;
}

void tree_renew_separator(struct heap *heap, const struct tree *tree, const struct tree_key *key)
{
    shm_ref node = tree->root;
    shm_ref holder = 0; /* of the nearest separator before the leaf */
    uint32_t position = 0;
    for (uint32_t level = tree->height; level > 0; level--) {
        const struct inner *inner = heap_peek(heap, node);
        uint32_t child = tree_child_for(&heap->latest, tree, node, inner, key);
        if (child > 0) {
            holder = node;
            position = child - 1;
        }
        node = inner->children[child];
    }
    const struct inner *inner = heap_peek(heap, holder);
    if (!holder || !inner->ties[position])
        return;
    const struct leaf *leaf = heap_peek(heap, node);
    if (leaf->scores[0] == inner->scores[position]) {
        rename_separator(heap, holder, position,
                         text_at(heap_peek(heap, leaf->items[0]), tree->tie_offset));
        return;
    }
    heap_free(heap, (shm_ref)inner->ties[position]);
    set_separator(heap_edit(heap, holder), position, (struct separator){leaf->scores[0], 0});
}

void tree_remove(struct heap *heap, struct tree *tree, const struct tree_key *key, shm_ref item)
{
    INVARIANT(tree->root);
    struct path path;
    descend(heap, tree, key, -1, &path);
    uint32_t slot = leaf_take(&heap->latest, path.leaf, item);
    INVARIANT(slot < LEAF_SLOTS);
    mend(heap, tree, &path, 0, path.leaf->count < LEAF_MIN);
    if (slot == 0 && !path.leftmost && tree->ties == TREE_TIES_BY_NAME)
        tree_renew_separator(heap, tree, key);
}

/* Its sibling may be as thin, so one merge may not be enough. */
void tree_mend(struct heap *heap, struct tree *tree, const struct tree_key *key)
{
    while (tree->height > 0) {
        struct path path;
        descend(heap, tree, key, 0, &path);
        if (path.leaf->count >= LEAF_MIN)
            return;
        mend(heap, tree, &path, 0, true);
    }
}

static void deal_evenly(struct heap *heap, const struct tree *tree, struct inner *parent,
                        uint32_t leaves)
{
    int64_t scores[INNER_SLOTS * LEAF_SLOTS];
    shm_ref items[INNER_SLOTS * LEAF_SLOTS];
    uint32_t count = 0;
    for (uint32_t child = 0; child < parent->count; child++) {
        const struct leaf *leaf = heap_peek(heap, parent->children[child]);
        MOVE(&scores[count], leaf->scores, leaf->count);
        MOVE(&items[count], leaf->items, leaf->count);
        count += leaf->count;
        if (child > 0 && tree->ties == TREE_TIES_BY_NAME && parent->ties[child - 1])
            heap_free(heap, (shm_ref)parent->ties[child - 1]);
        if (child >= leaves)
            heap_free(heap, parent->children[child]);
    }
    set_count(parent, leaves);
    uint32_t *sizes = inner_edit_sizes(heap, parent);
    for (uint32_t child = 0; child < leaves; child++) {
        struct leaf *leaf = heap_edit(heap, parent->children[child]);
        uint32_t first = count * child / leaves;
        leaf->count = sizes[child] = count * (child + 1) / leaves - first;
        MOVE(leaf->scores, &scores[first], leaf->count);
        MOVE(leaf->items, &items[first], leaf->count);
        if (child > 0)
            set_separator(
                parent, child - 1,
                make_separator(heap, tree, heap_peek(heap, parent->children[child - 1]), leaf));
    }
}

void tree_pack_leaves(struct heap *heap, struct tree *tree, uint32_t rank, uint32_t leaves)
{
    INVARIANT(tree->height > 0 && !tree->has_queued);
    struct path path;
    shm_ref node = tree->root;
    for (uint32_t level = tree->height; level-- > 0;) {
        const struct inner *inner = heap_peek(heap, path.nodes[level] = node);
        path.children[level] = tree_child_at(heap, inner, &rank);
        node = inner->children[path.children[level]];
    }
    deal_evenly(heap, tree, heap_edit(heap, path.nodes[0]), leaves);
    mend(heap, tree, &path, 1, leaves < INNER_MIN);
}

void tree_replace(struct heap *heap, const struct tree *tree, const struct tree_key *key,
                  shm_ref old, shm_ref item)
{
    tree_catch_up(&heap->latest, tree);
    heap->changes.trees++;
    struct descent descent;
    for (descent_start(&descent, tree, key); descent.level > 0;)
        descent_step(&descent, &heap->latest);
    struct leaf *leaf = heap_edit(heap, descent.node);
    uint32_t slot = search_item(heap->latest.avx2, leaf->items, leaf->count, old);
    INVARIANT(slot < leaf->count);
    leaf->items[slot] = item;
}

uint32_t tree_shed(struct heap *heap, const struct tree *tree, uint32_t first, heap_visitor *visit,
                   void *context)
{
    shm_ref finished[TREE_HEIGHT_MAX];
    size_t finished_count = 0;
    shm_ref node = tree->root;
    for (uint32_t level = tree->height; level > 0; level--) {
        const struct inner *inner = heap_peek(heap, node);
        uint32_t child = tree_child_at(heap, inner, &first);
        if (child + 1 == inner->count)
            finished[finished_count++] = node;
        else
            finished_count = 0;
        if (tree->ties == TREE_TIES_BY_NAME && first == 0 && child > 0 && inner->ties[child - 1])
            heap_free(heap, (shm_ref)inner->ties[child - 1]);
        node = inner->children[child];
    }
    const struct leaf *leaf = heap_peek(heap, node);
    for (uint32_t slot = 0; slot < leaf->count; slot++)
        visit(leaf->items[slot], context);
    heap_free(heap, node);
    while (finished_count > 0)
        free_inner(heap, finished[--finished_count]);
    return leaf->count;
}
