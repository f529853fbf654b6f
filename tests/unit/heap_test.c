#include "support/heaps.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(heap, .timeout = 120);

#define SLOTS 400

/* The model: each slot of the root names an object filled with one byte. */
struct model {
    uint16_t sizes[SLOTS];
    uint8_t fills[SLOTS];
};

static void change_one(struct heap *heap, struct model *model, struct random *random)
{
    uint32_t slot = random_below(random, SLOTS);
    shm_ref *refs = heap_edit(heap, heap->segment.header->root);
    model->fills[slot] = (uint8_t)(1 + random_below(random, 255));
    if (refs[slot] && random_below(random, 2)) {
        memset(heap_edit(heap, refs[slot]), model->fills[slot], model->sizes[slot]);
        return;
    }
    if (refs[slot])
        heap_free(heap, refs[slot]);
    uint32_t largest = random_below(random, 4) ? 100 : SHM_OBJECT_MAX;
    model->sizes[slot] = (uint16_t)(1 + random_below(random, largest));
    memset(heap_alloc(heap, model->sizes[slot], &refs[slot]), model->fills[slot],
           model->sizes[slot]);
}

/* Every fetch must be the truth, or zeros from a view that knows that it is lapped. */
static void compare(struct view *view, const struct model *model)
{
    shm_ref refs_copy[SLOTS];
    const shm_ref *refs = view_fetch(view, view->header->root, sizeof refs_copy, refs_copy);
    for (size_t slot = 0; slot < SLOTS; slot++) {
        if (model->sizes[slot] == 0)
            continue;
        uint8_t copy[SHM_OBJECT_MAX];
        uint8_t expected[SHM_OBJECT_MAX];
        const uint8_t *object = view_fetch(view, refs[slot], model->sizes[slot], copy);
        memset(expected, view->lapped ? 0 : model->fills[slot], model->sizes[slot]);
        REQUIRE(memcmp(object, expected, model->sizes[slot]) == 0);
    }
}

static const char *audit_slots(struct heap *heap, const struct model *model)
{
    struct audit audit;
    begin_audit(&audit, heap);
    const shm_ref *refs = heap_peek(heap, heap->segment.header->root);
    for (size_t slot = 0; slot < SLOTS; slot++)
        if (refs[slot])
            audit_claim(&audit, refs[slot], model->sizes[slot]);
    return audit_end(&audit);
}

/* Makes some changes, a few of them inside savepoints that are kept or rolled back. */
static void change_some(struct heap *heap, struct model *model, struct random *random, int depth)
{
    for (uint32_t steps = random_below(random, 7); steps > 0; steps--) {
        REQUIRE(heap_reserve(heap, HEAP_GROW) == 0);
        if (depth == 2 || random_below(random, 4)) {
            change_one(heap, model, random);
            continue;
        }
        struct model before = *model;
        struct heap_savepoint savepoint = heap_begin(heap);
        change_some(heap, model, random, depth + 1);
        if (random_below(random, 2)) {
            heap_keep(heap);
        } else {
            heap_roll_back(heap, savepoint);
            *model = before;
        }
    }
}

Test(heap, every_view_shows_its_own_instant_or_knows_that_it_is_lapped)
{
    enum { VIEWS = 12, ROUNDS = 6000 };
    struct random random = RANDOM_FOR_THIS_TEST();
    struct heap heap;
    open_heap(&heap, SHM_SIZE_MIN, SLOTS * sizeof(shm_ref));
    struct model model = {0};
    struct model models[VIEWS] = {0};
    struct view views[VIEWS];
    for (size_t i = 0; i < VIEWS; i++)
        views[i] = view_published(&heap.segment);

    uint32_t lapped = 0;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        /* One batch is sealed and a second is open before the first is published. */
        change_some(&heap, &model, &random, 0);
        uint64_t sealed = heap_seal(&heap);
        struct model at_seal = model;
        change_some(&heap, &model, &random, 0);
        heap_publish(&heap, sealed);

        struct view own = view_of_writer(&heap.segment, sealed);
        compare(&own, &at_seal);
        compare(&heap.latest, &model);
        /* Low-numbered views are renewed often, and high-numbered ones grow old. */
        size_t i = (size_t)__builtin_ctz(round | 1U << (VIEWS - 1));
        compare(&views[i], &models[i]);
        lapped += views[i].lapped;
        views[i] = view_published(&heap.segment);
        models[i] = at_seal;
    }
    cr_assert(lapped > 0 && lapped < ROUNDS / 8, "%u views were lapped", lapped);
    expect_sound(audit_slots(&heap, &model));
    heap_destroy(&heap);
}

Test(heap, savepoints_do_not_lengthen_a_readers_way_to_its_image)
{
    struct heap heap;
    shm_ref root = open_heap(&heap, SHM_SIZE_MIN, 120);
    for (uint64_t i = 1; i <= 1000; i++) {
        heap_begin(&heap);
        *(uint64_t *)heap_edit(&heap, root) = i;
        heap_keep(&heap);
    }
    uint32_t hops = 0;
    const uint64_t *block = (const uint64_t *)(heap.segment.base + shm_block_offset(root));
    for (; block[0] >= heap.undo.published; hops++)
        block = (const uint64_t *)(heap.undo.area + block[0]);
    cr_assert_eq(hops, 2);
    cr_assert_eq(block[1], 0);
    heap_destroy(&heap);
}

static size_t fill(struct heap *heap, size_t size, shm_ref *refs)
{
    size_t count = 0;
    while (heap_reserve(heap, HEAP_GROW) == 0)
        heap_alloc(heap, size, &refs[count++]);
    return count;
}

Test(heap, full_memory_keeps_a_reserve_and_freed_memory_serves_other_sizes)
{
    struct heap heap;
    open_heap(&heap, SHM_SIZE_MIN, 8);
    shm_ref *refs = calloc(SHM_SIZE_MIN / 16, sizeof *refs);
    size_t small = fill(&heap, 24, refs);
    cr_assert_gt(small * 24, 7 * MIB);
    cr_assert_eq(heap_reserve(&heap, HEAP_GROW), -ENOMEM);
    for (size_t i = 0; i < small; i++) {
        REQUIRE(heap_reserve(&heap, HEAP_UPKEEP) == 0);
        heap_free(&heap, refs[i]);
    }
    cr_assert_eq(heap_reserve(&heap, HEAP_GROW), -ENOMEM, "readers can still reach all of it");
    publish(&heap);
    cr_assert_gt(fill(&heap, 1016, refs) * 1016, 7 * MIB);
    expect_sound(slabs_check(&heap.slabs));
    free(refs);
    heap_destroy(&heap);
}

Test(heap, however_little_recovery_leaves_each_need_finds_room_after_those_before_it)
{
    struct heap heap;
    open_heap(&heap, SHM_SIZE_MIN, 8);
    for (uint64_t promise = 0; promise <= 40; promise += 20) {
        struct margins margins = heap.margins;
        margins.finish_bytes = promise * SHM_CHUNK;
        for (uint32_t spare = margins.reserve; spare < 200; spare++) {
            margins_borrow(&margins, spare);
            uint32_t for_commands = margins_floor(&margins, HEAP_CONSUMER);
            for (enum heap_need need = HEAP_GROW; need < HEAP_CONSUMER; need++)
                REQUIRE(margins_floor(&margins, need) >= for_commands + 2);
            for (enum heap_need need = HEAP_FINISH; need <= HEAP_DELETE; need++)
                REQUIRE(margins_floor(&margins, need) + 3 <= MIN(for_commands, spare));
            REQUIRE(margins.shortfall > 0 ||
                    margins_floor(&margins, HEAP_EXPIRE) + promise < MIN(for_commands, spare));
        }
    }
    heap_destroy(&heap);
}

Test(heap, unpublished_images_are_never_overwritten)
{
    struct heap heap;
    shm_ref root = open_heap(&heap, SHM_SIZE_MIN, 4000);
    struct view view = view_published(&heap.segment);
    int error;
    while ((error = heap_reserve(&heap, HEAP_GROW)) == 0) {
        *(uint64_t *)heap_edit(&heap, root) += 1;
        heap_seal(&heap);
    }
    cr_assert_eq(error, -EAGAIN);
    uint64_t copy = 1;
    cr_assert_eq(*(const uint64_t *)view_fetch(&view, root, sizeof copy, &copy), 0);
    cr_assert_not(view.lapped);
    publish(&heap);
    cr_assert_eq(heap_reserve(&heap, HEAP_GROW), 0);
    heap_destroy(&heap);
}

Test(heap, the_validator_finds_a_leak_a_second_owner_and_a_stray_reference)
{
    struct heap heap;
    shm_ref root = open_heap(&heap, SHM_SIZE_MIN, SLOTS * sizeof(shm_ref));
    struct model model = {0};
    shm_ref *refs = heap_edit(&heap, root);
    shm_ref object;
    heap_alloc(&heap, 40, &object);
    cr_assert_str_eq(audit_slots(&heap, &model),
                     "the live objects are not those that the structures own");
    refs[0] = object;
    expect_sound(audit_slots(&heap, &model));
    refs[1] = object;
    cr_assert_str_eq(audit_slots(&heap, &model), "an object has two owners");
    refs[1] = object + 1;
    cr_assert_str_eq(audit_slots(&heap, &model), "a reference leads to no object");
    heap_destroy(&heap);
}

Test(heap, a_new_segment_is_small_and_closed_to_other_writers)
{
    struct heap heap;
    open_heap(&heap, GIB, 8);
    int fd = heap.segment.fd;
    struct stat status;
    cr_assert_eq(fstat(fd, &status), 0);
    cr_assert_leq((size_t)status.st_blocks * 512, 8 * MIB);
    cr_assert_eq(mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), MAP_FAILED);
    cr_assert_eq(pwrite(fd, "x", 1, 0), -1);
    cr_assert_eq(ftruncate(fd, 0), -1);
    cr_assert_eq(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 4096), -1);

    struct segment reader;
    cr_assert_eq(segment_map(&reader, fd, 2), -EPROTO);
    cr_assert_eq(segment_map(&reader, fd, 1), 0);
    cr_assert_eq(mprotect(reader.base, 4096, PROT_READ | PROT_WRITE), -1);
    cr_assert(segment_owner_alive(&reader));
    heap_destroy(&heap);
    cr_assert_not(segment_owner_alive(&reader));
    segment_close(&reader);
}
