#include "shm/containers/tree_queue.h"

#include "shm/containers/tree_node.h"

#define QUEUE_MAX (DESCENTS_MAX / 2)

struct move {
    struct tree *tree;
    shm_ref item;
    bool removes, inserts; /* what is still to do */
    bool is_newest;        /* its number was the highest yet */
    bool was_first;        /* in the leaf that it has left */
    struct tree_key from, to;
    const struct descent *out, *in; /* while the moves are being made */
};

/* A move may rewrite two ways to a leaf, with a sibling at each level. No tree in 32 GiB has 8. */
_Static_assert(QUEUE_MAX * sizeof(struct move) <= HEAP_DEFERRED_BYTES &&
                   QUEUE_MAX * 4 * (512 + 8 * (640 + 128)) <= HEAP_DEFERRED_UNDO_BYTES,
               "the heap keeps room for a full queue");

static struct move *queue_of(const struct heap *heap)
{
    return (struct move *)heap->deferred.edits.data;
}

static size_t queue_length(const struct heap *heap)
{
    return heap->deferred.edits.size / sizeof(struct move);
}

static void find_leaves(struct heap *heap, struct move *first, struct move *end,
                        struct descent *descents)
{
    size_t count = 0;
    for (struct move *move = first; move < end; move++) {
        move->tree->has_queued = false;
        if (move->removes) {
            move->out = &descents[count];
            descent_start(&descents[count++], move->tree, &move->from);
        }
        move->in = &descents[count];
        descent_start(&descents[count++], move->tree, &move->to);
    }
    shm_ref leaves[DESCENTS_MAX];
    descents_finish(&heap->latest, descents, count, leaves);
    view_load_blocks(&heap->latest, leaves, count, 0, sizeof(struct leaf));
}

static inline void count_along(struct heap *heap, const struct descent *descent, int32_t change)
{
    for (uint32_t level = 0, height = descent->tree->height; level < height; level++)
        ((uint32_t *)heap_edit(heap, descent->sizes[level]))[descent->children[level]] +=
            (uint32_t)change;
}

/* An item that is not in its leaf has moved earlier in the queue. That move's insertion is moot. */
static void cancel_earlier(struct heap *heap, struct move *move)
{
    struct move *earlier = move;
    do
        INVARIANT(earlier > queue_of(heap));
    while ((--earlier)->item != move->item || earlier->tree != move->tree);
    earlier->inserts = move->removes = false;
}

static void take_out(struct heap *heap, struct move *move)
{
    uint32_t slot = leaf_take(&heap->latest, heap_edit(heap, move->out->node), move->item);
    move->was_first = slot == 0;
    if (slot < LEAF_SLOTS)
        count_along(heap, move->out, -1);
    else
        cancel_earlier(heap, move);
}

static void put_in_if_room(struct heap *heap, struct move *move)
{
    struct leaf *leaf = heap_edit(heap, move->in->node);
    if (leaf->count == LEAF_SLOTS)
        return;
    leaf_put(leaf,
             move->is_newest ? tree_slot_for_newest(&heap->latest, leaf, move->to.score)
                             : tree_slot_for(&heap->latest, move->tree, leaf, &move->to),
             (struct tree_entry){move->to.score, move->item});
    count_along(heap, move->in, 1);
    move->inserts = false;
}

/*
 * Removals come first, as their items have new ties and so are out of order where they stand.
 * Splits and merges come last, as they would outdate the descents.
 */
static void finish_moves(struct heap *heap)
{
    struct move *first = queue_of(heap);
    struct move *end = first + queue_length(heap);
    heap->deferred.edits.size = 0;
    struct descent descents[DESCENTS_MAX];
    find_leaves(heap, first, end, descents);
    for (struct move *move = first; move < end; move++)
        if (move->removes)
            take_out(heap, move);
    for (struct move *move = first; move < end; move++)
        if (move->inserts)
            put_in_if_room(heap, move);

    bool is_thin[QUEUE_MAX];
    for (struct move *move = first; move < end; move++)
        is_thin[move - first] =
            move->removes &&
            ((const struct leaf *)heap_peek(heap, move->out->node))->count < LEAF_MIN;
    for (struct move *move = first; move < end; move++)
        if (is_thin[move - first])
            tree_mend(heap, move->tree, &move->from);
    for (struct move *move = first; move < end; move++) {
        if (move->removes && move->was_first && move->tree->ties == TREE_TIES_BY_NAME)
            tree_renew_separator(heap, move->tree, &move->from);
        if (move->inserts) {
            move->tree->count--;
            tree_insert(heap, move->tree, &move->to, move->item);
        }
    }
}

void tree_prepare_moves(struct heap *heap)
{
    if (queue_length(heap) > QUEUE_MAX - 2)
        finish_moves(heap);
}

static void move_at_once(struct heap *heap, struct tree *tree, const struct tree_key *from,
                         const struct tree_key *to, shm_ref item)
{
    if (from && tree->height == 0) { /* removing the only entry would free the leaf */
        struct leaf *leaf = heap_edit(heap, tree->root);
        uint32_t slot = leaf_take(&heap->latest, leaf, item);
        INVARIANT(slot < LEAF_SLOTS);
        leaf_put(leaf, tree_slot_for(&heap->latest, tree, leaf, to),
                 (struct tree_entry){to->score, item});
        tree->highest_number = MAX(tree->highest_number, to->number);
        return;
    }
    if (from)
        tree_remove(heap, tree, from, item);
    tree_insert(heap, tree, to, item);
}

void tree_move(struct heap *heap, struct tree *tree, const struct tree_key *from,
               const struct tree_key *to, shm_ref item)
{
    heap->changes.trees++;
    size_t length = queue_length(heap);
    INVARIANT(length < QUEUE_MAX);
    /* Entries that arrive in order, as from a checkpoint, need no descent. */
    if (!from && tree->root && !tree->has_queued && tree_append(heap, tree, to, item))
        return;
    /* Once there is a queue, the heap sees to it that its room lasts. */
    if (tree->height == 0 || (length == 0 && !heap_can_defer(heap))) {
        move_at_once(heap, tree, from, to, item);
        return;
    }
    struct move *move = &queue_of(heap)[length];
    heap->deferred.edits.size += sizeof *move;
    heap->deferred.finish = finish_moves;
    move->tree = tree;
    move->item = item;
    move->removes = from != NULL;
    move->inserts = true;
    move->is_newest = tree->ties == TREE_TIES_BY_NUMBER && to->number > tree->highest_number;
    tree->has_queued = true;
    tree->count += !from;
    tree->highest_number = MAX(tree->highest_number, to->number);
    move->from = from ? *from : *to;
    move->to = *to;
    if (tree->ties == TREE_TIES_BY_NAME) /* the caller's copy of the name will not last */
        move->from.name = move->to.name = text_at(heap_peek(heap, item), tree->tie_offset);
}
