#include "engine/domains/clock/ids_skipped.h"

#include "engine/core/shard.h"
#include "engine/domains/events/model/changes.h"
#include "engine/values/uint48.h"

static bool apply_skipped(struct state *state, const void *data)
{
    const struct ids_skipped *fact = data;
    struct root *root = state_edit_root(state);
    root->ids_epoch = fact->epoch;
    /* A shard gives one grant id in SHARDS_MAX. The large skips allow for that as they are. */
    int64_t grants = root->shard
                         ? MAX(fact->count, SHARDS_MAX * MIN(fact->count, IDS_SKIP_FOR_CRASH))
                         : fact->count;
    root->last_grant = MIN(root->last_grant + grants, UINT48_MAX);
    if (shard_owns_catalog(state)) {
        struct shard_state *shard = heap_edit(&state->heap, root->shard);
        shard->catalog_heard = shard->catalog_newest = shard->catalog_version += fact->count;
    }
    root->last_run = MIN(root->last_run + fact->count, UINT48_MAX);
    if (fact->count > 0)
        topics_skip(state, (uint64_t)fact->count);
    if (fact->count > 0 && changes_are_wanted(state))
        changes_skip(state, (uint64_t)fact->count);
    if (fact->count > 0 && shard_owns_catalog(state))
        changes_note_catalog(state);
    return true;
}

static const struct fact_field skipped_fields[] = {
    FACT_NUMBER(struct ids_skipped, epoch, 1, INT64_MAX - 1),
    FACT_NUMBER(struct ids_skipped, count, 0, IDS_SKIP_MAX),
};

const struct fact_type ids_skipped = {0x12, FIELDS(skipped_fields), apply_skipped};
