#include "net/sharding/map_edits.h"

#include <errno.h>
#include <inttypes.h>

static void add_shard(struct shard_map *map, int64_t number, const struct map_member *member)
{
    struct map_shard *shard = &map->shards[number];
    *shard = (struct map_shard){.log_id = member->status.log_id};
    g_strlcpy(shard->name, member->name, sizeof shard->name);
}

static int found(struct shard_map *map, const struct map_member *member)
{
    map->version = 1;
    map->cluster = (int64_t)(member->status.log_id >> 2) + 1;
    add_shard(map, 0, member);
    memset(map->owners, 0, sizeof map->owners);
    return 1;
}

/* Empty nodes may take the place of a shard that has nothing, but never of one that has slots. */
static int enter_new(struct shard_map *map, const struct map_member *member,
                     struct failure *failure)
{
    if (map->has_unsharded_leader)
        return fail(failure, -EBUSY, "nodes of this cluster still run without --shard");
    if (map->version == 0)
        return found(map, member);
    uint8_t number = shard_map_find(map, bytes_of(member->name));
    if (number != NO_SHARD && map->shards[number].log_id == member->status.log_id)
        return 0;
    if (member->status.has_data)
        return fail(failure, -EEXIST, "this node has data, which only a cluster's first shard may");
    if (number != NO_SHARD && (map->shards[number].slots > 0 || number == map->catalog))
        return fail(failure, -EEXIST, "shard %s has data, which this node lacks", member->name);
    if (number == NO_SHARD)
        for (number = 0;
             number < SHARDS_MAX && (map->shards[number].name[0] || number == map->catalog);)
            number++;
    if (number == SHARDS_MAX)
        return fail(failure, -ENOSPC, "a cluster may have %d shards", SHARDS_MAX);
    add_shard(map, number, member);
    map->version++;
    return 1;
}

static int enter_again(struct shard_map *map, const struct map_member *member,
                       struct failure *failure)
{
    const struct shard_state *state = &member->status.state;
    struct map_shard *shard = &map->shards[state->number];
    uint8_t named = shard_map_find(map, bytes_of(member->name));
    if (map->version > 0 && map->cluster != state->cluster)
        return fail(failure, -EEXIST, "the map in etcd is another cluster's");
    if (named != state->number && (named != NO_SHARD || shard->name[0]))
        return fail(failure, -EEXIST, "this node's data is that of shard number %" PRId64 " (%s)",
                    state->number, shard->name);
    bool is_outdated = shard->version < state->map_version;
    bool is_changed = is_outdated || named == NO_SHARD;
    if (named == NO_SHARD)
        add_shard(map, state->number, member);
    for (uint16_t slot = 0; slot < HASH_SLOTS; slot++) {
        bool is_own = slot_set_has(&member->status.slots, slot);
        if (is_own && (map->owners[slot] == NO_SHARD || is_outdated)) {
            map->owners[slot] = (uint8_t)state->number;
            is_changed = true;
        }
    }
    if (!is_changed)
        return 0;
    map->cluster = state->cluster;
    map->catalog = state->catalog_number;
    shard->version = MAX(shard->version, state->map_version);
    map->version = MAX(map->version, shard->version) + 1;
    return 1;
}

int map_enter(struct shard_map *map, void *context, struct failure *failure)
{
    const struct map_member *member = context;
    return member->status.has_joined ? enter_again(map, member, failure)
                                     : enter_new(map, member, failure);
}

int map_decide(struct shard_map *map, void *context, struct failure *failure)
{
    struct map_decision *move = context;
    struct map_shard *source = &map->shards[move->source];
    struct map_shard *target = &map->shards[move->target];
    if (map->cluster != move->cluster || !source->name[0])
        return fail(failure, -ENOENT, "this shard is missing from the map");
    if (source->move > move->id)
        return fail(failure, -ESTALE, "this shard's data is older than its last move");
    bool is_new = source->move < move->id;
    if (is_new) {
        source->move = move->id;
        source->has_moved = move->is_ready && target->name[0] && !target->is_drained;
        for (int64_t slot = move->first; slot <= move->last; slot++)
            source->has_moved &= map->owners[slot] == move->source;
        map->version++;
    }
    if (is_new && source->has_moved) {
        memset(map->owners + move->first, (int)move->target,
               (size_t)(move->last - move->first + 1));
        source->version = target->version = map->version;
    }
    move->has_moved = source->has_moved;
    move->version = source->version;
    return is_new;
}

int map_drain(struct shard_map *map, void *context, struct failure *failure)
{
    const struct map_drain *drain = context;
    uint8_t number = shard_map_find(map, bytes_of(drain->name));
    if (number == NO_SHARD)
        return fail(failure, -ENOENT, "this shard is missing from the map");
    if (map->shards[number].is_drained == drain->is_drained)
        return 0;
    map->shards[number].is_drained = drain->is_drained;
    map->version++;
    return 1;
}
