#include "engine/sharding/shard_facts.h"

#include "engine/sharding/sharding.h"

#define SHARD_FIELD(member, max) FACT_NUMBER(struct shard_state, member, 0, max)

static bool apply_changed(struct state *state, const void *data)
{
    const struct shard_state *fact = data;
    struct heap *heap = &state->heap;
    if (!state->root->shard) {
        struct shard *added = heap_alloc(heap, sizeof *added, &state_edit_root(state)->shard);
        added->arrivals.ties = TREE_TIES_BY_ITEM;
        heap_alloc(heap, sizeof(struct shard_tables), &added->tables);
    }
    struct shard *shard = heap_edit(heap, state->root->shard);
    if (shard->state.move.stage != fact->move.stage)
        sharding_wake_stalled(state);
    shard->state = *fact;
    return fact->move.first <= fact->move.last;
}

static const struct fact_field changed_fields[] = {
    SHARD_FIELD(cluster, INT64_MAX - 1),
    SHARD_FIELD(number, SHARDS_MAX - 1),
    SHARD_FIELD(catalog_number, SHARDS_MAX - 1),
    SHARD_FIELD(map_version, INT64_MAX - 1),
    SHARD_FIELD(catalog_version, CATALOG_VERSION_MAX),
    SHARD_FIELD(catalog_heard, CATALOG_VERSION_MAX),
    SHARD_FIELD(catalog_newest, CATALOG_VERSION_MAX),
    SHARD_FIELD(catalog_era, INT64_MAX - 1),
    SHARD_FIELD(catalog_kinds_paused, 3),
    FACT_NUMBER(struct shard_state, borrowers, INT64_MIN, INT64_MAX),
    SHARD_FIELD(last_move, INT64_MAX / 2),
    SHARD_FIELD(move.id, INT64_MAX / 2),
    SHARD_FIELD(move.stage, MOVE_DISCARDING),
    SHARD_FIELD(move.peer, SHARDS_MAX - 1),
    SHARD_FIELD(move.first, HASH_SLOTS - 1),
    SHARD_FIELD(move.last, HASH_SLOTS - 1),
    SHARD_FIELD(move.pages, INT64_MAX - 1),
    SHARD_FIELD(move.was_frozen, 1),
};

const struct fact_type shard_changed = {0x13, FIELDS(changed_fields), apply_changed};

hotshelf_status shard_store(struct call *call, const struct shard_state *next)
{
    return writer_emit(call, call->root->shard ? HEAP_FREE : HEAP_DELETE, &shard_changed, next);
}

/* Null on a lone node. */
static struct shard_tables *edit_tables(struct state *state)
{
    const struct shard *shard = heap_peek(&state->heap, state->root->shard);
    return state->root->shard ? heap_edit(&state->heap, shard->tables) : NULL;
}

bool shard_put_slots(struct state *state, const struct slots_changed *fact)
{
    struct shard_tables *tables = edit_tables(state);
    if (tables)
        slot_set_put(&tables->slots,
                     (struct slot_range){(uint16_t)fact->first, (uint16_t)fact->last},
                     fact->are_served);
    return tables != NULL;
}

static bool apply_ended(struct state *state, const void *data)
{
    const struct move_ended *fact = data;
    struct shard_tables *tables = edit_tables(state);
    if (tables)
        tables->ended_moves[fact->source] = MAX(tables->ended_moves[fact->source], fact->id);
    return tables != NULL;
}

static const struct fact_field ended_fields[] = {
    FACT_NUMBER(struct move_ended, source, 0, SHARDS_MAX - 1),
    FACT_NUMBER(struct move_ended, id, 1, INT64_MAX / 2),
};

const struct fact_type move_ended = {0x15, FIELDS(ended_fields), apply_ended};

static bool apply_arrived(struct state *state, const void *data)
{
    const struct arrival *fact = data;
    struct heap *heap = &state->heap;
    if (!state->root->shard)
        return false;
    struct tree *all = &((struct shard *)heap_edit(heap, state->root->shard))->arrivals;
    struct tree_entry entry = {0};
    if (all->count > 0 && tree_range(&heap->latest, all, all->count - 1, 1, &entry) &&
        entry.score >= fact->number)
        return false;
    if (all->count == ARRIVALS_KEPT && tree_range(&heap->latest, all, 0, 1, &entry)) {
        tree_remove(heap, all, &(struct tree_key){entry.score, entry.item}, entry.item);
        heap_free(heap, entry.item);
    }
    shm_ref ref;
    *(struct arrival *)heap_alloc(heap, sizeof *fact, &ref) = *fact;
    tree_insert(heap, all, &(struct tree_key){fact->number, ref}, ref);
    return true;
}

#define ID_FIELD(member) FACT_NUMBER(struct arrival, member, 0, INT64_MAX - 1)

static const struct fact_field arrived_fields[] = {
    ID_FIELD(number),     FACT_NUMBER(struct arrival, source, 0, SHARDS_MAX - 1),
    ID_FIELD(after[0]),   ID_FIELD(after[1]),
    ID_FIELD(after[2]),   ID_FIELD(through[0]),
    ID_FIELD(through[1]), ID_FIELD(through[2]),
};

const struct fact_type slots_arrived = {0x16, FIELDS(arrived_fields), apply_arrived};
