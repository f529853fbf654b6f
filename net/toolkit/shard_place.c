#include "net/toolkit/shard_place.h"

#include "engine/domains/shard/shard_commands.h"
#include "net/toolkit/decoded.h"

#include <inttypes.h>

struct shard_place shard_place_read(struct local_reader *reader)
{
    const hotshelf_value *reply = NULL;
    while (!reply)
        reply = local_reader_run(reader, &shard_export_place, NULL, 0);
    INVARIANT(reply->type != HOTSHELF_ERROR);
    struct shard_place place = {.is_shard = reply->type == HOTSHELF_MAP, .has_catalog = true};
    slot_set_put(&place.slots, ALL_SLOTS, true);
    if (place.is_shard) {
        place.cluster = decoded_integer(reply, "cluster");
        place.number = decoded_integer(reply, "number");
        place.has_catalog = place.number == decoded_integer(reply, "catalog");
        bytes_copy((char *)&place.slots, decoded_text(reply, "slots"));
    }
    return place;
}

bool shard_place_is_attached(struct attachment *attachment)
{
    struct local_reader reader = {attachment};
    bool is_shard = attachment->segment.base && shard_place_read(&reader).is_shard;
    local_reader_free(&reader);
    return is_shard;
}

static bool pair_agrees(const struct shard_place *a, const struct shard_place *b,
                        struct failure *failure)
{
    const char *fault = !a->is_shard || !b->is_shard || a->cluster != b->cluster
                            ? "are not shards of one cluster"
                        : a->number == b->number ? "are of the same shard"
                                                 : NULL;
    for (size_t i = 0; i < sizeof a->slots.bits && !fault; i++)
        if (a->slots.bits[i] & b->slots.bits[i])
            fault = "have slots in common, so slots have moved between the two instants";
    if (fault)
        fail(failure, 0, "%s and %s %s", a->dir, b->dir, fault);
    return !fault;
}

bool shard_places_agree(const struct shard_place *places, size_t count, struct failure *failure)
{
    for (size_t i = 0; i < count; i++)
        for (size_t other = i + 1; other < count; other++)
            if (!pair_agrees(&places[i], &places[other], failure))
                return false;
    return true;
}

bool shard_places_have_all_slots(const struct shard_place *places, size_t count,
                                 struct failure *failure)
{
    uint32_t slots = 0;
    for (size_t i = 0; i < count; i++)
        slots += slot_set_count(&places[i].slots, ALL_SLOTS);
    if (slots < HASH_SLOTS)
        fail(failure, 0,
             "this is only %" PRIu32 " of the %d slots of a sharded cluster; give a --dir for "
             "each shard, while no slots are moving",
             slots, HASH_SLOTS);
    return slots == HASH_SLOTS;
}

bool shard_places_have_catalog(const struct shard_place *places, size_t count,
                               struct failure *failure)
{
    for (size_t i = 0; i < count; i++)
        if (places[i].has_catalog)
            return true;
    fail(failure, 0, "a --dir of the shard that has the cluster's catalog is needed");
    return false;
}
