#include "shm/tape.h"
#include "support/heaps.h"

TestSuite(tape, .timeout = 120);

/* A record follows from its number and the seed, so the model is just the range that is kept. */
static struct bytes make_record(uint64_t seed, uint64_t number, char room[TAPE_RECORD_MAX])
{
    struct random random = random_from(seed + number * 2654435761U);
    bool large = number / 700 % 4 == 3 || random_below(&random, 200) == 0;
    size_t size = random_below(&random, large ? TAPE_RECORD_MAX + 200 : 90);
    size = MIN(size, TAPE_RECORD_MAX);
    return (struct bytes){memset(room, (int)(number % 251), size), size};
}

static void expect_records(struct view *view, shm_ref root, uint64_t seed, uint64_t after,
                           uint64_t newest)
{
    struct tape copy;
    const struct tape *tape = view_fetch(view, root, sizeof copy, &copy);
    struct tape_cursor cursor;
    char room[TAPE_RECORD_MAX];
    tape_open(&cursor, view, tape, after);
    for (uint64_t number = after + 1; number <= newest; number++) {
        struct bytes record = tape_next(&cursor);
        REQUIRE(record.data && bytes_equal(record, make_record(seed, number, room)));
    }
    REQUIRE(!tape_next(&cursor).data && !view->lapped);
}

static void append(struct heap *heap, shm_ref root, struct bytes record, uint64_t keep)
{
    REQUIRE(heap_reserve(heap, HEAP_GROW) == 0);
    tape_append(heap, heap_edit(heap, root), record, keep);
}

static void run_tape(uint64_t seed, uint64_t keep)
{
    struct random random = random_from(seed);
    struct heap heap;
    shm_ref root = open_heap(&heap, 256 * MIB, sizeof(struct tape));
    const struct tape *tape = heap_peek(&heap, root);
    char room[TAPE_RECORD_MAX];
    for (uint64_t newest = 0; newest < 30000;) {
        struct view before = view_published(&heap.segment);
        uint64_t newest_before = newest;
        for (uint32_t count = random_below(&random, 300); count > 0; count--)
            append(&heap, root, make_record(seed, ++newest, room), keep);
        struct heap_savepoint savepoint = heap_begin(&heap);
        for (uint32_t count = random_below(&random, 200); count > 0; count--)
            append(&heap, root, BYTES("a record that is rolled back, and never seen by anyone"),
                   keep);
        heap_roll_back(&heap, savepoint);

        expect_records(&before, root, seed, newest_before - MIN(newest_before, keep),
                       newest_before);
        publish(&heap);
        REQUIRE(tape->newest == newest && tape->dropped == newest - MIN(newest, keep));
        struct view view = view_published(&heap.segment);
        expect_records(&view, root, seed, newest - random_below(&random, MIN(newest, keep) + 1),
                       newest);
        REQUIRE(tape->blocks.count <= keep + 2);
    }
    struct audit audit;
    begin_audit(&audit, &heap);
    tape_check(&audit, tape);
    expect_sound(audit_end(&audit));
    heap_destroy(&heap);
}

Test(tape, keeps_its_last_records_and_shows_each_view_its_own)
{
    uint64_t seed = random_seed(__func__);
    const uint64_t keeps[] = {1, 7, 2000};
    for (size_t i = 0; i < COUNT_OF(keeps); i++)
        run_tape(seed, keeps[i]);
}
