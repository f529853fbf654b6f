#include "net/connectors/sql/follower.h"

#include "net/connectors/sql/merging.h"

struct change {
    int64_t id, time_ms;
    enum mirror_table type; /* MIRROR_TYPES for an erasure */
    const hotshelf_value *record;
};

struct following {
    struct copier *copier;
    struct mirror *mirror;
    hotshelf_items events;
    GHashTable
        *by_digest; /* of GBytes: the names of these events' late erasures, once looked for */
    GStringChunk *texts;
};

void follower_complete_row(struct mirror *mirror, const struct table *table,
                           const hotshelf_value *row, int64_t change_id,
                           hotshelf_value whole[TABLE_WIDTH_MAX])
{
    memcpy(whole, row, table->shared * sizeof *row);
    whole[table->shared] = hotshelf_arg_integer(change_id);
    whole[table->shared + 1] = hotshelf_arg_integer(mirror_shard_number(mirror));
    if (table->width > table->shared + 2)
        whole[table->shared + 2] = hotshelf_arg_integer(++mirror->state.arrivals);
}

/* The column that has this flag, or null. */
static const struct column *column_with(const struct table *table, enum column_flag flag)
{
    for (const struct column *column = table->columns; column < table->columns + table->width;
         column++)
        if (column->flags & flag)
            return column;
    return NULL;
}

/* Erasure */

static bool was_here(const struct mirror *mirror, const hotshelf_value *key)
{
    return slot_set_has(&mirror->shard->at.slots, hash_slot_of(decoded_bytes(key)));
}

/* The server may come to have the same rows again, which must then not count as copied. */
static bool erase_member(struct mirror *mirror, const struct table *table, hotshelf_value member)
{
    struct database *database = &mirror->database;
    SCOPED_ROW_LIST boards = row_list_new(1);
    bool is_well = table_read_names(database, table, 0, CLAUSE("WHERE member = ?", member),
                                    row_list_take, &boards);
    for (size_t i = 0; i < boards.count && is_well; i++) {
        hotshelf_value board = *row_list_at(&boards, i);
        if (!was_here(mirror, &board))
            continue;
        if (table == &tables[MIRROR_BOARD_ROWS])
            is_well = table_delete(
                database, &tables[TABLE_COPIES],
                CLAUSE("WHERE what = 'period' AND name = ? AND period IN (SELECT "
                       "period FROM hotshelf_board_rows WHERE member = ? AND board = ?)",
                       board, member, board));
        is_well = is_well && table_delete(database, table,
                                          CLAUSE("WHERE member = ? AND board = ?", member, board));
    }
    return is_well;
}

/* Every shard tells of it. Only that of a row's slot does so in order with the row's changes. */
static bool erase(struct mirror *mirror, hotshelf_value user)
{
    bool is_well = mirror_flush(mirror);
    for (const struct table *table = tables; table < tables + TABLES && is_well; table++) {
        const struct column *column = column_with(table, IS_PERSON);
        if (column && column != table->columns)
            is_well = erase_member(mirror, table, user);
        else if (column && was_here(mirror, &user))
            is_well = table_delete(&mirror->database, table, CLAUSE("WHERE user_id = ?", user));
    }
    return is_well;
}

static bool match_digest(const struct table *table, const hotshelf_value *row, void *by_digest)
{
    (void)table;
    struct bytes name = decoded_bytes(row);
    g_autofree char *digest =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)name.data, name.size);
    if (g_hash_table_contains(by_digest, digest))
        g_hash_table_insert(by_digest, g_steal_pointer(&digest), g_bytes_new(name.data, name.size));
    return true;
}

static char *digest_of(const hotshelf_value *record)
{
    struct bytes digest = decoded_text(record, "sha256");
    return g_strndup(digest.data, digest.size);
}

/* After some hours an erasure has only the name's hash. One pass over all names serves these
 * events. */
static bool find_late_names(struct following *following)
{
    following->by_digest =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    for (size_t i = 0; i < following->events.count; i++) {
        const hotshelf_value *record = hotshelf_field(&following->events.items[i], "record");
        if (record->type == HOTSHELF_MAP)
            g_hash_table_insert(following->by_digest, digest_of(record), g_bytes_new(NULL, 0));
    }
    bool is_well = mirror_flush(following->mirror);
    for (const struct table *table = tables; table < tables + TABLES && is_well; table++) {
        const struct column *column = column_with(table, IS_PERSON);
        is_well = !column || table_read_names(&following->mirror->database, table,
                                              (size_t)(column - table->columns), ALL_ROWS(""),
                                              match_digest, following->by_digest);
    }
    return is_well;
}

static bool apply_erasure(struct following *following, const hotshelf_value *record)
{
    struct bytes user = decoded_text(record, "user");
    if (!user.data) {
        if (!following->by_digest && !find_late_names(following))
            return false;
        g_autofree char *digest = digest_of(record);
        user.data = g_bytes_get_data(g_hash_table_lookup(following->by_digest, digest), &user.size);
    }
    return user.size == 0 || erase(following->mirror, words_arg(user));
}

/* Dropping */

static hotshelf_value time_of(struct following *following, const struct change *change)
{
    return sql_value_of(SQL_TIME, hotshelf_arg_integer(change->time_ms), following->texts);
}

static bool remove_rows(struct following *following, enum mirror_table number, const char *column,
                        const struct change *change)
{
    g_autofree char *text = g_strdup_printf(
        "SET removed_at = ?, change_id = ?, shard = ? WHERE %s = ? AND removed_at IS NULL", column);
    hotshelf_value time = time_of(following, change);
    return mirror_flush(following->mirror) &&
           table_update(&following->mirror->database, &tables[number],
                        CLAUSE(text, time, hotshelf_arg_integer(change->id),
                               hotshelf_arg_integer(mirror_shard_number(following->mirror)),
                               change->record->list.items[0]));
}

static bool drop_coupon(struct following *following, const struct change *change)
{
    for (enum mirror_table table = MIRROR_GRANTS; table <= MIRROR_FORGOTTEN_GRANTS; table++)
        if (!remove_rows(following, table, "coupon", change))
            return false;
    return true;
}

static bool find_dropped(struct mirror *mirror, const struct change *change, struct row_list *old)
{
    return mirror_lock(mirror) && table_read(&mirror->database, &tables[MIRROR_COUPONS],
                                             CLAUSE("WHERE coupon = ? AND removed_at IS NOT NULL",
                                                    change->record->list.items[0]),
                                             row_list_take, old);
}

/* Before a coupon's row: if that name has been dropped, everything of the old coupon is renamed. */
static bool make_way_for_coupon(struct following *following, const struct change *change)
{
    struct mirror *mirror = following->mirror;
    const struct table *coupons = &tables[MIRROR_COUPONS];
    const hotshelf_value *name = &change->record->list.items[0];
    SCOPED_ROW_LIST old = row_list_new(coupons->width);
    if (!find_dropped(mirror, change, &old))
        return false;
    if (old.count == 0)
        return true;
    hotshelf_value aside = mirror_name_aside(mirror, *name, coupons, &old);
    bool is_well = collection_forget_digest(
        mirror, &(struct collection){COLLECTION_SCOPE, *name, typed_word("")});
    for (const struct table *table = tables; table < tables + TABLES && is_well; table++)
        is_well = !column_with(table, IS_COUPON) ||
                  table_update(&mirror->database, table,
                               CLAUSE("SET coupon = ? WHERE coupon = ?", aside, *name));
    return is_well;
}

static bool drop_board(struct following *following, const struct change *change)
{
    struct database *database = &following->mirror->database;
    hotshelf_value board = change->record->list.items[0];
    hotshelf_value time = time_of(following, change);
    return remove_rows(following, MIRROR_BANS, "board", change) &&
           table_update(
               database, &tables[MIRROR_PERIODS],
               CLAUSE("SET removed_at = ? WHERE board = ? AND removed_at IS NULL", time, board)) &&
           table_delete(database, &tables[TABLE_COPIES],
                        CLAUSE("WHERE what = 'period' AND name = ?", board));
}

/* Each event */

static bool is_removal(const struct change *change)
{
    return change->record->list.items[change->record->list.count - 1].type != HOTSHELF_NULL;
}

static struct collection period_of(const struct change *change)
{
    const hotshelf_value *values = change->record->list.items;
    return (struct collection){COLLECTION_PERIOD, values[0], values[1]};
}

static bool apply_row(struct following *following, const struct change *change)
{
    struct mirror *mirror = following->mirror;
    const struct table *table = &tables[change->type];
    const hotshelf_value *row = change->record->list.items;
    if (change->type == MIRROR_PERIODS) {
        struct collection period = period_of(change);
        return collection_forget_digest(mirror, &period) && mirror_add(mirror, table, row);
    }
    if (!table_is_followed(table))
        return mirror_add(mirror, table, row);
    if (change->type == MIRROR_COUPONS && !is_removal(change) &&
        !make_way_for_coupon(following, change))
        return false;
    hotshelf_value whole[TABLE_WIDTH_MAX];
    follower_complete_row(mirror, table, row, change->id, whole);
    if (!mirror_add(mirror, table, whole))
        return false;
    /* The same key may come again in this millisecond, and is then a new arrival. */
    if (change->type == MIRROR_TODOS && is_removal(change) &&
        typed_integer(COLUMN(table, row, "created_at")) == change->time_ms)
        return mirror_flush(mirror);
    if (change->type == MIRROR_COUPONS && is_removal(change))
        return drop_coupon(following, change);
    return change->type != MIRROR_BOARDS || !is_removal(change) || drop_board(following, change);
}

static bool is_own_beginning(const struct mirror *mirror, const struct change *change)
{
    hotshelf_value name = mirror_consumer(mirror);
    return change->type == MIRROR_BEGUN &&
           bytes_equal(decoded_bytes(change->record->list.items), decoded_bytes(&name));
}

static bool apply(struct following *following, const struct change *change)
{
    struct mirror *mirror = following->mirror;
    if (change->type == MIRROR_TYPES)
        return apply_erasure(following, change->record);
    if (change->type < MIRROR_TABLES)
        return apply_row(following, change);
    if (change->type == MIRROR_PERIOD_FOLLOWS) {
        struct collection period = period_of(change);
        return collection_delete(mirror, &period);
    }
    if (change->id <= mirror->shard->accepts_loss_until_id)
        return true;
    if (mirror->is_sharded && is_own_beginning(mirror, change))
        return mirror_lock(mirror) &&
               mirror_stop(mirror,
                           "shard %s had forgotten the mirror until a move brought it back, so the "
                           "mirror may lack changes; run sync once with --recopy",
                           mirror->shard->name);
    if (change->type == MIRROR_IDS_SKIPPED &&
        change->record->list.items[0].integer < mirror->shard->at.change_id)
        return mirror_stop(
            mirror, "the server has lost changes that the mirror has, as after a restore from a "
                    "backup or an asynchronous failover. Restore a server from the mirror, or "
                    "make the mirror like this server with --recopy");
    return true;
}

static void tell_copier(struct copier *copier, const struct change *change, int64_t previous_id)
{
    const hotshelf_value *values = change->record->list.items;
    if (change->type == MIRROR_SCOPE_CHANGED)
        copier_note_stale(copier, &(struct collection){COLLECTION_SCOPE, values[0], typed_word("")},
                          previous_id);
    else if (change->type == MIRROR_PERIOD_CHANGED || change->type == MIRROR_PERIOD_FOLLOWS)
        copier_note_stale(copier, &(struct collection){COLLECTION_PERIOD, values[0], values[1]},
                          previous_id);
    else if (change->type == MIRROR_SLOTS_ARRIVED)
        copier_note_arrival(copier,
                            (struct slot_range){(uint16_t)typed_integer(&values[2]),
                                                (uint16_t)typed_integer(&values[3])},
                            previous_id);
    else if (change->type == MIRROR_PERIODS)
        copier_note_fresh(copier, values[0], &values[1]);
    else if (change->type == MIRROR_BOARDS && is_removal(change))
        copier_note_fresh(copier, values[0], NULL);
}

static bool is_type(struct bytes type, const char *word)
{
    return type.size > 0 && type.data[0] == word[0] && bytes_equal(type, bytes_of(word));
}

static bool read_change(struct mirror *mirror, const hotshelf_value *event, struct change *change)
{
    struct fields fields = {event};
    change->id = typed_integer(FIELD("id"));
    struct bytes type = decoded_bytes(FIELD("type"));
    change->time_ms = typed_integer(FIELD("time"));
    change->record = FIELD("record");
    change->type = 0;
    while (change->type < MIRROR_TYPES && !is_type(type, mirror_type_word(change->type)))
        change->type++;
    if (change->type < MIRROR_TABLES)
        return change->record->type == HOTSHELF_NULL ||
               server_check_row(mirror, &tables[change->type], change->record);
    return (change->type < MIRROR_TYPES ? merging_is_sound(change->type, change->record)
                                        : is_word(type, "user.erased")) ||
           mirror_stop(mirror,
                       "the server has sent a change of a later release; use its connector");
}

static bool admit(struct mirror *mirror, const struct change *change, bool *is_admitted)
{
    bool is_drop = false;
    if (mirror->is_sharded && change->type == MIRROR_COUPONS) {
        SCOPED_ROW_LIST old = row_list_new(1);
        if (!find_dropped(mirror, change, &old))
            return false;
        is_drop = is_removal(change) || old.count > 0;
    }
    *is_admitted = merging_admit(mirror, change->id, change->type, change->record->list, is_drop);
    return true;
}

bool follower_apply(struct copier *copier, hotshelf_items events, int64_t *read_id, size_t *taken)
{
    struct mirror *mirror = copier->mirror;
    g_autoptr(GStringChunk) texts = g_string_chunk_new(KIB);
    struct following following = {copier, mirror, events, .texts = texts};
    bool is_well = true;
    for (*taken = 0; *taken < events.count; ++*taken) {
        struct change change;
        if (!(is_well = read_change(mirror, &events.items[*taken], &change)))
            break;
        bool is_new = change.id > mirror->shard->at.change_id;
        if (change.record->type != HOTSHELF_NULL) { /* or else its user has been erased since */
            bool is_admitted = true;
            if (is_new && (!(is_well = admit(mirror, &change, &is_admitted)) || !is_admitted))
                break;
            tell_copier(copier, &change, *read_id);
            if (is_new && !(is_well = apply(&following, &change)))
                break;
        }
        *read_id = change.id;
        if (is_new) {
            mirror->shard->at.change_id = change.id;
            mirror->state.changed_ms =
                mirror->is_sharded ? MAX(mirror->state.changed_ms, change.time_ms) : change.time_ms;
        }
    }
    g_clear_pointer(&following.by_digest, g_hash_table_unref);
    return is_well;
}
