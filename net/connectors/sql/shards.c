#include "net/connectors/sql/shards.h"

#include "net/client/shards/routing.h"
#include "net/io/time.h"

#include <poll.h>

#define POLL_MS 10
#define COVER_TRIES 20
#define PATIENCE_MS (15 * SECOND_MS) /* with slots that no shard serves, or a shard that lags */

/* One that has been switched off keeps its handle, as a caller may be in the middle of a pass. */
static bool link_shard(struct mirror *mirror, const struct slot_map *map, size_t place)
{
    const struct mapped_shard *mapped = &map->shards[place];
    if (mapped->number < 0 || mapped->number >= SHARDS_MAX)
        return mirror_stop(mirror, "the cluster's map has a shard whose number cannot be right");
    struct shard_link *shard = &mirror->shards[mapped->number];
    g_strlcpy(shard->name, mapped->name, sizeof shard->name);
    shard->is_running = slot_map_is_in_use(map, place) || mapped->running_nodes > 0;
    if (place == map->catalog)
        mirror->catalog = shard;
    if (!shard->is_running || shard->handle ||
        hotshelf_connect_shard(&shard->handle, mirror->entry, shard->name) == 0)
        return true;
    mirror_fail(mirror, "shard %s: %s", shard->name, hotshelf_message(shard->handle));
    g_clear_pointer(&shard->handle, hotshelf_close);
    return false;
}

/* It has a handle that knows the map once this has succeeded, if it is a cluster. */
static bool read_map(struct mirror *mirror)
{
    if (hotshelf_shards(mirror->entry, &(const char *const *){NULL}, &(size_t){0}))
        return mirror_fail(mirror, "%s", hotshelf_message(mirror->entry));
    const struct router *router = routing_router(mirror->entry);
    mirror->is_sharded = router != NULL;
    mirror->mapped_ms = time_steady_ms();
    for (size_t place = 0; router && place < router->map.count; place++)
        if (!link_shard(mirror, &router->map, place))
            return false;
    return true;
}

bool shards_refresh(struct mirror *mirror, int64_t age_ms)
{
    return !mirror->is_sharded || time_steady_ms() - mirror->mapped_ms < age_ms || read_map(mirror);
}

/* A lone server may have become a cluster's first shard since the last time. */
bool shards_open(struct mirror *mirror)
{
    mirror_close_shards(mirror);
    if (mirror->is_by_port && !routing_router(mirror->entry) &&
        routing_start_if_sharded(mirror->entry))
        return mirror_fail(mirror, "%s", hotshelf_message(mirror->entry));
    if (!read_map(mirror))
        return false;
    if (!mirror->is_sharded) {
        mirror->catalog->handle = mirror->entry;
        mirror->catalog->is_running = true;
    }
    mirror_choose(mirror, mirror->catalog);
    return true;
}

struct shard_link *shards_choose_next(struct mirror *mirror, struct shard_link *after)
{
    struct shard_link *shard = after ? after + 1 : mirror->shards;
    while (shard < mirror->shards + SHARDS_MAX && !shard->is_running)
        shard++;
    bool is_end = shard == mirror->shards + SHARDS_MAX;
    mirror_choose(mirror, is_end ? mirror->catalog : shard);
    return is_end ? NULL : shard;
}

/* Covering all slots */

static uint32_t count_slots(const struct slot_set *slots)
{
    return slot_set_count(slots, ALL_SLOTS);
}

static bool cover_some(struct mirror *mirror, struct slot_set *wanted, shard_pass *pass,
                       void *context)
{
    FOR_EACH_SHARD (mirror, shard) {
        shard->covering = *wanted;
        if (!server_read_info(mirror, &(struct server_info){0}) ||
            (count_slots(&shard->covering) > 0 && !pass(mirror, context)))
            return false;
        for (size_t i = 0; i < sizeof wanted->bits; i++)
            wanted->bits[i] &= (uint8_t)~shard->covering.bits[i];
    }
    return true;
}

bool shards_cover(struct mirror *mirror, shard_pass *pass, void *context)
{
    struct slot_set wanted;
    slot_set_put(&wanted, ALL_SLOTS, true);
    int64_t progress_ms = time_steady_ms();
    for (int tries = 0; tries < COVER_TRIES || time_steady_ms() - progress_ms < PATIENCE_MS;
         tries++) {
        uint32_t before = count_slots(&wanted);
        if (!cover_some(mirror, &wanted, pass, context))
            return false;
        if (count_slots(&wanted) == 0)
            return true;
        if (count_slots(&wanted) < before) {
            progress_ms = time_steady_ms();
            tries = 0;
        }
        poll(NULL, 0, POLL_MS);
        if (!shards_refresh(mirror, MAP_LAG_MAX_MS))
            return false;
    }
    return mirror_fail(mirror, "%u slots have no shard, or keep moving before they can be read",
                       count_slots(&wanted));
}

bool shards_cover_table(struct mirror *mirror, enum mirror_table table, shard_pass *pass,
                        void *context)
{
    mirror_choose(mirror, mirror->catalog);
    return mirror_is_of_catalog(table) ? pass(mirror, context)
                                       : shards_cover(mirror, pass, context);
}

/* Waiting */

static bool read_shard_info(struct mirror *mirror, const hotshelf_value **info)
{
    return server_check(mirror, hotshelf_call(mirror->server, "SHARD.INFO", NULL, 0, info));
}

static bool await_each(struct mirror *mirror, int64_t version, bool wants_reports)
{
    struct shard_link *chosen = mirror->shard;
    int64_t began_ms = time_steady_ms();
    FOR_EACH_SHARD (mirror, shard) {
        for (const hotshelf_value *info;; poll(NULL, 0, POLL_MS)) {
            int64_t waited_ms = time_steady_ms() - began_ms;
            if (!read_shard_info(mirror, &info))
                return false;
            if (wants_reports ? decoded_integer(info, "unreported_ms") <= waited_ms
                              : decoded_integer(info, "catalog_version") >= version ||
                                    decoded_integer(info, "slots") == 0)
                break;
            if (waited_ms > PATIENCE_MS)
                return mirror_fail(mirror, "shard %s is out of touch with the catalog's shard",
                                   shard->name);
        }
    }
    mirror_choose(mirror, chosen);
    return true;
}

bool shards_await_catalog(struct mirror *mirror)
{
    if (!mirror->is_sharded)
        return true;
    struct shard_link *chosen = mirror->shard;
    const hotshelf_value *info;
    mirror_choose(mirror, mirror->catalog);
    bool is_well = read_shard_info(mirror, &info);
    mirror_choose(mirror, chosen);
    return is_well && await_each(mirror, decoded_integer(info, "catalog_version"), false);
}

bool shards_await_reports(struct mirror *mirror)
{
    return !mirror->is_sharded || await_each(mirror, 0, true);
}

/* What they have of the mirror */

/*
 * Empty nodes may take the name of a shard that has no slots left. Slots bring the mirror along, so
 * the slots are asked for first.
 */
bool shards_find_standing(struct mirror *mirror, enum standing *standing)
{
    struct shard_link *shard = mirror->shard;
    const hotshelf_value *info;
    *standing = STANDING_FOLLOWED;
    if (!mirror->is_sharded)
        return true;
    if (!read_shard_info(mirror, &info))
        return false;
    shard->log = decoded_integer(info, "log");
    if (shard_link_is_followed(shard))
        return true;
    bool has_slots = decoded_integer(info, "slots") > 0;
    struct registration found;
    if (!server_find_registration(mirror, &found))
        return false;
    bool has_missed = found.exists ? found.begun_id == 0 || found.had_slots : has_slots;
    bool was_needed =
        shard->at.change_id > 0 && (shard == mirror->catalog || count_slots(&shard->at.slots) > 0);
    *standing = was_needed || has_missed ? STANDING_LOST : STANDING_NEW;
    return true;
}

bool shards_chosen_knows_mirror(struct mirror *mirror, bool *is_known)
{
    enum standing standing;
    if (!shards_find_standing(mirror, &standing))
        return false;
    *is_known = standing == STANDING_NEW;
    return standing != STANDING_FOLLOWED || server_knows_mirror(mirror, is_known);
}

bool shards_know_mirror(struct mirror *mirror, bool *is_known)
{
    *is_known = mirror->state.consumer_size > 0;
    FOR_EACH_SHARD (mirror, shard) {
        if (*is_known && !shards_chosen_knows_mirror(mirror, is_known))
            return false;
    }
    return true;
}

bool shards_are_blank(struct mirror *mirror, bool *is_blank)
{
    *is_blank = true;
    FOR_EACH_SHARD (mirror, shard) {
        if (*is_blank && !server_is_blank(mirror, is_blank))
            return false;
    }
    return true;
}
