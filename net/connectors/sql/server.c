#include "net/connectors/sql/server.h"

#include "net/client/shards/routing.h"

bool server_has_become_shard(const struct mirror *mirror)
{
    return !mirror->is_sharded && routing_router(mirror->entry);
}

bool server_check(struct mirror *mirror, int result)
{
    if (result == HOTSHELF_OK)
        return true;
    bool may_pass =
        router_may_pass(result) || result == HOTSHELF_OOM || server_has_become_shard(mirror);
    g_autofree char *place =
        mirror->is_sharded ? g_strdup_printf("shard %s: ", mirror->shard->name) : g_strdup("");
    return (may_pass ? mirror_fail : mirror_stop)(mirror, "%s%s", place,
                                                  hotshelf_message(mirror->server));
}

/* A shard says in each reply which slots it serves at that instant. */
static bool take_slots(struct mirror *mirror, const hotshelf_value *reply)
{
    const hotshelf_value *field = hotshelf_field(reply, "slots");
    struct bytes slots = field ? decoded_bytes(field) : (struct bytes){0};
    struct slot_set *covering = &mirror->shard->covering;
    if (slots.size != (mirror->is_sharded ? sizeof covering->bits : 0))
        return mirror->entry->attachment.segment.base
                   ? mirror_stop(
                         mirror,
                         "--attach reaches only one shard of this cluster; give --port or --nodes")
                   : mirror_fail(mirror, "the server has become a shard, or has lost its cluster");
    for (size_t i = 0; mirror->is_sharded && i < sizeof covering->bits; i++)
        covering->bits[i] &= (uint8_t)slots.data[i];
    return true;
}

bool server_covers(const struct mirror *mirror, const hotshelf_value *key)
{
    return !mirror->is_sharded ||
           slot_set_has(&mirror->shard->covering, hash_slot_of(decoded_bytes(key)));
}

static void note_moved(struct mirror *mirror, const hotshelf_value *key)
{
    uint16_t slot = hash_slot_of(decoded_bytes(key));
    slot_set_put(&mirror->shard->covering, (struct slot_range){slot, slot}, false);
}

bool server_ask_of_key(struct mirror *mirror, const char *command, hotshelf_value key,
                       const hotshelf_value **reply)
{
    int result = hotshelf_call(mirror->server, command, &key, 1, reply);
    if (result != HOTSHELF_MOVED)
        return server_check(mirror, result);
    note_moved(mirror, &key);
    *reply = NULL;
    return true;
}

bool server_take_info(struct mirror *mirror, const hotshelf_value *reply, struct server_info *info)
{
    *info = (struct server_info){
        decoded_integer(reply, "position"), decoded_integer(reply, "time"),
        decoded_integer(reply, "cursors"),  decoded_integer(reply, "board_dropped"),
        decoded_integer(reply, "grant"),    decoded_integer(reply, "ticket"),
        decoded_integer(reply, "event"),
    };
    return take_slots(mirror, reply);
}

bool server_read_info(struct mirror *mirror, struct server_info *info)
{
    const hotshelf_value *reply;
    return server_check(mirror, hotshelf_call(mirror->server, "MIRROR.INFO", NULL, 0, &reply)) &&
           server_take_info(mirror, reply, info);
}

bool server_page(struct paging *paging)
{
    struct mirror *mirror = paging->mirror;
    struct server_info first;
    if (!server_read_info(mirror, &first))
        return false;
    for (int64_t cursor = 0;;) {
        const hotshelf_value *page;
        bool is_first = cursor == 0;
        paging->args[paging->cursor_at] = hotshelf_arg_integer(cursor);
        int result =
            hotshelf_call(mirror->server, paging->command, paging->args, paging->count, &page);
        struct server_info now = first;
        if (result == HOTSHELF_MOVED)
            note_moved(mirror, &paging->args[0]);
        paging->is_gone = result == HOTSHELF_NOT_FOUND || result == HOTSHELF_MOVED;
        if (paging->is_gone) /* a board that has moved is NOT_FOUND too */
            return !mirror->is_sharded || server_read_info(mirror, &now);
        if (!server_check(mirror, result) || !paging->take(paging, page, &cursor) ||
            (!is_first && !server_read_info(mirror, &now)))
            return false;
        if (now.cursors != first.cursors)
            return mirror_fail(mirror, "the server has restarted or failed over during a scan");
        if (paging->after_page && !paging->after_page(paging))
            return false;
        if (cursor == 0)
            return true;
    }
}

/* A board's rows end in a removal time like any others, for which their table has no column. */
bool server_check_row(struct mirror *mirror, const struct table *table, const hotshelf_value *row)
{
    return (row && row->type == HOTSHELF_LIST &&
            row->list.count == table->shared + (table == &tables[MIRROR_BOARD_ROWS])) ||
           mirror_stop(mirror, "the server's rows do not fit %s; use the connector of its release",
                       table->name);
}

static bool take_scanned(struct paging *paging, const hotshelf_value *page, int64_t *cursor)
{
    hotshelf_items rows = hotshelf_field(page, "rows")->list;
    *cursor = decoded_integer(page, "cursor");
    paging->position = decoded_integer(page, "position");
    if (!take_slots(paging->mirror, page))
        return false;
    for (const hotshelf_value *row = rows.items; row < rows.items + rows.count; row++)
        if (!server_check_row(paging->mirror, paging->table, row) ||
            !paging->take_row(paging->table, row->list.items, paging->context))
            return false;
    return true;
}

struct paging server_scan(struct mirror *mirror, enum mirror_table table, row_taker *take,
                          void *context)
{
    return (struct paging){
        "MIRROR.SCAN",
        {typed_word(mirror_table_words[table]),
         {0},
         typed_word("COUNT"),
         hotshelf_arg_integer(SCAN_COUNT)},
        .count = 4,
        .cursor_at = 1,
        .take = take_scanned,
        .mirror = mirror,
        .take_row = take,
        .context = context,
        .table = &tables[table],
    };
}

bool server_read_rows(struct paging *scan, const hotshelf_value *names, size_t count)
{
    hotshelf_value *args = g_newa(hotshelf_value, 3 + count);
    args[0] = scan->args[0];
    args[1] = hotshelf_arg_integer(0);
    args[2] = typed_word("OF");
    memcpy(args + 3, names, count * sizeof *names);
    const hotshelf_value *page;
    return server_check(scan->mirror, hotshelf_call(scan->mirror->server, scan->command, args,
                                                    3 + count, &page)) &&
           take_scanned(scan, page, &(int64_t){0});
}

static bool note_row(const struct table *table, const hotshelf_value *row, void *is_blank)
{
    (void)table, (void)row;
    *(bool *)is_blank = false;
    return true;
}

bool server_is_blank(struct mirror *mirror, bool *is_blank)
{
    static const enum mirror_table owners[] = {MIRROR_KINDS, MIRROR_STOCK, MIRROR_BOARDS,
                                               MIRROR_BLOCKS};
    const hotshelf_value *keys;
    if (!server_check(mirror, hotshelf_call(mirror->server, "DBSIZE", NULL, 0, &keys)))
        return false;
    *is_blank = keys->integer == 0;
    for (size_t i = 0; i < COUNT_OF(owners) && *is_blank; i++) {
        struct paging scan = server_scan(mirror, owners[i], note_row, is_blank);
        if (!server_page(&scan))
            return false;
    }
    return true;
}

static const hotshelf_value *find_consumer(const hotshelf_value *topic, struct bytes name)
{
    hotshelf_items consumers = hotshelf_field(topic, "consumers")->list;
    for (size_t i = 0; i < consumers.count; i++)
        if (bytes_equal(decoded_bytes(&consumers.items[2 * i]), name))
            return &consumers.items[2 * i + 1];
    return NULL;
}

/* As the mirror has acknowledged it, whichever tenant's that is. It is null if there is none. */
static bool read_position(struct mirror *mirror, const hotshelf_value **position)
{
    const hotshelf_value *topic;
    hotshelf_value name = mirror_consumer(mirror);
    if (!SERVER_CALL(mirror, &topic, "EVENTS.INFO", typed_word("change")))
        return false;
    *position = find_consumer(topic, decoded_bytes(&name));
    hotshelf_items tenants = hotshelf_field(topic, "tenants")->list;
    for (size_t i = 0; i < tenants.count && !*position; i++)
        *position = find_consumer(&tenants.items[2 * i + 1], decoded_bytes(&name));
    return true;
}

static int read_changes(struct mirror *mirror, int64_t after, int64_t count,
                        const hotshelf_value **events)
{
    return hotshelf_call(mirror->server, "EVENTS.READ",
                         DATABASE_VALUES(typed_word("change"), typed_word("AFTER"),
                                         hotshelf_arg_integer(after), typed_word("COUNT"),
                                         hotshelf_arg_integer(count)),
                         events);
}

/* The first value of a notice. It is empty if the event is of another type. */
static struct bytes notice_text(const hotshelf_value *event, enum mirror_table type)
{
    hotshelf_items values = typed_list(hotshelf_field(event, "record"));
    return values.count > 0 && is_word(decoded_text(event, "type"), mirror_type_word(type))
               ? decoded_bytes(values.items)
               : (struct bytes){0};
}

bool server_find_registration(struct mirror *mirror, struct registration *registration)
{
    static const struct slot_set none;
    const hotshelf_value *position;
    const hotshelf_value *reply;
    if (!read_position(mirror, &position))
        return false;
    *registration = (struct registration){position != NULL};
    if (!position || !mirror->is_sharded)
        return true;
    int result = read_changes(mirror, typed_integer(position), 2, &reply);
    if (result != HOTSHELF_OK) /* a connector may have acknowledged more meanwhile */
        return result == HOTSHELF_GAP || server_check(mirror, result);
    hotshelf_items events = reply->list;
    hotshelf_value name = mirror_consumer(mirror);
    if (events.count < 2 ||
        !bytes_equal(notice_text(events.items, MIRROR_BEGUN), decoded_bytes(&name)))
        return true;
    registration->begun_id = decoded_integer(events.items, "id");
    registration->had_slots = !bytes_equal(notice_text(&events.items[1], MIRROR_SLOTS_CHANGED),
                                           (struct bytes){(const char *)&none, sizeof none});
    return true;
}

/* A shard that has forgotten the mirror makes no changes for it, so their ids show no gap. */
bool server_knows_mirror(struct mirror *mirror, bool *is_known)
{
    const struct shard_position *at = &mirror->shard->at;
    struct server_info info;
    struct registration registration;
    if (!server_read_info(mirror, &info) || !server_find_registration(mirror, &registration))
        return false;
    *is_known = registration.exists && registration.begun_id <= at->change_id;
    if (!*is_known)
        return true;
    int result = read_changes(mirror, at->settled_id, 1, NULL);
    *is_known = result == HOTSHELF_OK && info.position >= at->change_id;
    return result == HOTSHELF_GAP || result == HOTSHELF_INVALID || server_check(mirror, result);
}
