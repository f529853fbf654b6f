#include "shm/containers/lazy_free.h"
#include "support/heaps.h"

TestSuite(lazy_free, .timeout = 120);

struct both {
    struct index index;
    struct tree tree;
};

static void fill(struct heap *heap, struct random *random, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        begin_step(heap);
        struct both *both = heap_edit(heap, heap->segment.header->root);
        both->tree.ties = TREE_TIES_BY_NAME;
        char text[16];
        struct tree_key key = {
            random_below(random, 50), 0, {text, (size_t)snprintf(text, sizeof text, "m%u", i)}};
        shm_ref record;
        text_alloc(heap, 0, key.name, &record);
        index_insert(heap, &both->index, key.name, record);
        tree_insert(heap, &both->tree, &key, record);
    }
    publish(heap);
}

static void lazy_free_both(struct heap *heap)
{
    begin_step(heap);
    struct both *both = heap_edit(heap, heap->segment.header->root);
    lazy_free_tree(heap, &both->tree, NULL);
    lazy_free_index(heap, &both->index, heap_free);
    *both = (struct both){0};
}

static void count_record(shm_ref record, void *context)
{
    (void)record;
    ++*(uint32_t *)context;
}

Test(lazy_free, frees_everything_in_short_steps_while_an_old_view_reads_on)
{
    struct random random = RANDOM_FOR_THIS_TEST();
    const uint32_t counts[] = {1, 41, 2000, 60000 + random_below(&random, 20000)};
    for (const uint32_t *count = counts; count < counts + COUNT_OF(counts); count++) {
        struct heap heap;
        shm_ref root = open_heap(&heap, 256 * MIB, sizeof(struct both));
        fill(&heap, &random, *count);
        struct view old = view_published(&heap.segment);
        lazy_free_both(&heap);
        while (lazy_free_pending(&heap)) {
            uint64_t before = heap.objects_freed;
            REQUIRE(lazy_free_some(&heap, 1) == 0 && heap.objects_freed - before < 100);
        }
        cr_assert_eq(heap_live_objects(&heap), 1);
        publish(&heap);

        struct both copy;
        const struct both *both = view_fetch(&old, root, sizeof copy, &copy);
        uint32_t scanned = 0;
        for (uint32_t cursor = 0;
             (cursor = index_scan(&old, &both->index, cursor, count_record, &scanned));)
            continue;
        cr_assert(scanned == *count && !old.lapped);
        cr_assert_eq(tree_rank(&old, &both->tree, &(struct tree_key){.score = 50}, 0), *count);

        undo_raise_horizon(&heap.undo, heap.undo.published);
        fill(&heap, &random, *count); /* a second free of anything would abort here */
        heap_destroy(&heap);
    }
}

Test(lazy_free, is_taken_back_with_its_savepoint)
{
    struct random random = RANDOM_FOR_THIS_TEST();
    struct heap heap;
    shm_ref root = open_heap(&heap, 16 * MIB, sizeof(struct both));
    fill(&heap, &random, 100);
    struct heap_savepoint savepoint = heap_begin(&heap);
    lazy_free_both(&heap);
    heap_roll_back(&heap, savepoint);
    cr_assert(!lazy_free_pending(&heap) &&
              ((const struct both *)heap_peek(&heap, root))->tree.count == 100);
    heap_destroy(&heap);
}
