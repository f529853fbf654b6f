/*
 * `hotshelf sql verify`. The server says as of which change it gives rows, and each row of the
 * mirror says which change wrote it. So once the mirror has reached that change, every row either
 * must be equal or is known to be newer, however busy the server is. In a cluster, a key that moves
 * while it is being compared is left to a later pass.
 */
#include "net/connectors/sql/actions.h"
#include "net/connectors/sql/collection.h"
#include "net/connectors/sql/shards.h"
#include "net/connectors/tables/differences.h"
#include "net/io/time.h"

#include <inttypes.h>
#include <poll.h>

#define OWNERS 500 /* that are compared at a time */
#define ROUNDS 3   /* a row that an erasure has just deleted differs only in the first */
#define RELATION_TRIES 50
#define PRINTED_MAX 1000
#define POLL_MS 10
#define ZONE_AHEAD_MAX_MS (14 * DAY_MS / 24)
#define PATIENCE_MS (15 * SECOND_MS) /* with a mirror that commits nothing */

struct verifying {
    struct mirror *mirror;
    const struct table *table;
    struct row_list owners;
    GHashTable *printed; /* as a key that moves may be compared twice */
    int64_t rows, differences, changing;
    bool is_stranger; /* the server is not the one that the mirror follows, so ids say nothing */
    bool is_standing; /* the mirror is behind, and no connector is at work on it */
};

/* Waits until a number of the mirror's or of the chosen shard's has reached `position`, or the
 * mirror stands still. */
static bool await(struct verifying *verifying, const int64_t *id, int64_t position)
{
    struct mirror *mirror = verifying->mirror;
    for (int64_t commits = -1, moved_ms = 0;; poll(NULL, 0, POLL_MS)) {
        if (!mirror_load(mirror))
            return false;
        const struct shard_link *shard = mirror->shard;
        bool is_of_its_log = shard->at.log == shard->log || shard->at.log == 0 || shard->log == 0;
        if ((*id >= position && is_of_its_log) || verifying->is_standing || verifying->is_stranger)
            return true;
        if (mirror->state.commits != commits)
            moved_ms = time_steady_ms();
        commits = mirror->state.commits;
        verifying->is_standing = time_steady_ms() - moved_ms > PATIENCE_MS + mirror_busy_ms(mirror);
    }
}

static void print(struct verifying *verifying, const struct differences *differences)
{
    for (guint i = 0; i < differences->lines->len; i++) {
        const char *line = differences->lines->pdata[i];
        if (g_hash_table_contains(verifying->printed, line) ||
            verifying->differences++ >= PRINTED_MAX)
            continue;
        g_hash_table_add(verifying->printed, g_strdup(line));
        puts(line);
    }
}

static bool is_wanted(const struct verifying *verifying, const hotshelf_value *owner)
{
    return mirror_is_of_catalog((enum mirror_table)(verifying->table - tables)) ||
           server_covers(verifying->mirror, owner);
}

/* Followed tables */

/* The list of names always has the same length, so that one prepared statement serves. */
static bool read_mirrored(struct verifying *verifying, const struct row_list *owners,
                          int64_t position, struct row_list *rows)
{
    g_autoptr(GString) text = g_string_new("");
    g_string_printf(text, "WHERE (removed_at IS NULL OR change_id > ?)%s AND %s IN (",
                    verifying->table == &tables[MIRROR_REFUNDS] ? " AND " OF_LIVE_GRANTS : "",
                    verifying->table->columns[0].name);
    hotshelf_value values[1 + OWNERS] = {hotshelf_arg_integer(position)};
    for (size_t i = 0; i < OWNERS; i++) {
        g_string_append(text, i + 1 < OWNERS ? "?," : "?)");
        values[1 + i] = *row_list_at(owners, MIN(i, owners->count - 1));
    }
    return table_read(&verifying->mirror->database, verifying->table,
                      &(struct clause){text->str, values, COUNT_OF(values)}, row_list_take, rows) &&
           mirror_load(verifying->mirror);
}

/* Adds a name to a list, unless that ends in it. */
static void add_owner(struct row_list *owners, const hotshelf_value *name)
{
    if (owners->count == 0 ||
        !bytes_equal(decoded_bytes(row_list_at(owners, owners->count - 1)), decoded_bytes(name)))
        row_list_take(NULL, name, owners);
}

/* A move forgets how many claims a user made on a day that is over, and the mirror does not. */
static void forget_past_days(const struct row_list *served, struct row_list *mirrored,
                             int64_t now_ms)
{
    const struct table *table = &tables[MIRROR_LIMITS];
    size_t day = table_column(table, "last_day");
    g_autoptr(GHashTable) dayless = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < served->count; i++)
        if (row_list_at(served, i)[day].type == HOTSHELF_NULL)
            g_hash_table_add(dayless,
                             GSIZE_TO_POINTER(sql_row_hash(row_list_at(served, i), table->keys)));
    for (size_t i = 0; i < mirrored->count; i++) {
        hotshelf_value *row = row_list_at(mirrored, i);
        if (row[day].type != HOTSHELF_INTEGER ||
            row[day].integer >= (now_ms + ZONE_AHEAD_MAX_MS) / DAY_MS ||
            !g_hash_table_contains(dayless, GSIZE_TO_POINTER(sql_row_hash(row, table->keys))))
            continue;
        row[day] = (hotshelf_value){0};
        *COLUMN(table, row, "last_day_claims") = hotshelf_arg_integer(0);
    }
}

static void keep_wanted(const struct verifying *verifying, struct row_list *rows)
{
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++)
        if (is_wanted(verifying, row_list_at(rows, i)))
            memmove(row_list_at(rows, kept++), row_list_at(rows, i),
                    rows->width * sizeof(hotshelf_value));
    rows->count = kept;
}

/*
 * The first round does not wait for the mirror, as few rows will have changed just then. A coupon's
 * drop removes rows from the mirror before every shard has heard of it. `*is_spoilt` means that
 * slots have come meanwhile, and so may have been away.
 */
static bool compare_round(struct verifying *verifying, const struct row_list *owners, size_t round,
                          struct differences *differences, bool *is_spoilt)
{
    struct mirror *mirror = verifying->mirror;
    const struct shard_position *at = &mirror->shard->at;
    const struct table *table = verifying->table;
    SCOPED_ROW_LIST served = row_list_new(table->shared);
    SCOPED_ROW_LIST mirrored = row_list_new(table->width);
    struct paging scan =
        server_scan(mirror, (enum mirror_table)(table - tables), row_list_take, &served);
    struct server_info info = {0};
    if ((round > 1 && !shards_await_catalog(mirror)) ||
        !server_read_rows(&scan, row_list_at(owners, 0), owners->count) ||
        (round > 0 && !await(verifying, &at->change_id, scan.position)) ||
        !read_mirrored(verifying, owners, scan.position, &mirrored) ||
        (mirror->is_sharded && !server_read_info(mirror, &info)))
        return false;
    *is_spoilt = info.board_dropped > scan.position;
    keep_wanted(verifying, &served);
    keep_wanted(verifying, &mirrored);
    if (mirror->is_sharded && table == &tables[MIRROR_LIMITS])
        forget_past_days(&served, &mirrored, info.time_ms);
    verifying->rows += round == 0 ? (int64_t)served.count : 0;
    differences_find(differences, table, &served, &mirrored,
                     (struct later_changes){mirror_shard_number(mirror), scan.position,
                                            verifying->is_stranger ? 0 : at->change_id});
    return true;
}

static int compare_names(const void *a, const void *b)
{
    return bytes_compare(decoded_bytes(a), decoded_bytes(b));
}

/* Compares all rows of the names in `owners`, and empties that. */
static bool compare_owners(struct verifying *verifying)
{
    struct row_list *owners = &verifying->owners;
    bool is_well = true;
    for (size_t round = 0; round <= ROUNDS && owners->count > 0 && is_well; round++) {
        struct differences differences = differences_new();
        bool is_spoilt = false;
        is_well = compare_round(verifying, owners, round, &differences, &is_spoilt);
        if (round == ROUNDS && is_spoilt)
            round--;
        else if (is_well && round == ROUNDS)
            print(verifying, &differences);
        row_list_clear(owners);
        g_array_sort(differences.owners.values, compare_names);
        for (size_t i = 0; i < differences.owners.count; i++)
            add_owner(owners, row_list_at(&differences.owners, i));
        differences_free(&differences);
    }
    row_list_clear(owners);
    return is_well;
}

static bool compare_listed(struct verifying *verifying, struct row_list *names)
{
    bool is_well = true;
    for (size_t i = 0; i < names->count && is_well; i++) {
        add_owner(&verifying->owners, row_list_at(names, i));
        if (verifying->owners.count == OWNERS || i + 1 == names->count)
            is_well = compare_owners(verifying);
    }
    row_list_clear(names);
    return is_well;
}

struct listed {
    struct verifying *verifying;
    struct row_list names;
};

static bool take_owner(const struct table *table, const hotshelf_value *row, void *context)
{
    (void)table;
    struct listed *listed = context;
    if (is_wanted(listed->verifying, row))
        add_owner(&listed->names, row);
    return true;
}

static bool compare_page(struct paging *scan)
{
    struct listed *listed = scan->context;
    return compare_listed(listed->verifying, &listed->names);
}

/* Of those names, compares the ones of which the server has no row. */
static bool compare_unserved(struct verifying *verifying, const struct row_list *names)
{
    struct listed served = {verifying, row_list_new(1)};
    struct paging scan = server_scan(
        verifying->mirror, (enum mirror_table)(verifying->table - tables), take_owner, &served);
    bool is_well = server_read_rows(&scan, row_list_at(names, 0), names->count);
    g_array_sort(served.names.values, compare_names);
    for (size_t i = 0; i < names->count; i++)
        if (is_wanted(verifying, row_list_at(names, i)) &&
            !g_array_binary_search(served.names.values, row_list_at(names, i), compare_names, NULL))
            add_owner(&verifying->owners, row_list_at(names, i));
    row_list_free(&served.names);
    return is_well && compare_owners(verifying);
}

static bool compare_mirrors_own(struct verifying *verifying)
{
    const char *owner = verifying->table->columns[0].name;
    g_autofree char *text = g_strdup_printf(
        "WHERE removed_at IS NULL AND %s > ? ORDER BY %s LIMIT %d", owner, owner, OWNERS);
    struct kept_name last;
    for (hotshelf_value after = typed_word("");;) {
        SCOPED_ROW_LIST names = row_list_new(1);
        if (!table_read_names(&verifying->mirror->database, verifying->table, 0,
                              CLAUSE(text, after), row_list_take, &names) ||
            (names.count > 0 && !compare_unserved(verifying, &names)))
            return false;
        if (names.count < OWNERS)
            return true;
        after = hotshelf_arg(typed_keep(&last, typed_bytes(row_list_at(&names, OWNERS - 1))));
    }
}

static bool compare_table(struct mirror *mirror, void *context)
{
    struct verifying *verifying = context;
    struct listed listed = {verifying, row_list_new(1)};
    struct paging scan =
        server_scan(mirror, (enum mirror_table)(verifying->table - tables), take_owner, &listed);
    scan.after_page = compare_page;
    bool is_well = shards_find_standing(mirror, &(enum standing){0}) && server_page(&scan) &&
                   compare_mirrors_own(verifying);
    row_list_free(&listed.names);
    return is_well;
}

/* Collections */

/* One side of a collection, by table. */
struct side {
    struct digest digest;
    struct row_list rows[TABLES];
    bool keeps_rows, is_open, is_removed;
};

static bool take_side(const struct table *table, const hotshelf_value *row, void *context)
{
    struct side *side = context;
    struct row_list *rows = &side->rows[table - tables];
    if (table == &tables[MIRROR_PERIODS]) {
        side->is_open = is_word(decoded_bytes(COLUMN(table, row, "state")), "open");
        side->is_removed = COLUMN(table, row, "removed_at")->type != HOTSHELF_NULL;
    }
    if (side->keeps_rows && !rows->values)
        *rows = row_list_new(table->width);
    return digest_take(table, row, &side->digest) &&
           (!side->keeps_rows || row_list_take(table, row, rows));
}

struct comparison {
    struct side served, mirrored;
    uint64_t copied;
    bool is_gone;
    bool is_spoilt; /* slots have come while it waited, and so may have been away */
};

static void free_comparison(struct comparison *comparison)
{
    for (size_t i = 0; i < TABLES; i++) {
        row_list_free(&comparison->served.rows[i]);
        row_list_free(&comparison->mirrored.rows[i]);
    }
}

/* With `waits`, the mirror first settles all that the server had by then. */
static bool read_sides(struct verifying *verifying, const struct collection *collection, bool waits,
                       struct comparison *comparison)
{
    struct mirror *mirror = verifying->mirror;
    struct server_info before = {0};
    struct server_info after = {0};
    struct server_info info;
    bool may_move = waits && mirror->is_sharded;
    bool is_well = (!may_move || server_read_info(mirror, &before)) &&
                   collection_read_server(mirror, collection, take_side, &comparison->served,
                                          &comparison->is_gone) &&
                   (!waits || (server_read_info(mirror, &info) &&
                               await(verifying, &mirror->shard->at.settled_id, info.position))) &&
                   database_begin(&mirror->database) &&
                   collection_read_digest(mirror, collection, &comparison->copied) &&
                   collection_read_mirror(mirror, collection, take_side, &comparison->mirrored) &&
                   database_commit(&mirror->database) &&
                   (!may_move || server_read_info(mirror, &after));
    comparison->is_spoilt = after.board_dropped != before.board_dropped;
    return is_well;
}

static void print_sides(struct verifying *verifying, const struct comparison *comparison)
{
    struct differences differences = differences_new();
    for (size_t i = 0; i < TABLES; i++)
        differences_find(&differences, &tables[i], &comparison->served.rows[i],
                         &comparison->mirrored.rows[i], (struct later_changes){0});
    print(verifying, &differences);
    differences_free(&differences);
}

static bool take_retired(const struct table *table, const hotshelf_value *row, void *is_retired)
{
    *(bool *)is_retired = typed_integer(COLUMN(table, row, "retired")) == 1;
    return true;
}

/* The server deletes a retired coupon's scope, and the mirror keeps it. */
static bool is_retired_scope(struct mirror *mirror, const struct collection *collection,
                             bool *is_retired)
{
    struct paging scan = server_scan(mirror, MIRROR_COUPONS, take_retired, is_retired);
    return collection->kind != COLLECTION_SCOPE || server_read_rows(&scan, &collection->name, 1);
}

/*
 * Rows differ for certain if the server's are still as they were copied. Failing that, an open
 * period or a sorted set has merely changed. Any other differs if it stays the same while the
 * mirror settles.
 */
static bool compare_collection(const struct collection *collection, void *context)
{
    struct verifying *verifying = context;
    struct digest before = {0};
    for (size_t round = 0; round <= ROUNDS; round++) {
        __attribute__((cleanup(free_comparison))) struct comparison sides = {
            .served.keeps_rows = round == ROUNDS, .mirrored.keeps_rows = round == ROUNDS};
        bool is_retired = false;
        if (!read_sides(verifying, collection, round > 0, &sides) ||
            (sides.served.digest.rows == 0 &&
             !is_retired_scope(verifying->mirror, collection, &is_retired)))
            return false;
        if (collection->kind != COLLECTION_SCOPE &&
            !server_covers(verifying->mirror, &collection->name))
            return true;
        verifying->rows += round == 0 ? sides.served.digest.rows : 0;
        bool is_archived = is_retired || (sides.is_gone && collection->kind == COLLECTION_SCOPE) ||
                           (sides.served.digest.rows == 0 && sides.mirrored.is_removed);
        if (is_archived || sides.served.digest.sum == sides.mirrored.digest.sum)
            return true;
        /* A set has a digest for as long as the connector has rows of it. */
        bool is_as_copied = sides.served.digest.sum == sides.copied &&
                            (sides.copied != 0 || collection->kind == COLLECTION_SET);
        bool is_unannounced =
            !verifying->is_stranger && (collection->kind == COLLECTION_SET || sides.served.is_open);
        if (!is_as_copied &&
            (is_unannounced || (round > 1 && sides.served.digest.sum != before.sum)))
            break;
        before = sides.served.digest;
        if (round == ROUNDS && sides.is_spoilt) {
            round--;
        } else if (round == ROUNDS) {
            print_sides(verifying, &sides);
            return true;
        }
    }
    verifying->changing++;
    return true;
}

/* A connector that is running may acknowledge more in between, so it takes a few tries to be sure.
 */
static bool find_relation(struct verifying *verifying)
{
    bool is_known = false;
    for (int tries = 0; tries < RELATION_TRIES && !is_known; tries++) {
        poll(NULL, 0, tries ? POLL_MS : 0);
        if (!mirror_load(verifying->mirror) || !shards_know_mirror(verifying->mirror, &is_known))
            return false;
    }
    verifying->is_stranger = !is_known;
    return true;
}

static bool await_shard(struct mirror *mirror, void *verifying)
{
    struct server_info info;
    return server_read_info(mirror, &info) &&
           await(verifying, &mirror->shard->at.change_id, info.position);
}

static bool verify(struct verifying *verifying)
{
    struct mirror *mirror = verifying->mirror;
    if (!mirror_open(mirror) || !shards_open(mirror) ||
        !await(verifying, &mirror->state.tables_copied, COPY_STEPS) || !find_relation(verifying) ||
        !shards_cover(mirror, await_shard, verifying))
        return false;
    for (enum mirror_table table = 0; table < MIRROR_PERIODS; table++) {
        verifying->table = &tables[table];
        if (!shards_cover_table(mirror, table, compare_table, verifying))
            return false;
    }
    return collections_visit(mirror, &(struct collection_tour){false, compare_collection,
                                                               compare_collection, verifying});
}

int sql_verify(struct mirror *mirror)
{
    struct verifying verifying = {mirror, .owners = row_list_new(1),
                                  g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    bool is_well = verify(&verifying);
    row_list_free(&verifying.owners);
    g_hash_table_unref(verifying.printed);
    if (!is_well)
        return mirror_report(mirror);
    if (verifying.differences > PRINTED_MAX)
        printf("and %" PRId64 " more\n", verifying.differences - PRINTED_MAX);
    printf("rows compared: %" PRId64 "; differences: %" PRId64 "\n", verifying.rows,
           verifying.differences);
    if (verifying.changing > 0)
        cli_error(CLI_OK,
                  "periods, scopes or sorted sets that have changed since they were copied, and so "
                  "could not be compared: %" PRId64,
                  verifying.changing);
    if (verifying.is_stranger)
        cli_error(CLI_OK, "the mirror does not follow this server, so any write to either counts "
                          "as a difference");
    else if (verifying.is_standing)
        cli_error(CLI_OK,
                  "the mirror is behind the server, and is not catching up; is sync running?");
    return verifying.differences > 0 ? CLI_FAILED : CLI_OK;
}
