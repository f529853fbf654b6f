/* Registers a mirror with the server, and readies it for a first copy or another. */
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
    return server_is_blank(mirror, &has_nothing) &&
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

/* This holds the lock on the mirror's row, so two connectors cannot both register. */
static bool register_mirror(struct mirror *mirror)
{
    struct mirror_state *state = &mirror->state;
    g_autofree char *prefix = name_prefix(&mirror->database);
    g_autofree char *name = g_strdup_printf("%s%0*x", prefix, TAG_SIZE, g_random_int());
    const hotshelf_value *reply;
    if ((state->consumer_size > 0 && !check_recopy(mirror)) || !mirror_lock(mirror) ||
        !forget_consumers(mirror, prefix) ||
        !SERVER_CALL(mirror, &reply, "MIRROR.BEGIN", typed_word(name)))
        return false;
    state->consumer_size = typed_keep(&state->consumer, hotshelf_str(name)).size;
    state->change_id = reply->integer;
    state->settled_id = reply->integer - 1;
    return true;
}

/* A mirror that the server still knows keeps its place, so that it misses nothing that has left. */
bool sync_begin_copy(struct sync *sync)
{
    struct mirror *mirror = sync->mirror;
    bool is_known;
    struct server_info info;
    if (!server_knows_mirror(mirror, &is_known, &info))
        return false;
    bool is_own = is_known && sync_send_ack(mirror, mirror->state.settled_id) !=
                                  HOTSHELF_NOT_FOUND; /* not another tenant's */
    if ((!is_own && !register_mirror(mirror)) || !mirror_lock(mirror))
        return false;
    mirror->accepts_loss_until_id = info.position;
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
