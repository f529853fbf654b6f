#include "shm/containers/lookups.h"
#include "shm/containers/tree_node.h"
#include "shm/containers/tree_queue.h"
#include "support/heaps.h"

TestSuite(tree, .timeout = 120);

enum { MEMBERS = 40000, NAME_OFFSET = 8 };

struct member {
    int64_t score;
    uint64_t number;
    char name[16];
    shm_ref item; /* zero while out of the tree */
};

struct fixture {
    struct heap heap;
    const struct tree *tree;
    struct member *members;
    uint64_t last_number; /* once this is set, each move draws a new one, as a board's does */
};

static struct fixture *set_up(enum tree_ties ties, bool avx2)
{
    struct fixture *fixture = calloc(1, sizeof *fixture);
    shm_ref root = open_heap(&fixture->heap, 256 * MIB, sizeof(struct tree));
    fixture->heap.latest.avx2 &= avx2;
    struct tree *tree = heap_edit(&fixture->heap, root);
    *tree = (struct tree){.ties = ties, .tie_offset = ties == TREE_TIES_BY_NAME ? NAME_OFFSET : 0};
    fixture->tree = tree;
    fixture->members = calloc(MEMBERS, sizeof *fixture->members);
    for (uint32_t i = 0; i < MEMBERS; i++) {
        fixture->members[i].number = ties == TREE_TIES_BY_NUMBER ? i * 7919U % MEMBERS : 0;
        if (ties == TREE_TIES_BY_NAME && i > 0)
            snprintf(fixture->members[i].name, sizeof fixture->members[i].name, "m%u", i);
    }
    return fixture;
}

static void tear_down(struct fixture *fixture)
{
    heap_destroy(&fixture->heap);
    free(fixture->members);
    free(fixture);
}

static struct tree_key key_of(const struct member *member)
{
    return (struct tree_key){member->score, member->number, bytes_of(member->name)};
}

static void change(struct fixture *fixture, struct member *member, bool wanted, int64_t score)
{
    struct heap *heap = &fixture->heap;
    begin_step(heap);
    struct tree *tree = heap_edit(heap, heap->segment.header->root);
    struct tree_key key = key_of(member);
    if (member->item && wanted && score % 4 != 0) {
        struct tree_key from = key;
        key.score = member->score = score;
        tree_prepare_moves(heap);
        if (fixture->last_number) {
            key.number = member->number = ++fixture->last_number;
            *(uint64_t *)heap_edit(heap, member->item) = key.number;
        }
        tree_move(heap, tree, &from, &key, member->item);
        return;
    }
    if (member->item) {
        tree_remove(heap, tree, &key, member->item);
        heap_free(heap, member->item);
        member->item = 0;
    }
    if (wanted) {
        key.score = member->score = score;
        *(uint64_t *)text_alloc(heap, NAME_OFFSET, key.name, &member->item) = key.number;
        tree_prepare_moves(heap);
        if (score % 3 == 0)
            tree_insert(heap, tree, &key, member->item);
        else
            tree_move(heap, tree, NULL, &key, member->item);
    }
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    if (a->score != b->score)
        return a->score < b->score ? -1 : 1;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    return strcmp(a->name, b->name);
}

static const char *audit_tree(struct fixture *fixture)
{
    struct audit audit;
    begin_audit(&audit, &fixture->heap);
    tree_check(&audit, fixture->tree);
    for (size_t i = 0; i < MEMBERS; i++)
        if (fixture->members[i].item)
            audit_claim(&audit, fixture->members[i].item, 0);
    return audit_end(&audit);
}

static void compare_with_sorting(struct fixture *fixture, struct view *view)
{
    struct member *sorted = calloc(MEMBERS, sizeof *sorted);
    struct tree_entry *entries = calloc(MEMBERS, sizeof *entries);
    uint32_t count = 0;
    for (size_t i = 0; i < MEMBERS; i++)
        if (fixture->members[i].item)
            sorted[count++] = fixture->members[i];
    qsort(sorted, count, sizeof *sorted, compare_members);

    const struct tree *tree = fixture->tree;
    cr_assert_eq(tree_range(view, tree, 0, MEMBERS, entries), count);
    for (uint32_t rank = 0, first_of_score = 0; rank < count; rank++) {
        struct tree_key key = key_of(&sorted[rank]);
        first_of_score = sorted[first_of_score].score == key.score ? first_of_score : rank;
        struct tree_entry one;
        REQUIRE(entries[rank].item == sorted[rank].item && entries[rank].score == key.score);
        REQUIRE(tree_range(view, tree, rank, 1, &one) == 1 && one.item == sorted[rank].item);
        REQUIRE(tree_rank(view, tree, &key, sorted[rank].item) == rank);
        REQUIRE(tree_rank(view, tree, &key, 0) == rank);
        REQUIRE(tree_rank(view, tree, &(struct tree_key){.score = key.score}, 0) == first_of_score);
    }
    free(sorted);
    free(entries);
}

static void run_model(enum tree_ties ties, bool avx2, struct random random)
{
    const struct {
        uint32_t percent_wanted, distinct_scores;
    } phases[] = {{95, 1U << 30}, {60, 300}, {2, 5}, {90, 1}, {40, 1U << 30}};
    struct fixture *fixture = set_up(ties, avx2);
    for (size_t phase = 0; phase < COUNT_OF(phases); phase++) {
        for (uint32_t step = 0; step < 3 * MEMBERS; step++) {
            int64_t score = (int64_t)random_below(&random, phases[phase].distinct_scores) - 2;
            if (random_below(&random, 200) == 0)
                score = random_below(&random, 2) ? INT64_MIN : INT64_MAX;
            change(fixture, &fixture->members[random_below(&random, MEMBERS)],
                   random_below(&random, 100) < phases[phase].percent_wanted, score);
        }
        expect_sound(audit_tree(fixture));
        publish(&fixture->heap);
        struct view view = view_published(&fixture->heap.segment);
        view.avx2 &= avx2;
        compare_with_sorting(fixture, &view);
    }
    for (size_t i = 0; i < MEMBERS; i++)
        change(fixture, &fixture->members[i], false, 0);
    cr_assert_eq(heap_live_objects(&fixture->heap), 1, "an empty tree owns nothing");
    tear_down(fixture);
}

Test(tree, agrees_with_sorting_under_number_ties)
{
    run_model(TREE_TIES_BY_NUMBER, true, RANDOM_FOR_THIS_TEST());
}

Test(tree, agrees_with_sorting_under_name_ties)
{
    run_model(TREE_TIES_BY_NAME, true, RANDOM_FOR_THIS_TEST());
}

Test(tree, agrees_with_sorting_on_the_portable_path)
{
    run_model(TREE_TIES_BY_NAME, false, RANDOM_FOR_THIS_TEST());
}

static uint32_t count_leaves(const struct heap *heap, shm_ref node, uint32_t level)
{
    const struct inner *inner = heap_peek(heap, node);
    uint32_t leaves = level == 0;
    for (uint32_t child = 0; level > 0 && child < inner->count; child++)
        leaves += count_leaves(heap, inner->children[child], level - 1);
    return leaves;
}

Test(tree, entries_that_arrive_in_order_fill_their_leaves)
{
    for (int64_t direction = -1; direction <= 1; direction += 2) {
        struct fixture *fixture = set_up(TREE_TIES_BY_NUMBER, true);
        for (int64_t i = 0; i < MEMBERS; i++)
            change(fixture, &fixture->members[i], true, direction * i);
        expect_sound(audit_tree(fixture));
        cr_assert_eq(count_leaves(&fixture->heap, fixture->tree->root, fixture->tree->height),
                     MEMBERS / LEAF_SLOTS);
        tear_down(fixture);
    }
}

/* Only scores that change() moves to, so that no removal makes the queued moves early. */
static int64_t moving_score(struct random *random, uint32_t distinct)
{
    return (int64_t)random_below(random, distinct) * 12 + 1;
}

static void run_queue_model(enum tree_ties ties, struct random random)
{
    enum { COUNT = 3000 };
    struct fixture *fixture = set_up(ties, true);
    fixture->last_number = ties == TREE_TIES_BY_NUMBER ? MEMBERS : 0;
    size_t longest_queue = 0;
    for (uint32_t round = 0; round < 60; round++) {
        /* A few members that move again and again; neighbours that drain and flood leaves; all. */
        uint32_t span = (uint32_t[]){3, 200, COUNT}[round % 3];
        uint32_t first = random_below(&random, COUNT - span + 1);
        uint32_t distinct = (uint32_t[]){1, 4, 1000000}[random_below(&random, 3)];
        for (uint32_t step = 0; step < COUNT; step++) {
            uint32_t which = first + (round % 2 ? step % span : random_below(&random, span));
            change(fixture, &fixture->members[which], true, moving_score(&random, distinct));
            longest_queue = MAX(longest_queue, fixture->heap.deferred.edits.size);
        }
        compare_with_sorting(fixture, &fixture->heap.latest);
        expect_sound(audit_tree(fixture));
    }
    cr_assert_gt(longest_queue, HEAP_DEFERRED_BYTES / 2);
    tear_down(fixture);
}

Test(tree, queued_moves_agree_with_sorting_under_number_ties)
{
    run_queue_model(TREE_TIES_BY_NUMBER, RANDOM_FOR_THIS_TEST());
}

Test(tree, queued_moves_agree_with_sorting_under_name_ties)
{
    run_queue_model(TREE_TIES_BY_NAME, RANDOM_FOR_THIS_TEST());
}

static struct fixture *set_up_filled(uint32_t count)
{
    struct fixture *fixture = set_up(TREE_TIES_BY_NAME, true);
    for (int64_t i = 0; i < count; i++)
        change(fixture, &fixture->members[i], true, i % 50 * 12 + 1);
    publish(&fixture->heap);
    return fixture;
}

Test(tree, a_rollback_undoes_moves_whether_queued_or_made_and_keeps_earlier_ones)
{
    enum { COUNT = 2000 };
    struct random random = RANDOM_FOR_THIS_TEST();
    struct fixture *fixture = set_up_filled(COUNT);
    struct member *kept = calloc(COUNT, sizeof *kept);
    for (uint32_t round = 0; round < 40; round++) {
        for (uint32_t i = 0; i < 5; i++)
            change(fixture, &fixture->members[random_below(&random, COUNT)], true,
                   moving_score(&random, 50));
        cr_assert(fixture->tree->has_queued);
        memcpy(kept, fixture->members, COUNT * sizeof *kept);
        struct heap_savepoint savepoint = heap_begin(&fixture->heap);
        for (uint32_t left = 1 + random_below(&random, 100); left > 0; left--)
            change(fixture, &fixture->members[random_below(&random, COUNT)], true,
                   moving_score(&random, 50));
        if (round % 2) {
            heap_keep(&fixture->heap);
        } else {
            heap_roll_back(&fixture->heap, savepoint);
            memcpy(fixture->members, kept, COUNT * sizeof *kept);
        }
        publish(&fixture->heap);
        struct view view = view_published(&fixture->heap.segment);
        compare_with_sorting(fixture, &view);
    }
    expect_sound(audit_tree(fixture));
    free(kept);
    tear_down(fixture);
}

Test(tree, queued_moves_are_made_before_memory_runs_short_and_none_is_queued_after)
{
    struct fixture *fixture = set_up_filled(2000);
    struct heap *heap = &fixture->heap;
    change(fixture, &fixture->members[0], true, 601);
    cr_assert(fixture->tree->has_queued);
    while (heap_reserve(heap, HEAP_GROW) == 0)
        heap_alloc(heap, SHM_OBJECT_MAX, &(shm_ref){0});
    cr_assert_not(fixture->tree->has_queued);

    cr_assert_eq(heap_reserve(heap, HEAP_UPKEEP), 0);
    struct member *member = &fixture->members[1];
    struct tree_key from = key_of(member);
    member->score = 613;
    struct tree_key to = key_of(member);
    tree_prepare_moves(heap);
    tree_move(heap, heap_edit(heap, heap->segment.header->root), &from, &to, member->item);
    cr_assert_not(fixture->tree->has_queued);
    compare_with_sorting(fixture, &heap->latest);
    tear_down(fixture);
}

static void look_up(struct fixture *fixture, struct view *view, const struct member *members,
                    struct lookups *made)
{
    struct rank_lookup *asked[TREE_LOOKUPS_MAX];
    for (size_t i = 0; i < TREE_LOOKUPS_MAX; i++) {
        lookups_clear(&made[i]);
        tree_ask(asked[i] = &made[i].rank, view, fixture->tree);
        asked[i]->key = key_of(&members[i]);
        asked[i]->item = members[i].item;
    }
    tree_rank_many(view, asked, TREE_LOOKUPS_MAX);
}

Test(tree, ranks_found_side_by_side_are_those_found_alone)
{
    struct fixture *fixture = set_up_filled(MEMBERS);
    struct view views[] = {fixture->heap.latest, view_published(&fixture->heap.segment)};
    for (size_t first = 0; first < MEMBERS; first += TREE_LOOKUPS_MAX) {
        struct view *view = &views[first / TREE_LOOKUPS_MAX % 2];
        struct lookups made[TREE_LOOKUPS_MAX];
        look_up(fixture, view, fixture->members + first, made);
        for (size_t i = 0; i < TREE_LOOKUPS_MAX; i++)
            REQUIRE(made[i].rank.rank == tree_rank(view, fixture->tree, &made[i].rank.key, 0));
    }
    tear_down(fixture);
}

Test(tree, a_rank_found_ahead_is_used_until_the_tree_changes)
{
    struct fixture *fixture = set_up_filled(2000);
    struct heap *heap = &fixture->heap;
    struct member *member = &fixture->members[25];
    struct tree_key key = key_of(member);
    /* A queued move, a removal, an insertion at once and in the queue, and a rollback. */
    const struct {
        size_t member;
        bool wanted;
        int64_t score;
    } changes[] = {{40, true, 1}, {1, false, 0}, {2000, true, 3}, {2001, true, 1}, {41, true, 1}};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        bool rolls_back = i + 1 == COUNT_OF(changes);
        struct heap_savepoint savepoint = heap_begin(heap);
        if (rolls_back)
            change(fixture, &fixture->members[changes[i].member], true, changes[i].score);
        struct lookups made[TREE_LOOKUPS_MAX];
        look_up(fixture, &heap->latest, member, made);
        uint32_t before = made->rank.rank;
        made->rank.rank = UINT32_MAX;
        heap->latest.lookups = made;
        cr_assert_eq(tree_rank(&heap->latest, fixture->tree, &key, member->item), UINT32_MAX);
        if (rolls_back) {
            heap_roll_back(heap, savepoint);
        } else {
            change(fixture, &fixture->members[changes[i].member], changes[i].wanted,
                   changes[i].score);
            heap_keep(heap);
        }
        cr_assert_eq(tree_rank(&heap->latest, fixture->tree, &key, member->item),
                     changes[i].wanted && !rolls_back ? before + 1 : before - 1, "change %zu", i);
        heap->latest.lookups = NULL;
    }
    tear_down(fixture);
}

Test(tree, the_validator_finds_a_wrong_count_and_a_wrong_order)
{
    struct fixture *fixture = set_up_filled(MEMBERS);
    struct inner *root = heap_edit(&fixture->heap, fixture->tree->root);
    inner_edit_sizes(&fixture->heap, root)[0]++;
    cr_assert_str_eq(audit_tree(fixture), "an inner node miscounts a child");
    inner_edit_sizes(&fixture->heap, root)[0]--;
    root->scores[0] = -1;
    cr_assert_str_eq(audit_tree(fixture), "a tree is out of order");
    tear_down(fixture);
}
