#include "net/connectors/sql/merging.h"

bool merging_is_sound(enum mirror_table type, const hotshelf_value *record)
{
    hotshelf_items values = typed_list(record);
    if (type == MIRROR_SLOTS_CHANGED)
        return values.count == 2 && decoded_bytes(values.items).size == sizeof(struct slot_set);
    if (type == MIRROR_SLOTS_ARRIVED)
        return values.count == 4 && (uint64_t)typed_integer(&values.items[0]) < SHARDS_MAX &&
               (uint64_t)typed_integer(&values.items[2]) < HASH_SLOTS &&
               (uint64_t)typed_integer(&values.items[3]) < HASH_SLOTS;
    return type != MIRROR_CATALOG_CHANGED || values.count == 1;
}

static bool awaits_other(const struct shard_link *shard)
{
    const struct hold *hold = &shard->hold;
    return hold->kind == HOLD_FOR_MOVE      ? hold->other->at.last_move < hold->wanted
           : hold->kind == HOLD_FOR_CATALOG ? hold->other->at.catalog_version < hold->wanted
                                            : false;
}

/*
 * A shard that is held is past the drop too, if all the others are: it then waits for something
 * that came later. That cannot be said if it waits for a shard that is not being read.
 */
static bool awaits_all(const struct mirror *mirror)
{
    for (const struct shard_link *shard = mirror->shards; shard < mirror->shards + SHARDS_MAX;
         shard++)
        if (shard->is_running && shard != mirror->catalog &&
            (awaits_other(shard) ? !shard->hold.other->is_running
                                 : !shard->has_drop_id || shard->at.change_id < shard->drop_id))
            return true;
    return false;
}

bool merging_is_held(const struct mirror *mirror, const struct shard_link *shard)
{
    return shard->hold.kind == HOLD_FOR_ALL ? awaits_all(mirror) : awaits_other(shard);
}

static struct hold hold_of(struct mirror *mirror, int64_t id, enum mirror_table type,
                           hotshelf_items values)
{
    if (type == MIRROR_SLOTS_ARRIVED)
        return (struct hold){HOLD_FOR_MOVE, id, &mirror->shards[typed_integer(&values.items[0])],
                             typed_integer(&values.items[1])};
    if (type == MIRROR_CATALOG_CHANGED && mirror->shard != mirror->catalog)
        return (struct hold){HOLD_FOR_CATALOG, id, mirror->catalog, typed_integer(values.items)};
    return (struct hold){HOLD_NONE, id};
}

bool merging_admit(struct mirror *mirror, int64_t id, enum mirror_table type, hotshelf_items values,
                   bool is_drop)
{
    struct shard_link *shard = mirror->shard;
    if (shard->hold.id != id) {
        shard->hold = is_drop ? (struct hold){HOLD_FOR_ALL, id} : hold_of(mirror, id, type, values);
        for (size_t i = 0; i < SHARDS_MAX && is_drop; i++)
            mirror->shards[i].has_drop_id = false;
    }
    if (merging_is_held(mirror, shard))
        return false;
    shard->hold.kind = HOLD_NONE;
    if (type == MIRROR_SLOTS_CHANGED) {
        memcpy(&shard->at.slots, values.items[0].bytes.data, sizeof shard->at.slots);
        shard->at.last_move = MAX(shard->at.last_move, typed_integer(&values.items[1]));
    } else if (type == MIRROR_CATALOG_CHANGED) {
        shard->at.catalog_version = MAX(shard->at.catalog_version, typed_integer(values.items));
    }
    return true;
}

void merging_note_position(struct mirror *mirror, int64_t position)
{
    struct shard_link *shard = mirror->shard;
    shard->drop_id = shard->has_drop_id ? shard->drop_id : position;
    shard->has_drop_id = true;
}

static bool refuse_to_wait(struct mirror *mirror, const struct shard_link *shard)
{
    const struct shard_link *other = shard->hold.other;
    return mirror_fail(mirror,
                       "the changes of shard %s wait for earlier ones of shard %s, which %s. If "
                       "those are gone for good, %sEVENTS.FORGET the mirror on that shard, and run "
                       "sync once with --recopy",
                       shard->name, other->name,
                       other->is_running ? "no longer has them" : "is switched off",
                       other->is_running ? "" : "start empty nodes in its place, ");
}

/* What a hold waits for had happened before it was met, so a later read to the end must have it. */
bool merging_check_holds(struct mirror *mirror)
{
    for (struct shard_link *shard = mirror->shards; shard < mirror->shards + SHARDS_MAX; shard++) {
        const struct shard_link *other = shard->hold.other;
        bool is_old = shard->hold.is_old;
        shard->hold.is_old = true;
        if (!is_old || !shard->is_running || !awaits_other(shard) || !other->name[0] ||
            (other->is_running && !other->is_caught_up))
            continue;
        if (!other->is_running || !other->at.has_gap)
            return refuse_to_wait(mirror, shard);
        shard->hold.kind = HOLD_NONE;
    }
    return true;
}
