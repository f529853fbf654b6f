/* Registers a mirror with the server or each shard, and readies it for a first copy or another. */
#include "net/connectors/sql/syncing.h"

#define PLACE_MAX 480
#define TAG_SIZE 8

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

/* The consumer that it had, and any that a first run left behind by being cut off. */
static bool forget_consumers(struct mirror *mirror, const char *prefix)
{
    const hotshelf_value *reply;
    if (!SERVER_CALL(mirror, &reply, "EVENTS.INFO", typed_word("change")))
        return false;
    SCOPED_ROW_LIST names = row_list_new(1);
    hotshelf_items consumers = hotshelf_field(reply, "consumers")->list;
    hotshelf_value own = mirror_consumer(mirror);
    for (size_t i = 0; i < consumers.count; i++) {
        struct bytes name = decoded_bytes(&consumers.items[2 * i]);
        if (bytes_equal(name, decoded_bytes(&own)) ||
            (name.size == strlen(prefix) + TAG_SIZE &&
             memcmp(name.data, prefix, strlen(prefix)) == 0))
            row_list_take(NULL, &consumers.items[2 * i], &names);
    }
    for (size_t i = 0; i < names.count; i++)
        if (!SERVER_CALL(mirror, NULL, "EVENTS.FORGET", typed_word("change"),
                         *row_list_at(&names, i)))
            return false;
    return true;
}

/* A shard that has the mirror from a move leaves it where it stands. */
static bool register_with_shard(struct sync *sync)
{
    struct mirror *mirror = sync->mirror;
    struct shard_link *shard = mirror->shard;
    const hotshelf_value *reply;
    if (!mirror_lock(mirror) ||
        !SERVER_CALL(mirror, &reply, "MIRROR.BEGIN", mirror_consumer(mirror)))
        return false;
    shard->at = (struct shard_position){mirror->is_sharded ? shard->log : 0, reply->integer,
                                        reply->integer - 1, shard->at.last_move};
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
        if (!forget_consumers(mirror, prefix))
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
    if (!shards_know_mirror(mirror, is_own))
        return false;
    *is_own =
        *is_own && sync_send_ack(mirror, mirror->catalog->at.settled_id) != HOTSHELF_NOT_FOUND;
    return true;
}

/* A mirror that the server still knows keeps its place, so that it misses nothing that has left. */
bool sync_begin_copy(struct sync *sync)
{
    struct mirror *mirror = sync->mirror;
    bool is_own;
    if (!find_own(mirror, &is_own))
        return false;
    FOR_EACH_SHARD (mirror, shard) {
        struct server_info info;
        if (!server_read_info(mirror, &info))
            return false;
        shard->accepts_loss_until_id = info.position;
    }
    if ((!is_own && !register_mirror(sync)) || !mirror_lock(mirror))
        return false;
    mirror->state.tables_copied = 0;
    for (const struct table *table = tables; table_is_followed(table); table++)
        if (!table_update(&mirror->database, table,
                          ALL_ROWS("SET change_id = 0 WHERE removed_at IS NULL")))
            return false;
    if (!table_delete(&mirror->database, &tables[TABLE_COPIES], ALL_ROWS("")) || !sync_commit(sync))
        return false;
    sync->options.recopies = false;
    return true;
}
