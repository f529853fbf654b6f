#include "shm/containers/index.h"
#include "support/heaps.h"

TestSuite(index, .timeout = 120);

static struct bytes name_of(uint32_t number, char text[SHM_NAME_MAX + 1])
{
    int width = number % 97 == 0 ? SHM_NAME_MAX : (int)(number % 40);
    return (struct bytes){text, (size_t)snprintf(text, SHM_NAME_MAX + 1, "%0*u", width, number)};
}

static void claim_record(struct audit *audit, shm_ref record, void *context)
{
    (void)context;
    text_claim(audit, record, 0);
}

static const char *audit_index(struct heap *heap)
{
    struct audit audit;
    begin_audit(&audit, heap);
    index_check(&audit, heap_peek(heap, heap->segment.header->root), claim_record, NULL);
    return audit_end(&audit);
}

/* Brings a name into the index, moves its record, or takes it out. `*record` is the model. */
static void change(struct heap *heap, uint32_t number, bool wanted, shm_ref *record)
{
    begin_step(heap);
    struct index *index = heap_edit(heap, heap->segment.header->root);
    char text[SHM_NAME_MAX + 1];
    struct bytes name = name_of(number, text);
    shm_ref old = *record;
    REQUIRE(index_find(&heap->latest, index, name) == old);

    uint32_t buckets = index->buckets.length;
    *record = 0;
    if (wanted)
        text_alloc(heap, 0, name, record);
    if (wanted && old)
        index_replace(heap, index, name, old, *record);
    else if (wanted)
        index_insert(heap, index, name, *record);
    else if (old)
        index_remove(heap, index, name, old);
    if (old)
        heap_free(heap, old);
    REQUIRE(index->buckets.length + 1 >= buckets && index->buckets.length <= buckets + 1);
}

Test(index, agrees_with_a_model_while_it_grows_and_shrinks_a_bucket_at_a_time)
{
    enum { NAMES = 40000 };
    struct random random = RANDOM_FOR_THIS_TEST();
    struct heap heap;
    shm_ref root = open_heap(&heap, 256 * MIB, sizeof(struct index));
    shm_ref *model = calloc(NAMES, sizeof *model);
    const uint32_t percents_wanted[] = {90, 50, 5, 70};
    for (size_t phase = 0; phase < COUNT_OF(percents_wanted); phase++) {
        for (uint32_t step = 0; step < 3 * NAMES; step++) {
            uint32_t number = random_below(&random, NAMES);
            change(&heap, number, random_below(&random, 100) < percents_wanted[phase],
                   &model[number]);
        }
        expect_sound(audit_index(&heap));
        publish(&heap);
        struct view view = view_published(&heap.segment);
        char text[SHM_NAME_MAX + 1];
        for (uint32_t number = 0; number < NAMES; number++)
            REQUIRE(index_find(&view, heap_peek(&heap, root), name_of(number, text)) ==
                    model[number]);
    }
    for (uint32_t number = 0; number < NAMES / 2; number++)
        change(&heap, number, false, &model[number]);
    for (struct index *index; (index = heap_edit(&heap, root))->count > 0; begin_step(&heap)) {
        shm_ref record = index_any(&heap, index);
        index_remove(&heap, index, text_peek(&heap, record), record);
        heap_free(&heap, record);
    }
    cr_assert_eq(heap_live_objects(&heap), 1, "an empty index owns nothing");
    free(model);
    heap_destroy(&heap);
}

Test(index, a_probe_nearly_always_guesses_the_record)
{
    enum { NAMES = 5000 };
    struct heap heap;
    shm_ref root = open_heap(&heap, 64 * MIB, sizeof(struct index));
    shm_ref model[NAMES] = {0};
    for (uint32_t number = 0; number < NAMES; number++)
        change(&heap, number, true, &model[number]);
    uint32_t right = 0;
    for (uint32_t number = 0; number < NAMES; number++) {
        char text[SHM_NAME_MAX + 1];
        struct index_probe probe;
        index_probe_start(&probe, &heap.latest, heap_peek(&heap, root), name_of(number, text));
        while (index_probe_step(&probe, &heap.latest))
            continue;
        right += probe.record == model[number];
    }
    cr_assert_gt(right, NAMES * 9 / 10);

    ((char *)heap_edit(&heap, model[97]))[TEXT_PREFIX] = '!';
    ((char *)heap_edit(&heap, model[98]))[TEXT_PREFIX] = '!';
    cr_assert_str_eq(audit_index(&heap), "a record is filed under the wrong hash");
    heap_destroy(&heap);
}

Test(index, its_directory_keeps_every_element_through_three_levels)
{
    enum { LENGTH = 512 * 512 + 2000 };
    struct heap heap;
    shm_ref root = open_heap(&heap, 64 * MIB, sizeof(struct array));
    const struct array *array = heap_peek(&heap, root);
    for (uint32_t i = 0; i < LENGTH; i++) {
        begin_step(&heap);
        array_push(&heap, heap_edit(&heap, root), 1);
        array_set(&heap, heap_edit(&heap, root), i, i + 7);
    }
    struct audit audit;
    begin_audit(&audit, &heap);
    array_check(&audit, array);
    expect_sound(audit_end(&audit));
    for (uint32_t i = LENGTH; i-- > 0;) {
        REQUIRE(array_get(&heap.latest, array, i) == i + 7);
        begin_step(&heap);
        array_pop(&heap, heap_edit(&heap, root));
    }
    cr_assert_eq(heap_live_objects(&heap), 1);
    heap_destroy(&heap);
}
