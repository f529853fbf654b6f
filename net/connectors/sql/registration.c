/* Registers a mirror with the server or each shard, and readies it for a first copy or another. */
#include "net/connectors/sql/syncing.h"

#define PLACE_MAX 480
#define TAG_SIZE 8
#define BEGINNING_NOTICES 3 /* of the mirror, the shard's slots, and the catalog's version */

/* A consumer's name says where the database is, and has a random tag so that it is no other's. */
static char *name_prefix(const struct database *database)
{
    g_autofree char *host = database->dialect == DIALECT_SQLITE
                                ? g_strconcat(g_get_host_name(), " ", NULL)
                                : g_strdup("");
    g_autofree char *whole = g_strconcat(host, database->place, NULL);
    return g_strdup_printf("%.*s #", PLACE_MAX, whole);
}

static bool check_recopy(struct mirror *mirror)
{
    bool has_nothing = false;
    return shards_are_blank(mirror, &has_nothing) &&
           (!has_nothing || mirror_stop(mirror, "the server has no data, so --recopy would mark "
                                                "everything as removed; did you mean restore?"));
}

static bool forget(struct mirror *mirror, hotshelf_value name)
{
    return SERVER_CALL(mirror, NULL, "EVENTS.FORGET", typed_word("change"), name);
}

/* From a first run that was cut off, or from before a recopy that this shard had no part in. */
static bool forget_earlier_names(struct mirror *mirror)
{
    g_autofree char *prefix = name_prefix(&mirror->database);
    const hotshelf_value *reply;
    if (!SERVER_CALL(mirror, &reply, "EVENTS.INFO", typed_word("change")))
        return false;
    SCOPED_ROW_LIST names = row_list_new(1);
    hotshelf_items consumers = hotshelf_field(reply, "consumers")->list;
    hotshelf_value own = mirror_consumer(mirror);
    for (size_t i = 0; i < consumers.count; i++) {
        struct bytes name = decoded_bytes(&consumers.items[2 * i]);
        if (!bytes_equal(name, decoded_bytes(&own)) && name.size == strlen(prefix) + TAG_SIZE &&
            memcmp(name.data, prefix, strlen(prefix)) == 0)
            row_list_take(NULL, &consumers.items[2 * i], &names);
    }
    for (size_t i = 0; i < names.count; i++)
        if (!forget(mirror, *row_list_at(&names, i)))
            return false;
    return true;
}

/* A shard that has the mirror from a move leaves it where it stands. */
static bool register_with_shard(struct sync *sync)
{
    struct mirror *mirror = sync->mirror;
    struct shard_link *shard = mirror->shard;
    const hotshelf_value *reply;
    if (!mirror_lock(mirror) || !forget_earlier_names(mirror) ||
        !SERVER_CALL(mirror, &reply, "MIRROR.BEGIN", mirror_consumer(mirror)))
        return false;
    shard->at = (struct shard_position){mirror->is_sharded ? shard->log : 0, reply->integer,
                                        reply->integer - 1, .last_move = shard->at.last_move};
    slot_set_put(&shard->at.slots, ALL_SLOTS, !mirror->is_sharded);
    struct progress *progress = sync_progress(sync);
    copier_clear(&progress->copier);
    progress->read_id = progress->acked_id = shard->at.settled_id;
    progress->target_id = 0;
    return true;
}

bool sync_meet_shard(struct sync *sync)
{
    struct mirror *mirror = sync->mirror;
    enum standing standing;
    if (!shards_find_standing(mirror, &standing))
        return false;
    if (standing == STANDING_LOST) {
        g_autofree char *cause =
            g_strdup_printf("it has not followed shard %s", mirror->shard->name);
        return sync_refuse_stranger(mirror, cause);
    }
    if (standing == STANDING_NEW)
        return register_with_shard(sync) && sync_commit(sync);
    if (mirror->is_sharded)
        mirror->shard->at.log = mirror->shard->log;
    return true;
}

/* Slots that are still here afterwards take the mirror along wherever they go. */
static bool register_with_slots(struct mirror *mirror, void *sync)
{
    return (mirror->shard->at.change_id > 0 ||
            (shards_find_standing(mirror, &(enum standing){0}) && register_with_shard(sync))) &&
           server_read_info(mirror, &(struct server_info){0});
}

/* This holds the lock on the mirror's row, so two connectors cannot both register. */
static bool register_mirror(struct sync *sync)
{
    struct mirror *mirror = sync->mirror;
    struct mirror_state *state = &mirror->state;
    g_autofree char *prefix = name_prefix(&mirror->database);
    g_autofree char *name = g_strdup_printf("%s%0*x", prefix, TAG_SIZE, g_random_int());
    if ((state->consumer_size > 0 && !check_recopy(mirror)) || !mirror_lock(mirror) ||
        !table_delete(&mirror->database, &tables[TABLE_SHARDS], ALL_ROWS("")))
        return false;
    FOR_EACH_SHARD (mirror, shard) {
        if (state->consumer_size > 0 && !forget(mirror, mirror_consumer(mirror)))
            return false;
    }
    mirror_clear_positions(mirror);
    state->consumer_size = typed_keep(&state->consumer, hotshelf_str(name)).size;
    FOR_EACH_SHARD (mirror, shard) {
        if (!register_with_slots(mirror, sync))
            return false;
    }
    return shards_cover(mirror, register_with_slots, sync);
}

/* Another tenant's mirror is known too, but cannot be acknowledged. */
static bool find_own(struct mirror *mirror, bool *is_own)
{
    if (!shards_chosen_knows_mirror(mirror, is_own))
        return false;
    int result = *is_own ? sync_send_ack(mirror, 0) : HOTSHELF_NOT_FOUND;
    *is_own = result == HOTSHELF_OK;
    return result == HOTSHELF_NOT_FOUND || server_check(mirror, result);
}

/*
 * If the chosen shard has lost the mirror, registers there under the same name. One that is new may
 * have replaced a shard whose changes are lost, so it counts too. What it has kept since a move
 * brought the mirror is still read. The notice of its slots is taken in at once, as that says which
 * of its moves the other shards need not wait for.
 */
static bool register_again(struct mirror *mirror, void *context)
{
    struct sync *sync = context;
    struct progress *progress = sync_progress(sync);
    struct shard_link *shard = mirror->shard;
    struct registration found;
    const hotshelf_value *notices;
    bool is_known;
    if (!shards_chosen_knows_mirror(mirror, &is_known))
        return false;
    if (is_known && shard_link_is_followed(shard))
        return true;
    if (!mirror_lock(mirror) || !server_find_registration(mirror, &found) ||
        (found.begun_id == 0 && !forget(mirror, mirror_consumer(mirror))) ||
        !register_with_shard(sync))
        return false;
    shard->at.has_gap = true;
    return SERVER_CALL(mirror, &notices, "EVENTS.READ", typed_word("change"), typed_word("AFTER"),
                       hotshelf_arg_integer(progress->read_id), typed_word("COUNT"),
                       hotshelf_arg_integer(BEGINNING_NOTICES)) &&
           follower_apply(&progress->copier, notices->list, &progress->read_id, &(size_t){0}) &&
           server_read_info(mirror, &(struct server_info){0});
}

static bool register_where_lost(struct sync *sync)
{
    FOR_EACH_SHARD (sync->mirror, shard) {
        if (!register_again(sync->mirror, sync))
            return false;
    }
    return shards_cover(sync->mirror, register_again, sync);
}

bool sync_begin_scans(struct sync *sync)
{
    struct mirror *mirror = sync->mirror;
    if (!mirror_flush(mirror))
        return false;
    mirror->state.tables_copied = 0;
    for (const struct table *table = tables; table_is_followed(table); table++)
        if (!table_update(&mirror->database, table,
                          ALL_ROWS("SET change_id = 0 WHERE removed_at IS NULL")))
            return false;
    return table_delete(&mirror->database, &tables[TABLE_COPIES], ALL_ROWS("")) &&
           sync_commit(sync);
}

/* The mirror keeps its place wherever it is known, so that it misses nothing that has left. */
bool sync_begin_copy(struct sync *sync)
{
    struct mirror *mirror = sync->mirror;
    bool has_place = false;
    FOR_EACH_SHARD (mirror, shard) {
        struct server_info info;
        if ((!has_place && mirror->state.consumer_size > 0 && !find_own(mirror, &has_place)) ||
            !server_read_info(mirror, &info))
            return false;
        shard->accepts_loss_until_id = info.position;
    }
    bool is_registered =
        has_place ? !mirror->is_sharded || register_where_lost(sync) : register_mirror(sync);
    if (!is_registered || !sync_begin_scans(sync))
        return false;
    sync->options.recopies = false;
    return true;
}
