#include "shm/containers/tree_node.h"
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
        tree_insert(heap, tree, &key, member->item);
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

Test(tree, entries_that_arrive_in_order_fill_their_leaves)
{
    for (int64_t direction = -1; direction <= 1; direction += 2) {
        struct fixture *fixture = set_up(TREE_TIES_BY_NUMBER, true);
        for (int64_t i = 0; i < MEMBERS; i++)
            change(fixture, &fixture->members[i], true, direction * i);
        expect_sound(audit_tree(fixture));
        cr_assert_lt(heap_live_objects(&fixture->heap) - MEMBERS, MEMBERS / LEAF_SLOTS * 11 / 10);
        tear_down(fixture);
    }
}

Test(tree, a_probe_ends_at_the_leaf_that_holds_the_key)
{
    struct fixture *fixture = set_up(TREE_TIES_BY_NAME, true);
    for (int64_t i = 0; i < MEMBERS; i++)
        change(fixture, &fixture->members[i], true, i % 50);
    for (size_t i = 0; i < MEMBERS; i++) {
        struct tree_probe probe;
        tree_probe_start(&probe, fixture->tree, key_of(&fixture->members[i]));
        while (tree_probe_step(&probe, &fixture->heap.latest))
            continue;
        const struct leaf *leaf = heap_peek(&fixture->heap, probe.node);
        REQUIRE(search_item(false, leaf->items, leaf->count, fixture->members[i].item) <
                leaf->count);
    }

    struct inner *root = heap_edit(&fixture->heap, fixture->tree->root);
    root->sizes[0]++;
    cr_assert_str_eq(audit_tree(fixture), "an inner node miscounts a child");
    root->sizes[0]--;
    root->scores[0] = -1;
    cr_assert_str_eq(audit_tree(fixture), "a tree is out of order");
    tear_down(fixture);
}
