#include "net/connectors/sql/copier.h"

#include "net/connectors/tables/sorter.h"
#include "net/io/time.h"

#define REST_FACTOR 10
#define TURN_MS 1000
#define LARGE_ROWS 20000 /* a collection of more is not held in memory, but read a second time */

struct stale_copy {
    struct collection collection; /* its text follows */
    int64_t settled_id;           /* UNSET if it is only resting */
    int64_t rests_until_ms;
};

static guint hash_collection(const void *key)
{
    const struct collection *collection = key;
    return (guint)sql_value_hash(&collection->name,
                                 sql_value_hash(&collection->period, collection->kind));
}

static gboolean is_same_collection(const void *left, const void *right)
{
    const struct collection *a = left;
    const struct collection *b = right;
    return a->kind == b->kind && bytes_equal(decoded_bytes(&a->name), decoded_bytes(&b->name)) &&
           bytes_equal(decoded_bytes(&a->period), decoded_bytes(&b->period));
}

void copier_init(struct copier *copier, struct mirror *mirror)
{
    *copier = (struct copier){
        mirror, g_hash_table_new_full(hash_collection, is_same_collection, g_free, NULL),
        .arrived_id = UNSET};
}

void copier_free(struct copier *copier)
{
    g_hash_table_unref(copier->known);
}

void copier_clear(struct copier *copier)
{
    g_hash_table_remove_all(copier->known);
    *copier = (struct copier){copier->mirror, copier->known, .arrived_id = UNSET};
}

void copier_note_arrival(struct copier *copier, struct slot_range slots, int64_t settled_id)
{
    slot_set_put(&copier->arrived, slots, true);
    copier->arrived_id = MIN(copier->arrived_id, settled_id);
}

void copier_note_stale(struct copier *copier, const struct collection *collection,
                       int64_t settled_id)
{
    struct stale_copy *copy = g_hash_table_lookup(copier->known, collection);
    if (copy) {
        copy->settled_id = MIN(copy->settled_id, settled_id);
        return;
    }
    struct bytes name = decoded_bytes(&collection->name);
    struct bytes period = decoded_bytes(&collection->period);
    copy = g_malloc(sizeof *copy + name.size + period.size);
    char *space = (char *)(copy + 1);
    *copy = (struct stale_copy){{collection->kind}, settled_id};
    copy->collection.name = words_arg(bytes_keep(&space, name));
    copy->collection.period = words_arg(bytes_keep(&space, period));
    g_hash_table_add(copier->known, copy);
}

static gboolean is_of_board(void *key, void *value, void *board)
{
    (void)value;
    const struct collection *collection = key;
    return collection->kind == COLLECTION_PERIOD &&
           bytes_equal(decoded_bytes(&collection->name), decoded_bytes(board));
}

void copier_note_fresh(struct copier *copier, hotshelf_value board, const hotshelf_value *period)
{
    if (period)
        g_hash_table_remove(copier->known, &(struct collection){COLLECTION_PERIOD, board, *period});
    else
        g_hash_table_foreach_remove(copier->known, is_of_board, &board);
}

int64_t copier_settled_id(const struct copier *copier)
{
    int64_t settled_id = copier->arrived_id;
    GHashTableIter each;
    g_hash_table_iter_init(&each, copier->known);
    for (void *copy; g_hash_table_iter_next(&each, &copy, NULL);)
        settled_id = MIN(settled_id, ((struct stale_copy *)copy)->settled_id);
    return settled_id;
}

/* A collection as it is being read. */
struct reading {
    struct digest digest;
    struct row_list rows;     /* each is its table's number, and then its values */
    struct sorter *sorter;    /* for a large one's members, in the second reading */
    const struct table *body; /* of the latest row */
    int64_t time_ms;
};

static bool take_row(const struct table *table, const hotshelf_value *row, void *context)
{
    struct reading *reading = context;
    digest_take(table, row, &reading->digest);
    reading->body = table;
    if (reading->sorter && table == reading->sorter->table)
        return sorter_add(reading->sorter, row);
    if (reading->digest.rows > LARGE_ROWS)
        return true;
    hotshelf_value numbered[TABLE_WIDTH_MAX] = {hotshelf_arg_integer(table - tables)};
    memcpy(numbered + 1, row, table->width * sizeof *row);
    return row_list_take(table, numbered, &reading->rows);
}

/*
 * `*is_copyable` is false if it has left the server, or is put off. A dropped board's name may be
 * another's, so the mirror must first have marked the old one's periods as removed.
 */
static bool read_collection(struct mirror *mirror, const struct collection *collection,
                            struct reading *reading, bool *is_put_off, bool *is_copyable)
{
    bool is_gone;
    struct server_info info;
    reading->digest = (struct digest){0};
    row_list_clear(&reading->rows);
    if (!collection_read_server(mirror, collection, take_row, reading, &is_gone) ||
        !server_read_info(mirror, &info))
        return false;
    reading->time_ms = info.time_ms;
    *is_put_off =
        collection->kind == COLLECTION_PERIOD && info.board_dropped > mirror->shard->at.change_id;
    *is_copyable = !is_gone && !*is_put_off;
    return true;
}

static bool add_row(const struct table *table, const hotshelf_value *row, void *mirror)
{
    return mirror_add(mirror, table, row);
}

static bool replace(struct mirror *mirror, const struct collection *collection,
                    const struct reading *reading)
{
    const struct row_list *rows = &reading->rows;
    bool is_well = collection_delete(mirror, collection);
    for (size_t i = 0; i < rows->count && is_well; i++)
        is_well =
            mirror_add(mirror, &tables[row_list_at(rows, i)->integer], row_list_at(rows, i) + 1);
    return is_well && (!reading->sorter || sorter_drain(reading->sorter, add_row, mirror)) &&
           (reading->digest.rows == 0 ||
            collection_store_digest(mirror, collection, reading->digest.sum, reading->time_ms));
}

/* It has a transaction of its own, before which the state says why the mirror stands still. */
static bool copy_large(struct mirror *mirror, const struct collection *collection,
                       struct reading *reading, bool *is_put_off)
{
    mirror->state.copying_rows = reading->digest.rows;
    bool is_well = mirror_commit(mirror);
    mirror->state.copying_rows = 0;
    struct sorter sorter;
    sorter_init(&sorter, &mirror->database.failure, reading->body);
    reading->sorter = &sorter;
    bool is_copyable;
    is_well = is_well && read_collection(mirror, collection, reading, is_put_off, &is_copyable) &&
              (!is_copyable || replace(mirror, collection, reading));
    reading->sorter = NULL;
    sorter_free(&sorter);
    return is_well;
}

static bool copy(struct mirror *mirror, const struct collection *collection,
                 struct reading *reading, bool *is_put_off)
{
    bool is_copyable;
    uint64_t copied;
    if (!read_collection(mirror, collection, reading, is_put_off, &is_copyable) ||
        !collection_read_digest(mirror, collection, &copied))
        return false;
    if (!is_copyable || (copied != 0 && copied == reading->digest.sum))
        return true;
    return reading->digest.rows > LARGE_ROWS ? copy_large(mirror, collection, reading, is_put_off)
                                             : replace(mirror, collection, reading);
}

bool copier_copy(struct copier *copier, const struct collection *collection, bool *is_put_off)
{
    struct reading reading = {.rows = row_list_new(1 + tables[MIRROR_BOARD_ROWS].width)};
    bool is_well = copy(copier->mirror, collection, &reading, is_put_off);
    row_list_free(&reading.rows);
    return is_well;
}

static bool is_due(const struct stale_copy *copy, bool is_urgent, int64_t now_ms)
{
    return copy->settled_id != UNSET && (is_urgent || copy->rests_until_ms <= now_ms);
}

bool copier_has_due(const struct copier *copier)
{
    int64_t now_ms = time_steady_ms();
    GHashTableIter each;
    g_hash_table_iter_init(&each, copier->known);
    for (void *copy; g_hash_table_iter_next(&each, &copy, NULL);)
        if (is_due(copy, false, now_ms))
            return true;
    return copier->arrived_id != UNSET;
}

static bool take_arrived(const struct table *table, const hotshelf_value *row, void *context)
{
    (void)table;
    struct copier *copier = context;
    if (slot_set_has(&copier->arrived, hash_slot_of(decoded_bytes(row))))
        copier_note_stale(copier, &(struct collection){COLLECTION_PERIOD, row[0], row[1]},
                          copier->arrived_id);
    return true;
}

/* A board that has moved on is the next shard's to tell of. */
static bool list_arrived(struct copier *copier)
{
    struct paging scan = server_scan(copier->mirror, MIRROR_PERIODS, take_arrived, copier);
    if (copier->arrived_id != UNSET && !server_page(&scan))
        return false;
    *copier = (struct copier){copier->mirror, copier->known, .arrived_id = UNSET};
    return true;
}

static int compare_by_notice(const void *a, const void *b)
{
    int64_t left = ((const struct stale_copy *)a)->settled_id;
    int64_t right = ((const struct stale_copy *)b)->settled_id;
    return (left > right) - (left < right);
}

bool copier_copy_stale(struct copier *copier, bool is_urgent)
{
    if (!list_arrived(copier))
        return false;
    g_autoptr(GList) all = g_list_sort(g_hash_table_get_keys(copier->known), compare_by_notice);
    int64_t began_ms = time_steady_ms();
    for (const GList *link = all; link; link = link->next) {
        struct stale_copy *copy = link->data;
        int64_t now_ms = time_steady_ms();
        if (copy->settled_id == UNSET && copy->rests_until_ms <= now_ms) {
            g_hash_table_remove(copier->known, copy);
        } else if (is_due(copy, is_urgent, now_ms) && now_ms - began_ms < TURN_MS) {
            bool is_put_off;
            if (!copier_copy(copier, &copy->collection, &is_put_off))
                return false;
            if (is_put_off)
                continue;
            copy->settled_id = UNSET;
            copy->rests_until_ms = now_ms + (1 + REST_FACTOR) * (time_steady_ms() - now_ms);
        }
    }
    return true;
}
