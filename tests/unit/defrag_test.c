#include "engine/ranking/ranking.h"
#include "shm/containers/packed_list.h"
#include "shm/heap/defrag.h"
#include "support/heaps.h"

#include <sys/resource.h>

TestSuite(defrag, .timeout = 120);

enum { MEMBERS = 30000, OWNERS = 40, MOST_ENTRIES = 600 };

struct shelf {
    struct ranking ranking;
    struct packed_lists lists;
};

struct entry {
    uint16_t size;
    uint32_t serial;
};

struct bench {
    struct heap heap;
    struct defrag defrag;
    struct random random;
    shm_ref root;
    bool is_member[MEMBERS];
    uint32_t counts[OWNERS], serials[OWNERS][MOST_ENTRIES], last_serial;
};

struct name {
    char text[16];
};

static struct name name_of(uint32_t number)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "n%u", number);
    return name;
}

static struct bench *open_bench(struct random random)
{
    struct bench *bench = calloc(1, sizeof *bench);
    bench->random = random;
    bench->root = open_heap(&bench->heap, SHM_SIZE_MIN, sizeof(struct shelf));
    struct shelf *shelf = heap_edit(&bench->heap, bench->root);
    ranking_init(&shelf->ranking, TREE_TIES_BY_NAME, 0);
    packed_lists_init(&shelf->lists);
    deadline_index_init_unordered(&shelf->lists.deadlines);
    return bench;
}

static void close_bench(struct bench *bench)
{
    defrag_destroy(&bench->defrag);
    heap_destroy(&bench->heap);
    free(bench);
}

/* Few scores, so that most separators have names. */
static void set_member(struct bench *bench, uint32_t number, bool is_member)
{
    begin_step(&bench->heap);
    struct shelf *shelf = heap_edit(&bench->heap, bench->root);
    struct name name = name_of(number);
    struct ranking_member member;
    REQUIRE(ranking_find(&bench->heap.latest, &shelf->ranking, bytes_of(name.text), &member) ==
            bench->is_member[number]);
    if (is_member)
        ranking_put(&bench->heap, &shelf->ranking, &member,
                    &(struct tree_key){random_below(&bench->random, 50), 0, bytes_of(name.text)});
    else if (member.record)
        ranking_remove(&bench->heap, &shelf->ranking, &member);
    bench->is_member[number] = is_member;
}

static void change_list(struct bench *bench, bool adds)
{
    struct heap *heap = &bench->heap;
    begin_step(heap);
    struct packed_lists *lists = &((struct shelf *)heap_edit(heap, bench->root))->lists;
    uint32_t owner = random_below(&bench->random, 1 + random_below(&bench->random, OWNERS));
    uint32_t *count = &bench->counts[owner];
    struct name name = name_of(owner);
    if (adds && *count < MOST_ENTRIES) {
        size_t size = 8 + random_below(&bench->random, random_below(&bench->random, 30) ? 60 : 980);
        struct entry *entry = packed_list_append(heap, lists, bytes_of(name.text), size, NULL);
        entry->serial = bench->serials[owner][(*count)++] = ++bench->last_serial;
        packed_list_set_deadline(heap, lists, bytes_of(name.text), owner % 3);
    } else if (*count > 0) {
        uint32_t gone = random_below(&bench->random, (*count)--);
        struct packed_list_cursor cursor;
        packed_list_open(&cursor, &heap->latest, lists, bytes_of(name.text));
        for (uint32_t i = 0; i <= gone; i++)
            packed_list_next(&cursor);
        packed_list_remove(heap, lists, bytes_of(name.text), cursor.place);
        uint32_t *serial = &bench->serials[owner][gone];
        memmove(serial, serial + 1, (*count - gone) * sizeof *serial);
    }
}

static int64_t no_deadline(struct audit *audit, const void *entry, void *context)
{
    (void)audit;
    (void)entry;
    (void)context;
    return DEADLINE_NEVER;
}

static void expect_model(struct bench *bench)
{
    struct heap *heap = &bench->heap;
    const struct shelf *shelf = heap_peek(heap, bench->root);
    struct audit audit;
    begin_audit(&audit, heap);
    ranking_check(&audit, &shelf->ranking);
    packed_list_check(&audit, &shelf->lists, no_deadline, NULL);
    expect_sound(audit_end(&audit));
    for (uint32_t i = 0; i < MEMBERS; i++)
        REQUIRE(!index_find(&heap->latest, &shelf->ranking.members, bytes_of(name_of(i).text)) ==
                !bench->is_member[i]);
    for (uint32_t owner = 0; owner < OWNERS; owner++) {
        struct packed_list_cursor cursor;
        packed_list_open(&cursor, &heap->latest, &shelf->lists, bytes_of(name_of(owner).text));
        REQUIRE(cursor.entries == bench->counts[owner]);
        for (uint32_t i = 0; i < cursor.entries; i++)
            REQUIRE(((const struct entry *)packed_list_next(&cursor))->serial ==
                    bench->serials[owner][i]);
    }
}

static void walk_shelf(struct defrag_walk *walk, void *context)
{
    const struct shelf *shelf = heap_peek(walk->heap, ((struct bench *)context)->root);
    ranking_defrag(walk, &shelf->ranking);
    packed_lists_defrag(walk, &shelf->lists, NULL);
}

static bool take_slice(struct bench *bench, size_t work)
{
    publish(&bench->heap);
    return defrag_slice(&bench->defrag, &bench->heap, work, false, walk_shelf, bench);
}

Test(defrag, structures_stay_right_whatever_is_written_between_slices)
{
    struct bench *bench = open_bench(RANDOM_FOR_THIS_TEST());
    for (uint32_t round = 0; round < 8; round++) {
        bool grows = round % 2 == 0;
        for (uint32_t i = 0; i < 50000; i++) {
            bool adds = random_below(&bench->random, 10) < (grows ? 9 : 1);
            set_member(bench, random_below(&bench->random, MEMBERS), adds);
            if (i % 4 == 0)
                change_list(bench, adds);
            bench->defrag.is_full_pass = true;
            if (i % 8 == 0 && take_slice(bench, 1 + random_below(&bench->random, 1500)))
                expect_model(bench);
        }
    }
    cr_assert_gt(bench->defrag.passes, 8);
    close_bench(bench);
}

Test(defrag, a_pass_leaves_only_the_root_and_packs_what_removals_have_loosened)
{
    struct bench *bench = open_bench(RANDOM_FOR_THIS_TEST());
    for (uint32_t i = 0; i < MEMBERS; i++) {
        set_member(bench, i, true);
        change_list(bench, i < MEMBERS / 3);
    }
    for (uint32_t i = 0; i < MEMBERS; i++)
        set_member(bench, i, i % 3 == 0);
    uint64_t before = heap_used_bytes(&bench->heap);
    bench->defrag.is_full_pass = true;
    while (!take_slice(bench, 1))
        continue;
    cr_assert_eq(bench->defrag.objects_left, 1);
    cr_assert_lt(heap_used_bytes(&bench->heap), before / 100 * 92);
    expect_model(bench);
    close_bench(bench);
}

static void walk_nothing(struct defrag_walk *walk, void *context)
{
    (void)walk;
    (void)context;
}

Test(defrag, passes_stop_when_nothing_will_move_and_the_free_slots_still_serve)
{
    struct heap heap;
    open_heap(&heap, SHM_SIZE_MIN, 8);
    size_t count = 0;
    shm_ref *refs = calloc(SHM_SIZE_MIN / 256, sizeof *refs);
    while (heap_reserve(&heap, HEAP_GROW) == 0)
        heap_alloc(&heap, 248, &refs[count++]);
    for (size_t i = 0; i < count; i++)
        if (i % 10 && heap_reserve(&heap, HEAP_FREE) == 0)
            heap_free(&heap, refs[i]);
    free(refs);
    struct defrag defrag = {0};
    for (publish(&heap); defrag_has_slice(&defrag, &heap); publish(&heap)) {
        cr_assert_lt(defrag.passes, 2);
        defrag_slice(&defrag, &heap, 100, false, walk_nothing, NULL);
    }
    cr_assert(defrag.passes == 2 && !defrag_could_help(&defrag, &heap));
    cr_assert_eq(defrag_available_bytes(&defrag, &heap), 0);

    defrag.is_full_pass = true;
    for (; defrag.phase != DEFRAG_WALKING; publish(&heap))
        defrag_slice(&defrag, &heap, 100, false, walk_nothing, NULL);
    size_t again = 0;
    for (; heap_reserve(&heap, HEAP_GROW) == 0; again++)
        heap_alloc(&heap, 248, &(shm_ref){0});
    cr_assert_gt(again, count / 100 * 88, "closed chunks are not reopened");
    expect_sound(slabs_check(&heap.slabs));
    heap_destroy(&heap);
}

static size_t fill_with(struct heap *heap, uint8_t byte, shm_ref *last)
{
    size_t count = 0;
    for (; publish(heap), heap_reserve(heap, HEAP_GROW) == 0; count++)
        memset(heap_alloc(heap, 56, last), byte, 56);
    return count;
}

Test(defrag, a_heap_grows_under_a_reader_and_a_snapshot)
{
    struct heap heap;
    cr_assert_eq(
        heap_create_growable(&heap, SHM_SIZE_MIN, SHM_SIZE_MAX, 1, false, &(struct failure){0}), 0);
    heap_alloc(&heap, 8, &heap.segment.header->root);
    struct segment reader;
    cr_assert_eq(segment_map(&reader, heap.segment.fd, 1), 0);
    shm_ref last;
    size_t first_count = fill_with(&heap, 1, &last);

    cr_assert_eq(snapshot_map(&heap.snapshot, heap.segment.blocks_end), 0);
    cr_assert_eq(heap_grow(&heap, 80 * MIB), 0);
    cr_assert_gt(fill_with(&heap, 2, &last), 4 * first_count);
    publish(&heap);
    heap_pin(&heap);
    shm_ref pinned = last;
    cr_assert_eq(heap_grow(&heap, 140 * MIB), 0);
    cr_assert_gt(fill_with(&heap, 3, &last), 3 * first_count);
    REQUIRE(heap_reserve(&heap, HEAP_UPKEEP) == 0);
    memset(heap_edit(&heap, last), 4, 56);
    memset(heap_edit(&heap, pinned), 4, 56);
    publish(&heap);

    struct view snapshot = heap_pinned_view(&heap);
    cr_assert_eq(*(const uint8_t *)view_peek(&snapshot, pinned), 2);
    struct view view = view_published(&reader);
    uint8_t copy;
    cr_assert_eq(*(const uint8_t *)view_fetch(&view, last, 1, &copy), 4);
    segment_close(&reader);
    heap_destroy(&heap);
}

Test(defrag, room_to_grow_takes_no_memory_however_many_map_it)
{
    enum { READERS = 32 };
    struct rusage before;
    getrusage(RUSAGE_SELF, &before);
    struct heap heap;
    cr_assert_eq(
        heap_create_growable(&heap, SHM_SIZE_MIN, SHM_SIZE_MAX, 1, false, &(struct failure){0}), 0);
    struct segment readers[READERS];
    for (size_t i = 0; i < READERS; i++)
        cr_assert_eq(segment_map(&readers[i], heap.segment.fd, 1), 0);
    struct rusage after;
    getrusage(RUSAGE_SELF, &after);
    /* Each mapping counts the one huge page that it has touched. */
    cr_assert_lt((size_t)(after.ru_maxrss - before.ru_maxrss) * KIB,
                 (READERS + 8) * SEGMENT_EXTENT);
    for (size_t i = 0; i < READERS; i++)
        segment_close(&readers[i]);
    heap_destroy(&heap);
}
