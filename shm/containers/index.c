#include "shm/containers/index.h"

#include "shm/containers/lookups.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define BUCKET_SLOTS 23
#define SPLIT_LOAD 16 /* records per bucket, on average */
#define MERGE_LOAD 6
#define TIGHT_LOAD 12  /* that defragmentation merges up to */
#define ENTRY_BYTES 20 /* about what a record takes in its index and in a tree beside that */

struct bucket {
    uint8_t count;
    uint8_t tags[BUCKET_SLOTS];
    shm_ref overflow;
    shm_ref records[BUCKET_SLOTS];
};

_Static_assert(sizeof(struct bucket) == SHM_GRANULE - SHM_STAMP_SIZE, "shared layout");

static uint64_t hash_of(const struct view *view, struct bytes name)
{
    return XXH3_64bits_withSecret(name.data, name.size, view->header->hash_secret, SHM_SECRET_SIZE);
}

static uint8_t tag_of(uint64_t hash)
{
    return (uint8_t)(hash >> 56);
}

static uint32_t highest_bit(uint32_t number)
{
    return 1U << (31 - __builtin_clz(number));
}

/* Buckets that are already split this round use one bit more of the hash than the others. */
static uint32_t position_of(const struct index *index, uint64_t hash)
{
    uint32_t top = highest_bit(index->buckets.length);
    uint32_t position = (uint32_t)hash & (2 * top - 1);
    return position < index->buckets.length ? position : position - top;
}

static shm_ref chain_of(struct view *view, const struct index *index, uint64_t hash)
{
    return index->buckets.length ? array_get(view, &index->buckets, position_of(index, hash)) : 0;
}

/* A bit for each slot whose tag matches, or may: eight tags are compared in one word. */
static inline uint32_t match_tags(const struct bucket *bucket, uint8_t tag)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint32_t matches = 0;
    for (size_t word = 0; word < 3; word++) {
        uint64_t difference = ((const uint64_t *)bucket)[word] ^ (ones * tag);
        uint64_t zero_bytes = ((difference - ones) & ~difference) >> 7 & ones;
        matches |= (uint32_t)(zero_bytes * UINT64_C(0x0102040810204080) >> 56) << (8 * word);
    }
    /* The first byte compared was the count. */
    return matches >> 1 & ((1U << MIN(bucket->count, BUCKET_SLOTS)) - 1);
}

ALWAYS_INLINE bool is_named(struct view *view, const struct index *index, shm_ref record,
                            struct bytes name)
{
    struct name_copy copy;
    return bytes_equal(name, text_fetch_name(view, record, index->name_offset, &copy));
}

/* As of boards or kinds, on the writer's thread. */
__attribute__((noinline)) static shm_ref find_in_tiny(struct view *view, const struct index *index,
                                                      struct bytes name)
{
    for (shm_ref ref = index->buckets.root; ref;) {
        const struct bucket *bucket = view_peek(view, ref);
        for (size_t i = 0; i < bucket->count; i++)
            if (bytes_equal(name, text_at(view_peek(view, bucket->records[i]), index->name_offset)))
                return bucket->records[i];
        ref = bucket->overflow;
    }
    return 0;
}

static shm_ref find_in_chain(struct view *view, const struct index *index, struct bytes name,
                             uint64_t hash, shm_ref ref)
{
    while (ref) {
        alignas(8) struct bucket copy;
        __builtin_prefetch(view->base + shm_offset(ref) + SHM_LINE);
        const struct bucket *bucket = view_fetch(view, ref, sizeof copy, &copy);
        for (uint32_t slots = match_tags(bucket, tag_of(hash)); slots; slots &= slots - 1) {
            shm_ref record = bucket->records[__builtin_ctz(slots)];
            view_prefetch(view, record, index->usual_size);
            if (is_named(view, index, record, name))
                return record;
        }
        ref = bucket->overflow;
    }
    return 0;
}

__attribute__((noinline)) static shm_ref find_by_hash(struct view *view, const struct index *index,
                                                      struct bytes name)
{
    uint64_t hash = hash_of(view, name);
    return find_in_chain(view, index, name, hash, chain_of(view, index, hash));
}

static inline uint64_t version_of(const struct view *view, uint64_t hash)
{
    return view->position == VIEW_LATEST
               ? lookups_version(view->heap, view->heap->changes.names[tag_of(hash)])
               : view->position;
}

shm_ref index_find(struct view *view, const struct index *index, struct bytes name)
{
    if (index_is_tiny(index) && !view->concurrent)
        return find_in_tiny(view, index, name);
    for (size_t i = view->lookups ? view->lookups->name_count : 0; i-- > 0;) {
        const struct name_lookup *made = &view->lookups->names[i];
        if (made->name.data == name.data && made->name.size == name.size &&
            made->index.buckets.root == index->buckets.root &&
            made->version == version_of(view, made->hash))
            return made->record;
    }
    return find_by_hash(view, index, name);
}

/* A lookup that is under way, and what else its bucket leads to than the record that it guesses. */
struct search {
    struct name_lookup *lookup;
    shm_ref overflow;
    bool has_other_matches;
};

/* Takes the first record whose tag matches for the answer. */
static inline void guess(struct view *view, struct search *search, shm_ref ref)
{
    struct name_lookup *lookup = search->lookup;
    alignas(8) struct bucket copy;
    const struct bucket *bucket = view_fetch(view, ref, sizeof copy, &copy);
    uint32_t slots = match_tags(bucket, tag_of(lookup->hash));
    search->overflow = bucket->overflow;
    search->has_other_matches = slots & (slots - 1);
    lookup->record = slots ? bucket->records[__builtin_ctz(slots)] : 0;
}

/* Returns the bucket that it has to go on with, or zero. */
static inline shm_ref confirm(struct view *view, const struct search *search, shm_ref bucket)
{
    struct name_lookup *lookup = search->lookup;
    if (lookup->record && is_named(view, &lookup->index, lookup->record, lookup->name))
        return 0;
    /* Those are too rare to be worth overlapping. */
    lookup->record = search->has_other_matches
                         ? find_in_chain(view, &lookup->index, lookup->name, lookup->hash, bucket)
                         : 0;
    return search->has_other_matches ? 0 : search->overflow;
}

/* Returns how many searches there are, and gives the first bucket of each. */
static size_t start_searches(struct view *view, struct name_lookup *const *lookups, size_t count,
                             struct search *searches, shm_ref *buckets)
{
    struct array_place links[INDEX_LOOKUPS_MAX];
    size_t going = 0;
    for (size_t i = 0; i < count; i++) {
        struct name_lookup *lookup = lookups[i];
        const struct index *index = &lookup->index;
        lookup->hash = hash_of(view, lookup->name);
        lookup->version = version_of(view, lookup->hash);
        lookup->record = 0;
        if (index->buckets.length == 0)
            continue;
        links[going] = array_place_of(view, &index->buckets, position_of(index, lookup->hash));
        searches[going++].lookup = lookup;
    }
    for (size_t i = 0; i < going; i++)
        buckets[i] = array_get_at(view, links[i]);
    return going;
}

void index_find_many(struct view *view, struct name_lookup *const *lookups, size_t count)
{
    struct search searches[INDEX_LOOKUPS_MAX];
    shm_ref buckets[INDEX_LOOKUPS_MAX];
    size_t going = start_searches(view, lookups, count, searches, buckets);
    while (going > 0) {
        view_load_blocks(view, buckets, going, 0, sizeof(struct bucket));
        shm_ref records[INDEX_LOOKUPS_MAX];
        for (size_t i = 0; i < going; i++) {
            guess(view, &searches[i], buckets[i]);
            records[i] = searches[i].lookup->record;
        }
        view_load_blocks(view, records, going, 0, SHM_GRANULE - SHM_STAMP_SIZE);
        size_t still_going = 0;
        for (size_t i = 0; i < going; i++) {
            buckets[still_going] = confirm(view, &searches[i], buckets[i]);
            searches[still_going].lookup = searches[i].lookup;
            still_going += buckets[still_going] != 0;
        }
        going = still_going;
    }
}

/* The hash of a name whose record is about to change. Lookups of that name no longer hold. */
static uint64_t hash_for_change(struct heap *heap, struct bytes name)
{
    uint64_t hash = hash_of(&heap->latest, name);
    heap->changes.names[tag_of(hash)]++;
    return hash;
}

/* A lookup knows its index by the root, which another index could have once it has been freed. */
static void note_root(struct heap *heap, const struct index *index, shm_ref before)
{
    heap->changes.all += index->buckets.root != before;
}

/*
 * A cursor is the low bits of a hash, counted up from the highest bit down. The two halves of a
 * bucket then come one after the other, so a split or a merge moves no record behind the cursor.
 */
static uint32_t cursor_after(const struct index *index, uint32_t cursor)
{
    uint32_t top = highest_bit(index->buckets.length);
    bool is_split = ((cursor & (top - 1)) | top) < index->buckets.length;
    uint32_t zeros = ~cursor & ((is_split ? 2 * top : top) - 1);
    return zeros ? (cursor & (highest_bit(zeros) - 1)) | highest_bit(zeros) : 0;
}

uint32_t index_cursor_of(const struct view *view, struct bytes name)
{
    return (uint32_t)hash_of(view, name);
}

uint32_t index_scan(struct view *view, const struct index *index, uint32_t cursor,
                    heap_visitor *visit, void *context)
{
    if (index->buckets.length == 0)
        return 0;
    for (shm_ref ref = chain_of(view, index, cursor); ref;) {
        struct bucket copy;
        const struct bucket *bucket = view_fetch(view, ref, sizeof copy, &copy);
        for (size_t i = 0; i < bucket->count; i++)
            view_load(view, bucket->records[i], index->name_offset);
        for (size_t i = 0; i < bucket->count; i++)
            visit(bucket->records[i], context);
        ref = bucket->overflow;
    }
    return cursor_after(index, cursor);
}

shm_ref index_any(struct heap *heap, const struct index *index)
{
    /* Starting from the count spreads removals, so that no long run of buckets is left empty. */
    for (uint32_t position = index->count;; position++) {
        shm_ref ref = array_get(&heap->latest, &index->buckets, position % index->buckets.length);
        for (const struct bucket *bucket; ref; ref = bucket->overflow)
            if ((bucket = heap_peek(heap, ref))->count > 0)
                return bucket->records[0];
    }
}

static void add_to_chain(struct heap *heap, shm_ref ref, uint8_t tag, shm_ref record)
{
    const struct bucket *last = heap_peek(heap, ref);
    while (last->count == BUCKET_SLOTS && last->overflow) {
        ref = last->overflow;
        last = heap_peek(heap, ref);
    }
    struct bucket *bucket = heap_edit(heap, ref);
    if (bucket->count == BUCKET_SLOTS)
        bucket = heap_alloc(heap, sizeof *bucket, &bucket->overflow);
    bucket->tags[bucket->count] = tag;
    bucket->records[bucket->count++] = record;
}

static uint64_t hash_of_record(const struct heap *heap, const struct index *index, shm_ref record)
{
    return hash_of(&heap->latest, text_at(heap_peek(heap, record), index->name_offset));
}

static void split_next_bucket(struct heap *heap, struct index *index)
{
    uint32_t bit = highest_bit(index->buckets.length);
    uint32_t source = index->buckets.length - bit;
    shm_ref halves[2];
    heap_alloc(heap, sizeof(struct bucket), &halves[0]);
    heap_alloc(heap, sizeof(struct bucket), &halves[1]);
    for (shm_ref ref = array_get(&heap->latest, &index->buckets, source); ref;) {
        const struct bucket *bucket = heap_peek(heap, ref);
        for (size_t i = 0; i < bucket->count; i++)
            view_load(&heap->latest, bucket->records[i], index->name_offset);
        for (size_t i = 0; i < bucket->count; i++) {
            uint64_t hash = hash_of_record(heap, index, bucket->records[i]);
            add_to_chain(heap, halves[(hash & bit) != 0], bucket->tags[i], bucket->records[i]);
        }
        heap_free(heap, ref);
        ref = bucket->overflow;
    }
    array_set(heap, &index->buckets, source, halves[0]);
    array_push(heap, &index->buckets, halves[1]);
}

/* Gives the last bucket's records back to the bucket that it was split from. */
static void merge_last_bucket(struct heap *heap, struct index *index)
{
    uint32_t last = index->buckets.length - 1;
    shm_ref into = last ? array_get(&heap->latest, &index->buckets, last - highest_bit(last)) : 0;
    for (shm_ref ref = array_get(&heap->latest, &index->buckets, last); ref;) {
        const struct bucket *bucket = heap_peek(heap, ref);
        for (size_t i = 0; i < bucket->count; i++)
            add_to_chain(heap, into, bucket->tags[i], bucket->records[i]);
        heap_free(heap, ref);
        ref = bucket->overflow;
    }
    array_pop(heap, &index->buckets);
}

bool index_widen(struct heap *heap, struct index *index, uint32_t count)
{
    if (count <= (uint64_t)SPLIT_LOAD * index->buckets.length)
        return false;
    shm_ref bucket;
    heap_alloc(heap, sizeof(struct bucket), &bucket);
    array_push(heap, &index->buckets, bucket);
    return true;
}

bool index_grow(struct heap *heap, struct index *index, uint32_t count)
{
    if (count <= (uint64_t)SPLIT_LOAD * index->buckets.length)
        return false;
    shm_ref root = index->buckets.root;
    if (index->count == 0)
        index_widen(heap, index, count);
    else
        split_next_bucket(heap, index);
    note_root(heap, index, root);
    return true;
}

void index_insert(struct heap *heap, struct index *index, struct bytes name, shm_ref record)
{
    shm_ref root = index->buckets.root;
    index_widen(heap, index, 1);
    uint64_t hash = hash_for_change(heap, name);
    add_to_chain(heap, chain_of(&heap->latest, index, hash), tag_of(hash), record);
    if (++index->count > (uint64_t)SPLIT_LOAD * index->buckets.length)
        split_next_bucket(heap, index);
    note_root(heap, index, root);
}

void *index_upsert(struct heap *heap, struct index *index, struct bytes name, bool *added)
{
    shm_ref ref = index_find(&heap->latest, index, name);
    *added = ref == 0;
    if (ref)
        return heap_edit(heap, ref);
    void *record = text_alloc(heap, index->name_offset, name, &ref);
    index_insert(heap, index, name, ref);
    return record;
}

struct place {
    shm_ref previous;
    struct bucket *bucket; /* open for writing */
    size_t slot;
};

static struct place edit_place(struct heap *heap, const struct index *index, struct bytes name,
                               shm_ref record)
{
    shm_ref previous = 0;
    for (shm_ref ref = chain_of(&heap->latest, index, hash_for_change(heap, name));;) {
        INVARIANT(ref != 0);
        const struct bucket *bucket = heap_peek(heap, ref);
        for (size_t slot = 0; slot < bucket->count; slot++)
            if (bucket->records[slot] == record)
                return (struct place){previous, heap_edit(heap, ref), slot};
        previous = ref;
        ref = bucket->overflow;
    }
}

void index_replace(struct heap *heap, const struct index *index, struct bytes name, shm_ref old,
                   shm_ref record)
{
    struct place place = edit_place(heap, index, name, old);
    place.bucket->records[place.slot] = record;
}

void index_remove(struct heap *heap, struct index *index, struct bytes name, shm_ref record)
{
    struct place place = edit_place(heap, index, name, record);
    struct bucket *bucket = place.bucket;
    bucket->count--;
    bucket->tags[place.slot] = bucket->tags[bucket->count];
    bucket->records[place.slot] = bucket->records[bucket->count];
    if (bucket->count == 0 && place.previous) {
        struct bucket *previous = heap_edit(heap, place.previous);
        heap_free(heap, previous->overflow);
        previous->overflow = bucket->overflow;
    }
    heap_loosen(heap, ENTRY_BYTES);
    /* This keeps up with removals, so the only bucket goes with the last record. */
    shm_ref root = index->buckets.root;
    if (--index->count <= (uint64_t)MERGE_LOAD * (index->buckets.length - 1))
        merge_last_bucket(heap, index);
    note_root(heap, index, root);
}

void index_shed(struct heap *heap, struct index *index, heap_visitor *visit, void *context)
{
    for (shm_ref ref = array_get(&heap->latest, &index->buckets, index->buckets.length - 1); ref;) {
        const struct bucket *bucket = heap_peek(heap, ref);
        for (size_t i = 0; i < bucket->count; i++)
            visit(bucket->records[i], context);
        heap_free(heap, ref);
        ref = bucket->overflow;
    }
    array_pop(heap, &index->buckets);
}

/* The place of a record in its chain, or `otherwise`. */
static uint32_t place_in_chain(const struct heap *heap, shm_ref ref, shm_ref record,
                               uint32_t otherwise)
{
    uint32_t passed = 0;
    for (const struct bucket *bucket; ref && record; ref = bucket->overflow) {
        bucket = heap_peek(heap, ref);
        for (size_t slot = 0; slot < bucket->count; slot++, passed++)
            if (bucket->records[slot] == record)
                return passed;
    }
    return otherwise;
}

/* `place->minor` counts the records of the chain that are done. */
static bool defrag_chain(struct defrag_walk *walk, struct defrag_place *place, const shm_ref *link,
                         defrag_visitor *visit, void *context)
{
    place->minor = place_in_chain(walk->heap, *link, place->record, place->minor);
    for (uint32_t passed = 0; *link;) {
        defrag_move(walk, link);
        const struct bucket *bucket = heap_peek(walk->heap, *link);
        for (size_t slot = 0; visit && slot < bucket->count; slot++)
            __builtin_prefetch(heap_peek(walk->heap, bucket->records[slot]));
        for (size_t slot = 0; visit && slot < bucket->count; slot++, passed++) {
            if (passed < place->minor)
                continue;
            if (!defrag_visit(walk, &bucket->records[slot], visit, context))
                return false;
            place->minor++;
        }
        link = &bucket->overflow;
    }
    place->minor = 0;
    return true;
}

static void tighten(struct defrag_walk *walk, const struct index *index)
{
    while (index->count <= (uint64_t)TIGHT_LOAD * (index->buckets.length - 1) &&
           defrag_goes_on(walk, DEFRAG_MOVE_WORK) && defrag_reserve_step(walk)) {
        merge_last_bucket(walk->heap, heap_edit_within(walk->heap, index));
        walk->tightened_bytes += SHM_GRANULE;
    }
}

/* `place->major` is a scan's cursor. */
void index_defrag(struct defrag_walk *walk, const struct index *index, defrag_visitor *visit,
                  void *context)
{
    struct defrag_place *place = defrag_enter(walk);
    if (!place)
        return;
    if (index->count > 0)
        tighten(walk, index);
    for (bool goes_on = index->count > 0 && !walk->has_stopped; goes_on;) {
        uint32_t cursor = (uint32_t)place->major;
        const shm_ref *link = array_defrag(walk, &index->buckets, position_of(index, cursor));
        if (!defrag_chain(walk, place, link, visit, context))
            break;
        place->major = cursor_after(index, cursor);
        goes_on = place->major != 0 && defrag_goes_on(walk, 2 * DEFRAG_VISIT_WORK);
    }
    defrag_leave(walk);
}

static void check_record(struct audit *audit, const struct index *index, uint32_t position,
                         uint8_t tag, shm_ref record)
{
    uint64_t hash = hash_of_record(audit->heap, index, record);
    struct bytes name = text_at(heap_peek(audit->heap, record), index->name_offset);
    if (audit_that(audit, position_of(index, hash) == position && tag_of(hash) == tag,
                   "a record is filed under the wrong hash"))
        audit_that(audit, index_find(&audit->heap->latest, index, name) == record,
                   "a name is in an index twice");
}

void index_check(struct audit *audit, const struct index *index, audit_visitor *visit,
                 void *context)
{
    array_check(audit, &index->buckets);
    uint64_t count = 0;
    for (uint32_t position = 0; position < index->buckets.length && !audit->fault; position++) {
        shm_ref ref = array_get(&audit->heap->latest, &index->buckets, position);
        do {
            const struct bucket *bucket = audit_claim(audit, ref, sizeof *bucket);
            if (!bucket || !audit_that(audit, bucket->count <= BUCKET_SLOTS, "a bucket overflows"))
                return;
            for (size_t i = 0; i < bucket->count && !audit->fault; i++, count++) {
                visit(audit, bucket->records[i], context);
                if (!audit->fault)
                    check_record(audit, index, position, bucket->tags[i], bucket->records[i]);
            }
            ref = bucket->overflow;
        } while (ref);
    }
    audit_that(audit, count == index->count, "an index miscounts its records");
}
