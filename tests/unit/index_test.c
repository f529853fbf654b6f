#include "shm/containers/lazy_free.h"
#include "shm/containers/lookups.h"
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

struct group {
    char texts[INDEX_LOOKUPS_MAX][SHM_NAME_MAX + 1];
    uint32_t numbers[INDEX_LOOKUPS_MAX];
    struct lookups made[INDEX_LOOKUPS_MAX];
};

static void look_up(struct group *group, struct view *view, const struct index *index)
{
    struct name_lookup *asked[INDEX_LOOKUPS_MAX];
    for (size_t i = 0; i < INDEX_LOOKUPS_MAX; i++) {
        group->made[i].name_count = 1;
        asked[i] = group->made[i].names;
        *asked[i] = (struct name_lookup){*index, name_of(group->numbers[i], group->texts[i])};
    }
    index_find_many(view, asked, INDEX_LOOKUPS_MAX);
}

/* As in a group of requests, whose names are all looked up before the first one changes any. */
Test(index, lookups_made_ahead_agree_with_a_model_through_changes_and_rollbacks)
{
    enum { NAMES = 6000 };
    struct random random = RANDOM_FOR_THIS_TEST();
    struct heap heap;
    const struct index *index = heap_peek(&heap, open_heap(&heap, 64 * MIB, sizeof *index));
    shm_ref model[NAMES] = {0};
    struct group group;
    for (uint32_t round = 0; round < 1000; round++) {
        publish(&heap);
        for (size_t i = 0; i < INDEX_LOOKUPS_MAX; i++)
            group.numbers[i] = random_below(&random, round % 2 ? 20 : MIN(1 + round * 10, NAMES));
        struct view view = round % 5 ? heap.latest : view_published(&heap.segment);
        struct heap_savepoint savepoint = heap_begin(&heap);
        shm_ref before = model[group.numbers[0]];
        if (round % 5 == 1)
            change(&heap, group.numbers[0], !before, &model[group.numbers[0]]);
        look_up(&group, &view, index);
        for (size_t i = 0; i < INDEX_LOOKUPS_MAX; i++)
            REQUIRE(group.made[i].names[0].record == model[group.numbers[i]]);
        heap_roll_back(&heap, savepoint);
        model[group.numbers[0]] = before;
        if (round % 5 > 1)
            look_up(&group, &view, index);
        for (size_t i = 0; i < INDEX_LOOKUPS_MAX; i++) {
            shm_ref *record = &model[group.numbers[i]];
            heap.latest.lookups = &group.made[i];
            REQUIRE(index_find(&heap.latest, index, group.made[i].names[0].name) == *record);
            change(&heap, group.numbers[i], random_below(&random, 4) > 0, record);
            REQUIRE(index_find(&heap.latest, index, group.made[i].names[0].name) == *record);
        }
        heap.latest.lookups = NULL;
    }
    heap_destroy(&heap);
}

Test(index, a_lookup_made_ahead_is_used_for_its_own_index_and_name_until_that_is_freed)
{
    struct heap heap;
    struct index *indexes = heap_edit(&heap, open_heap(&heap, 64 * MIB, 2 * sizeof *indexes));
    char text[SHM_NAME_MAX + 1];
    for (uint32_t number = 0; number < 200; number++) {
        begin_step(&heap);
        index_upsert(&heap, &indexes[number % 2], name_of(number, text), &(bool){0});
    }
    struct group group = {.numbers = {12}};
    look_up(&group, &heap.latest, &indexes[0]);
    struct name_lookup *made = group.made[0].names;
    shm_ref record = made->record;
    made->record = 1;
    heap.latest.lookups = group.made;
    cr_assert_eq(index_find(&heap.latest, &indexes[0], made->name), 1);
    cr_assert_eq(index_find(&heap.latest, &indexes[0], name_of(12, text)), record);
    cr_assert_eq(index_find(&heap.latest, &indexes[0], (struct bytes){made->name.data, 3}), 0);
    cr_assert_eq(index_find(&heap.latest, &indexes[1], made->name), 0);
    lazy_free_index(&heap, &indexes[0], heap_free);
    cr_assert_eq(index_find(&heap.latest, &indexes[0], made->name), record);
    heap_destroy(&heap);
}

Test(index, the_validator_finds_a_record_under_the_wrong_hash)
{
    enum { NAMES = 5000 };
    struct heap heap;
    open_heap(&heap, 64 * MIB, sizeof(struct index));
    shm_ref model[NAMES] = {0};
    for (uint32_t number = 0; number < NAMES; number++)
        change(&heap, number, true, &model[number]);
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
