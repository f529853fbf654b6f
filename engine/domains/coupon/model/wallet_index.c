#include "engine/domains/coupon/model/wallet_index.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#define KEY_REMOVED UINT32_MAX

/* Parts are numbered from 1, in the wallet's order. One that is freed leaves a gap. */
struct indexed_part {
    shm_ref ref;
    uint32_t entries;
};

/* A grant, by its id or by its ID. */
struct indexed_key {
    uint32_t hash;
    uint32_t part; /* zero in a slot that was never used */
};

struct indexed_coupon {
    shm_ref ref;
    uint32_t counts_part; /* zero if it has no claim counts */
    uint32_t grants, grants_that_day;
    int32_t day; /* the coupon's latest, when the latest grant was added */
};

struct indexed_owner {
    uint32_t entries;
    bool is_none;
    struct name_copy name;
};

/* No table grows. Each has room for the wallet to grow by half, which pays for a new index. */
struct wallet_index {
    struct heap *heap;
    shm_ref wallet;
    uint32_t room; /* for so many more entries */
    uint64_t changed_at;

    struct indexed_part *parts;
    uint32_t last_part, part_slots; /* the second is a power of two */
    /*
     * A tournament tree: the root is at 1, and the leaf of part n at `part_slots` + n. Nothing
     * under a node is due before its time, which may be earlier than need be.
     */
    int64_t *due_ms;

    /* Hash tables with linear probing. */
    struct indexed_key *ids, *requests;
    struct indexed_coupon *coupons;
    uint32_t key_slots, coupon_slots;

    struct buffer owners; /* of struct indexed_owner: those that have been asked for */
};

static uint32_t first_slot(uint32_t hash, uint32_t slots)
{
    return (uint32_t)((uint64_t)hash * slots >> 32);
}

static uint32_t next_slot(uint32_t slot, uint32_t slots)
{
    return slot + 1 < slots ? slot + 1 : 0;
}

static uint32_t hash_coupon(shm_ref coupon)
{
    return (uint32_t)(XXH3_64bits(&coupon, sizeof coupon) >> 32);
}

static uint32_t hash_request(const struct wallet_index *index, shm_ref coupon, struct bytes id)
{
    const void *secret = index->heap->latest.header->hash_secret;
    return (uint32_t)XXH3_64bits_withSecret(id.data, id.size, secret, SHM_SECRET_SIZE) ^
           hash_coupon(coupon);
}

/* The coupon's slot, or the zeroed one that it would take. */
static struct indexed_coupon *find_coupon(const struct wallet_index *index, shm_ref ref)
{
    uint32_t slot = first_slot(hash_coupon(ref), index->coupon_slots);
    while (index->coupons[slot].ref && index->coupons[slot].ref != ref)
        slot = next_slot(slot, index->coupon_slots);
    return &index->coupons[slot];
}

static uint32_t hash_id(const struct wallet_index *index, int64_t id)
{
    const void *secret = index->heap->latest.header->hash_secret;
    return (uint32_t)XXH3_64bits_withSecret(&id, sizeof id, secret, SHM_SECRET_SIZE);
}

/* The slot of the grant with this id, with the cursor on that grant. Null if there is none. */
static struct indexed_key *find_id(const struct wallet_index *index,
                                   struct packed_list_cursor *cursor, int64_t id)
{
    uint32_t hash = hash_id(index, id);
    for (uint32_t slot = first_slot(hash, index->key_slots); index->ids[slot].part;
         slot = next_slot(slot, index->key_slots)) {
        if (index->ids[slot].hash != hash || index->ids[slot].part == KEY_REMOVED)
            continue;
        packed_list_skip_to(cursor, index->parts[index->ids[slot].part].ref);
        for (const struct wallet_entry *entry; (entry = packed_list_next_in_part(cursor));)
            if (wallet_entry_has_id(entry, id))
                return &index->ids[slot];
    }
    return NULL;
}

/* For a grant that is in the wallet. */
static uint32_t find_part(const struct wallet_index *index, int64_t id)
{
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, &index->heap->latest, index->wallet);
    const struct indexed_key *key = find_id(index, &cursor, id);
    INVARIANT(key);
    return key->part;
}

static void open_part(const struct wallet_index *index, struct packed_list_cursor *cursor,
                      uint32_t part)
{
    packed_list_open_at(cursor, &index->heap->latest, index->wallet);
    packed_list_skip_to(cursor, index->parts[part].ref);
}

static void lower_due(struct wallet_index *index, uint32_t part, int64_t due_ms)
{
    for (uint32_t node = index->part_slots + part; node && due_ms < index->due_ms[node]; node /= 2)
        index->due_ms[node] = due_ms;
}

static void set_due(struct wallet_index *index, uint32_t part, int64_t due_ms)
{
    int64_t *tree = index->due_ms;
    tree[index->part_slots + part] = due_ms;
    for (uint32_t node = index->part_slots + part; node > 1; node /= 2)
        tree[node / 2] = MIN(tree[node], tree[node ^ 1]);
}

static struct bytes owner_of(const struct wallet_index *index, shm_ref coupon)
{
    return text_peek(index->heap, ((const struct coupon *)heap_peek(index->heap, coupon))->owner);
}

static struct indexed_owner *find_owner(const struct wallet_index *index, shm_ref coupon)
{
    for (size_t offset = 0; offset < index->owners.size; offset += sizeof(struct indexed_owner)) {
        struct indexed_owner *owner = (void *)(index->owners.data + offset);
        struct bytes name = owner->is_none ? (struct bytes){0} : text_at(&owner->name, 0);
        if (text_same(name, owner_of(index, coupon)))
            return owner;
    }
    return NULL;
}

static uint32_t hash_request_of(const struct wallet_index *index, const struct grant *grant)
{
    return hash_request(index, grant->entry.coupon, grant_request_id(grant));
}

static void add_key(const struct wallet_index *index, struct indexed_key *table, uint32_t hash)
{
    uint32_t slot = first_slot(hash, index->key_slots);
    while (table[slot].part && table[slot].part != KEY_REMOVED)
        slot = next_slot(slot, index->key_slots);
    table[slot] = (struct indexed_key){hash, index->last_part};
}

static void remove_key(const struct wallet_index *index, struct indexed_key *table, uint32_t hash,
                       uint32_t part)
{
    uint32_t slot = first_slot(hash, index->key_slots);
    while (table[slot].hash != hash || table[slot].part != part) {
        INVARIANT(table[slot].part);
        slot = next_slot(slot, index->key_slots);
    }
    table[slot].part = KEY_REMOVED;
}

static void add_grant(struct wallet_index *index, struct indexed_coupon *indexed,
                      const struct grant *grant)
{
    const struct coupon *coupon = heap_peek(index->heap, grant->entry.coupon);
    if (indexed->day != coupon->today.number) {
        indexed->day = (int32_t)coupon->today.number;
        indexed->grants_that_day = 0;
    }
    indexed->grants++;
    indexed->grants_that_day += grant_is_of_latest_day(grant, coupon);
    add_key(index, index->ids, hash_id(index, grant->id));
    if (grant_request_id(grant).size > 0)
        add_key(index, index->requests, hash_request_of(index, grant));
}

/* Returns its part. */
static uint32_t remove_grant(struct wallet_index *index, struct indexed_coupon *indexed,
                             const struct grant *grant)
{
    const struct coupon *coupon = heap_peek(index->heap, grant->entry.coupon);
    uint32_t part = find_part(index, grant->id);
    indexed->grants--;
    indexed->grants_that_day -=
        indexed->day == coupon->today.number && grant_is_of_latest_day(grant, coupon);
    remove_key(index, index->ids, hash_id(index, grant->id), part);
    if (grant_request_id(grant).size > 0)
        remove_key(index, index->requests, hash_request_of(index, grant), part);
    return part;
}

bool wallet_index_add(struct wallet_index *index, struct packed_list_place place)
{
    const struct indexed_part *last = &index->parts[index->last_part];
    if (index->room == 0 || index->last_part + 1 == index->part_slots)
        return false;
    index->room--;
    index->changed_at = index->heap->undo.mark;
    if (place.part != last->ref)
        index->parts[++index->last_part] = (struct indexed_part){place.part};
    index->parts[index->last_part].entries++;

    const struct wallet_entry *entry = packed_list_peek(index->heap, place);
    lower_due(index, index->last_part, wallet_entry_due_ms(index->heap, entry));
    struct indexed_owner *owner = find_owner(index, entry->coupon);
    if (owner)
        owner->entries++;
    struct indexed_coupon *coupon = find_coupon(index, entry->coupon);
    coupon->ref = entry->coupon;
    if (entry->state != WALLET_CLAIM_COUNTS) {
        add_grant(index, coupon, (const struct grant *)entry);
        return true;
    }
    bool is_first = coupon->counts_part == 0;
    coupon->counts_part = index->last_part;
    return is_first;
}

/* As the packed list does, this keeps the first part even when it is empty. */
static void shrink_part(struct wallet_index *index, uint32_t part)
{
    if (--index->parts[part].entries > 0 || part == 1)
        return;
    index->parts[part].ref = 0;
    set_due(index, part, UNSET);
    while (!index->parts[index->last_part].ref)
        index->last_part--;
}

void wallet_index_remove(struct wallet_index *index, const struct wallet_entry *entry,
                         bool leaves_counts)
{
    index->changed_at = index->heap->undo.mark;
    struct indexed_coupon *coupon = find_coupon(index, entry->coupon);
    uint32_t part = coupon->counts_part;
    if (entry->state == WALLET_CLAIM_COUNTS)
        coupon->counts_part = 0;
    else
        part = remove_grant(index, coupon, (const struct grant *)entry);
    if (leaves_counts) {
        coupon->counts_part = part;
        return;
    }
    struct indexed_owner *owner = find_owner(index, entry->coupon);
    if (owner)
        owner->entries--;
    shrink_part(index, part);
}

/* A hash table is at most three quarters full. */
static uint32_t slots_for(uint32_t keys)
{
    return keys + keys / 3 + 1;
}

static bool allocate_tables(struct wallet_index *index, uint32_t entries, uint32_t coupons)
{
    uint32_t parts = packed_list_count_parts(index->heap, index->wallet);
    index->room = entries + entries / 2;
    index->part_slots = 4;
    while (index->part_slots < parts + parts / 2 + 2)
        index->part_slots *= 2;
    index->key_slots = slots_for(index->room);
    index->coupon_slots = slots_for(MIN(entries, coupons) + entries / 2);
    index->parts = calloc(index->part_slots, sizeof *index->parts);
    index->due_ms = calloc(index->part_slots, 2 * sizeof *index->due_ms);
    index->ids = calloc(index->key_slots, sizeof *index->ids);
    index->requests = calloc(index->key_slots, sizeof *index->requests);
    index->coupons = calloc(index->coupon_slots, sizeof *index->coupons);
    return index->parts && index->due_ms && index->ids && index->requests && index->coupons;
}

static bool fill(struct wallet_index *index, uint32_t coupons)
{
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, &index->heap->latest, index->wallet);
    if (!allocate_tables(index, cursor.entries, coupons))
        return false;
    for (uint32_t node = 1; node < 2 * index->part_slots; node++)
        index->due_ms[node] = UNSET;
    index->parts[1].ref = index->wallet;
    while (packed_list_next(&cursor))
        if (!wallet_index_add(index, cursor.place))
            return false;
    return true;
}

struct wallet_index *wallet_index_build(struct state *state, shm_ref wallet)
{
    struct wallet_index *index = malloc(sizeof *index);
    if (!index)
        return NULL;
    *index = (struct wallet_index){.heap = &state->heap, .wallet = wallet, .last_part = 1};
    if (fill(index, coupon_lists_of(state)->by_serial.count))
        return index;
    wallet_index_free(index);
    return NULL;
}

void wallet_index_free(struct wallet_index *index)
{
    free(index->parts);
    free(index->due_ms);
    free(index->ids);
    free(index->requests);
    free(index->coupons);
    buffer_free(&index->owners);
    free(index);
}

size_t wallet_index_bytes(const struct wallet_index *index)
{
    return index->part_slots * (sizeof *index->parts + 2 * sizeof *index->due_ms) +
           index->key_slots * (sizeof *index->ids + sizeof *index->requests) +
           index->coupon_slots * sizeof *index->coupons;
}

uint64_t wallet_index_changed_at(const struct wallet_index *index)
{
    return index->changed_at;
}

void wallet_index_due_by(struct wallet_index *index, const struct grant *grant, int64_t due_ms)
{
    lower_due(index, find_part(index, grant->id), due_ms);
}

const struct grant *wallet_index_find(const struct wallet_index *index,
                                      struct packed_list_cursor *cursor, int64_t id)
{
    return find_id(index, cursor, id) ? packed_list_peek(index->heap, cursor->place) : NULL;
}

static int64_t part_due_ms(const struct wallet_index *index, uint32_t part)
{
    int64_t first_ms = UNSET;
    struct packed_list_cursor cursor;
    open_part(index, &cursor, part);
    for (const struct wallet_entry *entry; (entry = packed_list_next_in_part(&cursor));) {
        int64_t due_ms = wallet_entry_due_ms(index->heap, entry);
        first_ms = MIN(first_ms, due_ms);
    }
    return first_ms;
}

shm_ref wallet_index_first_due(struct wallet_index *index, int64_t until_ms, int64_t *next_ms)
{
    while ((*next_ms = index->due_ms[1]) <= until_ms) {
        uint32_t node = 1;
        while (node < index->part_slots)
            node = 2 * node + (index->due_ms[2 * (size_t)node] > until_ms);
        uint32_t part = node - index->part_slots;
        int64_t due_ms = part_due_ms(index, part);
        if (due_ms <= until_ms)
            return index->parts[part].ref;
        index->changed_at = index->heap->undo.mark;
        set_due(index, part, due_ms);
    }
    return 0;
}

struct packed_list_place wallet_index_claim_counts(const struct wallet_index *index, shm_ref coupon)
{
    uint32_t part = find_coupon(index, coupon)->counts_part;
    if (!part)
        return (struct packed_list_place){0};
    struct packed_list_cursor cursor;
    open_part(index, &cursor, part);
    const struct wallet_entry *entry;
    do {
        entry = packed_list_next_in_part(&cursor);
        INVARIANT(entry);
    } while (!wallet_entry_is_counts_of(entry, coupon));
    return cursor.place;
}

struct claims wallet_index_claims(const struct wallet_index *index,
                                  const struct coupon_summary *summary)
{
    const struct indexed_coupon *coupon = find_coupon(index, summary->coupon);
    bool is_that_day = coupon->day == summary->day;
    struct claims claims = {coupon->grants, is_that_day ? coupon->grants_that_day : 0};
    struct packed_list_place counts = wallet_index_claim_counts(index, summary->coupon);
    if (counts.part)
        limits_count(summary, packed_list_peek(index->heap, counts), &claims);
    return claims;
}

const struct grant *wallet_index_repeated(const struct wallet_index *index, const struct call *call,
                                          shm_ref coupon, struct bytes request_id, bool is_import)
{
    const struct grant *oldest = NULL;
    uint32_t hash = hash_request(index, coupon, request_id);
    for (uint32_t slot = first_slot(hash, index->key_slots); index->requests[slot].part;
         slot = next_slot(slot, index->key_slots)) {
        if (index->requests[slot].hash != hash || index->requests[slot].part == KEY_REMOVED)
            continue;
        struct packed_list_cursor cursor;
        open_part(index, &cursor, index->requests[slot].part);
        for (const struct grant *grant; (grant = packed_list_next_in_part(&cursor));)
            if (grant->entry.coupon == coupon &&
                grant_is_repeated(call, grant, request_id, is_import) &&
                (!oldest || grant_compare(grant, oldest) < 0))
                oldest = packed_list_peek(index->heap, cursor.place);
    }
    return oldest;
}

void wallet_index_count_usage(struct wallet_index *index, struct wallet_usage *usage)
{
    const struct indexed_owner *known = find_owner(index, usage->coupon);
    if (known) {
        usage->entries = known->entries;
        return;
    }
    limits_count_usages(&index->heap->latest, index->wallet, usage, 1);
    struct bytes name = owner_of(index, usage->coupon);
    struct indexed_owner owner = {.entries = usage->entries, .is_none = !name.data};
    text_store(&owner.name, 0, name);
    buffer_append(&index->owners, &owner, sizeof owner); /* if this fails, it is counted again */
}
