#include "engine/domains/zset/model/zset_facts.h"

#include "engine/core/fact_codec.h"
#include "engine/core/watched_keys.h"
#include "shm/containers/lazy_free.h"

#include <math.h>

void zset_init(struct state *state)
{
    struct root *root = state_edit_root(state);
    struct key_lists *lists = heap_alloc(&state->heap, sizeof *lists, &root->key_lists);
    root->zsets.name_offset = lists->staging_sets.name_offset = sizeof(struct zset_key);
    deadline_index_init(&lists->expiries, sizeof(struct zset_key));
    deadline_index_init(&lists->tombstones, sizeof(struct zset_key));
}

/* Whatever changes a live key, as reads see it, calls this. */
static inline void note_change(const struct state *state, struct bytes key)
{
    struct watched_keys *watched = state->watched_keys;
    if (watched && watched->count > 0)
        watched_keys_note_change(watched, key, state->heap.savepoints > 0);
}

static struct key_lists *edit_lists(struct state *state)
{
    return heap_edit(&state->heap, state->root->key_lists);
}

static const struct index *index_of(const struct state *state, enum key_space space)
{
    return space == KEYS_STAGING ? &key_lists_of(state)->staging_sets : &state->root->zsets;
}

static struct index *edit_index(struct state *state, enum key_space space)
{
    return space == KEYS_STAGING ? &edit_lists(state)->staging_sets
                                 : &state_edit_root(state)->zsets;
}

shm_ref key_find(struct state *state, enum key_space space, struct bytes name)
{
    return index_find(&state->heap.latest, index_of(state, space), name);
}

const struct large_set *key_with_tombstone(const struct heap *heap, shm_ref record)
{
    const struct zset_key *key = heap_peek(heap, record);
    const struct large_set *large = key->small_count ? NULL : heap_peek(heap, key->body);
    return large && large->tombstone.count > 0 ? large : NULL;
}

struct zset_key *key_add(struct state *state, enum key_space space, struct bytes name,
                         shm_ref *record)
{
    struct zset_key *key = text_alloc(&state->heap, sizeof *key, name, record);
    key->expires_ms = UNSET;
    index_insert(&state->heap, edit_index(state, space), name, *record);
    return key;
}

void key_set_expiry(struct state *state, shm_ref record, int64_t expires_ms)
{
    int64_t before_ms = ((const struct zset_key *)heap_peek(&state->heap, record))->expires_ms;
    if (before_ms == expires_ms)
        return;
    deadline_index_move(&state->heap, &edit_lists(state)->expiries, record, before_ms, expires_ms);
    ((struct zset_key *)heap_edit(&state->heap, record))->expires_ms = expires_ms;
}

/* Leaves the body to the caller. */
static void remove_key(struct state *state, enum key_space space, shm_ref record)
{
    key_set_expiry(state, record, UNSET);
    index_remove(&state->heap, edit_index(state, space), key_name(&state->heap, record), record);
    heap_free(&state->heap, record);
}

static void free_body(struct heap *heap, const struct zset_key *key)
{
    if (key->small_count == 0)
        ranking_free_lazily(heap, &((const struct large_set *)heap_peek(heap, key->body))->ranking);
    heap_free(heap, key->body);
}

static bool delete_set(struct state *state, enum key_space space, shm_ref record)
{
    if (!record)
        return false;
    struct heap *heap = &state->heap;
    const struct zset_key *key = heap_peek(heap, record);
    if (key_with_tombstone(heap, record))
        deadline_index_move(heap, &edit_lists(state)->tombstones, record, 0, DEADLINE_NEVER);
    if (space == KEYS_LIVE && key->expires_ms > state->root->time_ms)
        note_change(state, key_name(heap, record));
    free_body(heap, key);
    remove_key(state, space, record);
    return true;
}

static struct bytes small_entries(const struct heap *heap, const struct zset_key *key)
{
    return (struct bytes){heap_peek(heap, key->body), key->small_size};
}

static void cut_from_small(struct heap *heap, struct zset_key *key, uint32_t first, uint32_t count)
{
    key->small_size =
        (uint16_t)small_remove(heap_edit(heap, key->body), key->small_size, first, count);
    key->small_count = (uint16_t)(key->small_count - count);
}

static void delete_from_small(struct heap *heap, struct zset_key *key, uint32_t first,
                              uint32_t count)
{
    size_t before = key->small_size;
    cut_from_small(heap, key, first, count);
    heap_loosen(heap, before - key->small_size);
}

struct large_set *key_make_large(struct heap *heap, struct zset_key *key)
{
    struct bytes entries = small_entries(heap, key);
    if (key->body)
        heap_free(heap, key->body);
    struct large_set *large = heap_alloc(heap, sizeof *large, &key->body);
    key->small_size = key->small_count = 0;
    ranking_init(&large->ranking, TREE_TIES_BY_NAME, 0);
    for (struct tree_key entry = {0}; small_take(&entries, &entry);)
        ranking_put(heap, &large->ranking, &(struct ranking_member){0}, &entry);
    return large;
}

/* False if the set has had to become large instead. */
static bool put_in_small(struct heap *heap, struct zset_key *key, const struct tree_key *entry)
{
    uint32_t rank;
    if (small_find(small_entries(heap, key), entry->name, &(int64_t){0}, &rank))
        cut_from_small(heap, key, rank, 1);
    size_t size = key->small_size + SMALL_HEADER + entry->name.size;
    if (key->small_count == SMALL_MEMBERS_MAX || size > SMALL_SIZE_MAX ||
        entry->name.size > SMALL_NAME_MAX) {
        key_make_large(heap, key);
        return false;
    }
    char *entries =
        key->body ? heap_resize(heap, &key->body, size) : heap_alloc(heap, size, &key->body);
    key->small_size = (uint16_t)small_insert(entries, key->small_size, entry);
    key->small_count++;
    return true;
}

void key_put(struct heap *heap, shm_ref record, const struct tree_key *entry)
{
    const struct zset_key *key = heap_peek(heap, record);
    if ((!key->body || key->small_count > 0) && put_in_small(heap, heap_edit(heap, record), entry))
        return;
    struct large_set *large = heap_edit(heap, key->body);
    struct ranking_member member;
    ranking_find(&heap->latest, &large->ranking, entry->name, &member);
    ranking_put(heap, &large->ranking, &member, entry);
}

static bool put(struct state *state, enum key_space space, const struct zset_scored *fact)
{
    struct tree_key entry = {.score = zset_flip(fact->score_bits), .name = fact->member};
    shm_ref record = key_find(state, space, fact->key);
    if (isnan(zset_score(entry.score)) || (record && key_with_tombstone(&state->heap, record)))
        return false;
    if (!record)
        key_add(state, space, fact->key, &record);
    key_put(&state->heap, record, &entry);
    return true;
}

static bool apply_scored(struct state *state, const void *fact)
{
    note_change(state, ((const struct zset_scored *)fact)->key);
    return put(state, KEYS_LIVE, fact);
}

static bool apply_staging_scored(struct state *state, const void *fact)
{
    return put(state, KEYS_STAGING, fact);
}

static void probe_scored(struct probe *probe, struct view *view, const struct root *root)
{
    const struct zset_scored *fact = probe->fact;
    key_probe(probe, view, root, fact->key, fact->member);
}

static const struct fact_field scored_fields[] = {
    FACT_NAME(struct zset_scored, key),
    FACT_NAME(struct zset_scored, member),
    FACT_NUMBER(struct zset_scored, score_bits, INT64_MIN, INT64_MAX),
};

FACT_CODEC(scored_fields);

const struct fact_type zset_scored = {
    .code = 0x40,
    FIELDS_WITH_CODEC(scored_fields),
    .apply = apply_scored,
    .probe = probe_scored,
};

const struct fact_type staging_set_scored = {
    .code = 0x46,
    FIELDS_WITH_CODEC(scored_fields),
    .apply = apply_staging_scored,
};

static bool apply_removed(struct state *state, const void *data)
{
    const struct zset_removed *fact = data;
    struct heap *heap = &state->heap;
    shm_ref record = key_find(state, KEYS_LIVE, fact->key);
    struct zset zset;
    zset_open_at(&zset, &heap->latest, record, -1);
    uint32_t rank = 0;
    if (!zset_find(&zset, fact->member, &(int64_t){0}, zset.large ? NULL : &rank) ||
        key_with_tombstone(heap, record))
        return false;
    note_change(state, fact->key);
    if (zset.count == 1)
        return delete_set(state, KEYS_LIVE, record);
    if (!zset.large) {
        delete_from_small(heap, heap_edit(heap, record), rank, 1);
        return true;
    }
    struct large_set *large =
        heap_edit(heap, ((const struct zset_key *)heap_peek(heap, record))->body);
    struct ranking_member member;
    ranking_find(&heap->latest, &large->ranking, fact->member, &member);
    ranking_remove(heap, &large->ranking, &member);
    return true;
}

static const struct fact_field removed_fields[] = {
    FACT_NAME(struct zset_removed, key),
    FACT_NAME(struct zset_removed, member),
};

const struct fact_type zset_removed = {
    .code = 0x41,
    FIELDS(removed_fields),
    .apply = apply_removed,
};

void key_set_tombstone(struct state *state, shm_ref record, uint32_t first, uint32_t count)
{
    struct heap *heap = &state->heap;
    struct large_set *large =
        heap_edit(heap, ((const struct zset_key *)heap_peek(heap, record))->body);
    if ((large->tombstone.count > 0) != (count > 0))
        deadline_index_move(heap, &edit_lists(state)->tombstones, record,
                            count > 0 ? DEADLINE_NEVER : 0, count > 0 ? 0 : DEADLINE_NEVER);
    large->tombstone.count = count;
    large->tombstone.first = count > 0 ? first : 0;
}

static bool delete_from_large(struct state *state, shm_ref record, uint32_t first, uint32_t count)
{
    struct heap *heap = &state->heap;
    struct large_set *large =
        heap_edit(heap, ((const struct zset_key *)heap_peek(heap, record))->body);
    if (large->tombstone.count > 0 &&
        (first != large->tombstone.first || count != large->tombstone.count))
        return false;
    struct tree_entry entries[RANGE_DELETE_STEP];
    uint32_t taken = tree_range(&heap->latest, &large->ranking.order, first,
                                MIN(count, RANGE_DELETE_STEP), entries);
    for (size_t i = 0; i < taken; i++)
        view_load(&heap->latest, entries[i].item, sizeof(int64_t));
    for (size_t i = 0; i < taken; i++) {
        struct ranking_member member = ranking_member_at(heap, &large->ranking, entries[i].item);
        ranking_remove(heap, &large->ranking, &member);
    }
    key_set_tombstone(state, record, first, count - taken);
    return true;
}

static bool apply_range_deleted(struct state *state, const void *data)
{
    const struct zset_range_deleted *fact = data;
    shm_ref record = key_find(state, KEYS_LIVE, fact->key);
    struct zset zset;
    zset_open_at(&zset, &state->heap.latest, record, -1);
    uint32_t stored = zset.large ? zset.large->ranking.order.count : zset.count;
    if (fact->count >= stored || fact->first + fact->count > stored)
        return false;
    if (stored == zset.count) /* or it only frees what a tombstone hides */
        note_change(state, fact->key);
    if (zset.large)
        return delete_from_large(state, record, (uint32_t)fact->first, (uint32_t)fact->count);
    delete_from_small(&state->heap, heap_edit(&state->heap, record), (uint32_t)fact->first,
                      (uint32_t)fact->count);
    return true;
}

static const struct fact_field range_fields[] = {
    FACT_NAME(struct zset_range_deleted, key),
    FACT_NUMBER(struct zset_range_deleted, first, 0, UINT32_MAX),
    FACT_NUMBER(struct zset_range_deleted, count, 1, UINT32_MAX),
};

const struct fact_type zset_range_deleted = {
    .code = 0x42,
    FIELDS(range_fields),
    .apply = apply_range_deleted,
    .effort = RANGE_DELETE_STEP,
};

static bool apply_deleted(struct state *state, const void *fact)
{
    return delete_set(state, KEYS_LIVE,
                      key_find(state, KEYS_LIVE, ((const struct key_named *)fact)->key));
}

static bool apply_staging_dropped(struct state *state, const void *fact)
{
    return delete_set(state, KEYS_STAGING,
                      key_find(state, KEYS_STAGING, ((const struct key_named *)fact)->key));
}

static bool apply_installed(struct state *state, const void *data)
{
    struct bytes name = ((const struct key_named *)data)->key;
    shm_ref record = key_find(state, KEYS_STAGING, name);
    if (!record)
        return false;
    note_change(state, name);
    delete_set(state, KEYS_LIVE, key_find(state, KEYS_LIVE, name));
    index_remove(&state->heap, edit_index(state, KEYS_STAGING), name, record);
    index_insert(&state->heap, edit_index(state, KEYS_LIVE), name, record);
    return true;
}

static const struct fact_field named_fields[] = {FACT_NAME(struct key_named, key)};

const struct fact_type key_deleted = {
    .code = 0x43,
    FIELDS(named_fields),
    .apply = apply_deleted,
};

const struct fact_type staging_set_installed = {
    .code = 0x47,
    FIELDS(named_fields),
    .apply = apply_installed,
};

const struct fact_type staging_set_dropped = {
    .code = 0x48,
    FIELDS(named_fields),
    .apply = apply_staging_dropped,
};

static bool apply_renamed(struct state *state, const void *data)
{
    const struct key_renamed *fact = data;
    shm_ref record = key_find(state, KEYS_LIVE, fact->key);
    if (!record || key_with_tombstone(&state->heap, record) || bytes_equal(fact->key, fact->to))
        return false;
    note_change(state, fact->key);
    note_change(state, fact->to);
    struct zset_key old = *(const struct zset_key *)heap_peek(&state->heap, record);
    remove_key(state, KEYS_LIVE, record);
    delete_set(state, KEYS_LIVE, key_find(state, KEYS_LIVE, fact->to));
    *key_add(state, KEYS_LIVE, fact->to, &record) =
        (struct zset_key){UNSET, old.body, old.small_size, old.small_count};
    key_set_expiry(state, record, old.expires_ms);
    return true;
}

static const struct fact_field renamed_fields[] = {
    FACT_NAME(struct key_renamed, key),
    FACT_NAME(struct key_renamed, to),
};

const struct fact_type key_renamed = {
    .code = 0x44,
    FIELDS(renamed_fields),
    .apply = apply_renamed,
};

static bool apply_expiry_set(struct state *state, const void *data)
{
    const struct key_expiry_set *fact = data;
    shm_ref record = key_find(state, KEYS_LIVE, fact->key);
    if (!record)
        return false;
    note_change(state, fact->key);
    key_set_expiry(state, record, fact->expires_ms);
    return true;
}

static const struct fact_field expiry_fields[] = {
    FACT_NAME(struct key_expiry_set, key),
    FACT_OPTIONAL(struct key_expiry_set, expires_ms, 0, INT64_MAX - 1),
};

const struct fact_type key_expiry_set = {
    .code = 0x45,
    FIELDS(expiry_fields),
    .apply = apply_expiry_set,
};

static void dispose_of_key(struct heap *heap, shm_ref record)
{
    free_body(heap, heap_peek(heap, record));
    heap_free(heap, record);
}

static void empty_deadlines(struct heap *heap, struct deadline_index *deadlines)
{
    lazy_free_tree(heap, &deadlines->tree, NULL);
    *deadlines = (struct deadline_index){0};
    deadline_index_init(deadlines, sizeof(struct zset_key));
}

static bool apply_flushed(struct state *state, const void *fact)
{
    (void)fact;
    struct heap *heap = &state->heap;
    struct key_lists *lists = edit_lists(state);
    empty_deadlines(heap, &lists->expiries);
    empty_deadlines(heap, &lists->tombstones);
    struct index *keys = edit_index(state, KEYS_LIVE);
    lazy_free_index(heap, keys, dispose_of_key);
    *keys = (struct index){.name_offset = keys->name_offset};
    if (state->watched_keys)
        watched_keys_note_flush(state->watched_keys, heap->savepoints > 0);
    return true;
}

const struct fact_type keys_flushed = {
    .code = 0x4b,
    .apply = apply_flushed,
};
