#include "engine/domains/shard/shard_storage.h"

#include "engine/checkpoint/saver.h"
#include "engine/domains/shard/mirror_handover.h"
#include "engine/sharding/shard_facts.h"

#define SLOTS_PER_VISIT 2048 /* so that one visit's records fit, however the slots are split */

static void save_arrival(struct saver *saver, shm_ref ref, shm_ref subject)
{
    (void)subject;
    saver_put(saver, &slots_arrived, saver_peek(saver, ref));
}

/* The subject is the first slot to look at. */
static void save_slots(struct saver *saver, shm_ref ref, shm_ref from)
{
    const struct shard_tables *tables = saver_peek(saver, ref);
    struct slot_range range;
    for (uint32_t end = from + SLOTS_PER_VISIT; slot_set_next(&tables->slots, from, &range);) {
        saver_put(saver, &slots_changed, &(struct slots_changed){range.first, range.last, true});
        from = range.last + 1U;
        if (from >= end) {
            saver_then(saver, save_slots, ref, from);
            return;
        }
    }
}

static void save(struct saver *saver, shm_ref ref, shm_ref subject)
{
    const struct root *root = saver_peek(saver, ref);
    if (!root->shard)
        return;
    const struct shard *shard = saver_peek(saver, root->shard);
    const struct shard_tables *tables = saver_peek(saver, shard->tables);
    saver_put(saver, &shard_changed, &shard->state);
    for (int64_t source = 0; source < SHARDS_MAX; source++)
        if (tables->ended_moves[source])
            saver_put(saver, &move_ended,
                      &(struct move_ended){source, tables->ended_moves[source]});
    saver_then(saver, save_slots, shard->tables, 0);
    saver_tree(saver, &shard->arrivals, save_arrival, subject);
}

static const struct fact_type *const records[] = {&shard_changed, &move_ended, &slots_changed,
                                                  &slots_arrived};

const struct saved_form shard_saved_form = {save, records, COUNT_OF(records)};

struct key_check {
    struct audit *audit;
    const struct index *index;
    const struct shard *shard;
    const struct shard_tables *tables;
};

static void check_key(shm_ref record, void *context)
{
    const struct key_check *check = context;
    const struct move *move = &check->shard->state.move;
    uint16_t slot =
        hash_slot_of(text_at(heap_peek(check->audit->heap, record), check->index->name_offset));
    audit_that(check->audit,
               slot_set_has(&check->tables->slots, slot) ||
                   (move->stage != MOVE_NONE && slot_range_has(move_range(move), slot)),
               "a shard has a key of another's slot");
}

/* The other domains have been checked, so their indexes can be walked. */
void shard_check(struct audit *audit, const struct root *root)
{
    const struct shard *shard = root->shard ? audit_claim(audit, root->shard, sizeof *shard) : NULL;
    struct key_check check = {audit, .shard = shard};
    if (!shard || !(check.tables = audit_claim(audit, shard->tables, sizeof *check.tables)))
        return;
    struct view *view = &audit->heap->latest;
    tree_check(audit, &shard->arrivals);
    struct tree_entry entry;
    for (uint32_t rank = 0; !audit->fault && tree_range(view, &shard->arrivals, rank, 1, &entry);
         rank++)
        audit_claim(audit, entry.item, sizeof(struct arrival));
    const struct index *indexes[] = {&root->todos.index, &root->runs.index, &root->wallets.index,
                                     &root->boards, &root->zsets};
    for (size_t i = 0; i < COUNT_OF(indexes) && !audit->fault; i++) {
        check.index = indexes[i];
        for (uint32_t cursor = 0;
             (cursor = index_scan(view, check.index, cursor, check_key, &check));)
            continue;
    }
}

void shard_defrag(struct defrag_walk *walk, struct state *state)
{
    defrag_move(walk, &state->root->shard);
    if (!state->root->shard)
        return;
    const struct shard *shard = heap_peek(walk->heap, state->root->shard);
    defrag_move(walk, &shard->tables);
    tree_defrag_with_items(walk, &shard->arrivals, defrag_plain_record, NULL);
}
