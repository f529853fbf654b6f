#include "net/connectors/sql/collection.h"

#include "net/connectors/sql/shards.h"

#include <float.h>
#include <math.h>

#define LISTED_MAX 1000 /* from the mirror, at a time */

static const struct form {
    const char *word;
    const struct table *head, *body;
    const char *where; /* takes its name, and then any period */
} forms[] = {
    [COLLECTION_SCOPE] = {"scope", NULL, &tables[TABLE_SCOPES], "WHERE coupon = ?"},
    [COLLECTION_PERIOD] = {"period", &tables[MIRROR_PERIODS], &tables[MIRROR_BOARD_ROWS],
                           "WHERE board = ? AND period = ?"},
    [COLLECTION_SET] = {"sorted set", &tables[TABLE_SORTED_SETS], &tables[TABLE_SORTED_SET_MEMBERS],
                        "WHERE set_name = ?"},
};

bool digest_take(const struct table *table, const hotshelf_value *row, void *context)
{
    struct digest *digest = context;
    digest->sum += sql_row_hash(row, table->width);
    digest->rows++;
    return true;
}

/* From the server */

static bool take_scope(struct paging *paging, const hotshelf_value *page, int64_t *cursor)
{
    static const char *const keys[] = {"stores", "products", "included", "excluded"};
    static const char *const parts[] = {"store", "product", "included", "excluded"};
    *cursor = decoded_integer(page, "cursor");
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        hotshelf_items list = hotshelf_field(page, keys[part])->list;
        for (const hotshelf_value *item = list.items; item < list.items + list.count; item++) {
            hotshelf_value row[] = {paging->args[0], typed_word(parts[part]), typed_word(""),
                                    typed_word("")};
            if (item->type == HOTSHELF_LIST)
                memcpy(&row[2], item->list.items, 2 * sizeof *row);
            else
                row[2 + part] = *item;
            if (!paging->take_row(&tables[TABLE_SCOPES], row, paging->context))
                return false;
        }
    }
    return true;
}

/* MySQL has no infinity. */
static bool take_members(struct paging *paging, const hotshelf_value *page, int64_t *cursor)
{
    hotshelf_items flat = page->list.items[1].list;
    parse_integer(decoded_bytes(&page->list.items[0]), cursor);
    for (size_t i = 0; i + 1 < flat.count; i += 2) {
        double score = 0;
        parse_real(decoded_bytes(&flat.items[i + 1]), &score);
        const hotshelf_value row[] = {paging->args[0],
                                      flat.items[i],
                                      {HOTSHELF_REAL, {.real = CLAMP(score, -DBL_MAX, DBL_MAX)}},
                                      hotshelf_arg_integer(isinf(score) != 0)};
        if (!paging->take_row(&tables[TABLE_SORTED_SET_MEMBERS], row, paging->context))
            return false;
    }
    return true;
}

static bool read_set(struct paging *paging, hotshelf_value name)
{
    const hotshelf_value *reply;
    if (!server_ask_of_key(paging->mirror, "PEXPIRETIME", name, &reply))
        return false;
    paging->is_gone = !reply;
    if (!reply || reply->integer < -1) /* there is no such key */
        return true;
    const hotshelf_value head[] = {
        name, reply->integer < 0 ? (hotshelf_value){0}
                                 : hotshelf_arg_integer(MIN(reply->integer, TIME_MAX_MS))};
    paging->command = "ZSCAN";
    paging->args[0] = name;
    paging->take = take_members;
    return paging->take_row(&tables[TABLE_SORTED_SETS], head, paging->context) &&
           server_page(paging);
}

static bool read_period(struct paging *paging, enum mirror_table table,
                        const struct collection *period)
{
    *paging = server_scan(paging->mirror, table, paging->take_row, paging->context);
    paging->args[paging->count++] = typed_word("BOARD");
    paging->args[paging->count++] = period->name;
    paging->args[paging->count++] = period->period;
    return server_page(paging);
}

bool collection_read_server(struct mirror *mirror, const struct collection *collection,
                            row_taker *take, void *context, bool *is_gone)
{
    struct paging paging = server_scan(mirror, MIRROR_PERIODS, take, context);
    bool is_well;
    if (collection->kind == COLLECTION_PERIOD) {
        /* Its own row is read first, so that if this says closed, the members are final. */
        is_well = read_period(&paging, MIRROR_PERIODS, collection) &&
                  (paging.is_gone || read_period(&paging, MIRROR_BOARD_ROWS, collection));
    } else if (collection->kind == COLLECTION_SET) {
        is_well = read_set(&paging, collection->name);
    } else {
        paging = (struct paging){"COUPON.SCOPEOF",   {collection->name, typed_word("CURSOR")},
                                 .count = 3,         .cursor_at = 2,
                                 .take = take_scope, .mirror = mirror,
                                 .take_row = take,   .context = context};
        is_well = server_page(&paging);
    }
    *is_gone = paging.is_gone;
    return is_well;
}

/* In the mirror */

struct selector {
    hotshelf_value values[3];
    struct clause rows, copy;
};

static void select_collection(struct selector *selector, const struct collection *collection)
{
    const struct form *form = &forms[collection->kind];
    *selector = (struct selector){
        {typed_word(form->word), collection->name, collection->period},
        {form->where, selector->values + 1, collection->kind == COLLECTION_PERIOD ? 2 : 1},
        {"WHERE what = ? AND name = ? AND period = ?", selector->values, 3},
    };
}

bool collection_read_mirror(struct mirror *mirror, const struct collection *collection,
                            row_taker *take, void *context)
{
    const struct form *form = &forms[collection->kind];
    struct selector selector;
    select_collection(&selector, collection);
    return (!form->head ||
            table_read(&mirror->database, form->head, &selector.rows, take, context)) &&
           table_read(&mirror->database, form->body, &selector.rows, take, context);
}

static bool take_digest(const struct table *table, const hotshelf_value *row, void *sum)
{
    *(uint64_t *)sum = (uint64_t)typed_integer(COLUMN(table, row, "digest"));
    return true;
}

bool collection_read_digest(struct mirror *mirror, const struct collection *collection,
                            uint64_t *sum)
{
    struct selector selector;
    select_collection(&selector, collection);
    *sum = 0;
    return table_read(&mirror->database, &tables[TABLE_COPIES], &selector.copy, take_digest, sum);
}

bool collection_store_digest(struct mirror *mirror, const struct collection *collection,
                             uint64_t sum, int64_t time_ms)
{
    const hotshelf_value row[] = {typed_word(forms[collection->kind].word), collection->name,
                                  collection->period, hotshelf_arg_integer((int64_t)sum),
                                  hotshelf_arg_integer(time_ms)};
    return mirror_add(mirror, &tables[TABLE_COPIES], row);
}

bool collection_forget_digest(struct mirror *mirror, const struct collection *collection)
{
    struct selector selector;
    select_collection(&selector, collection);
    return mirror_flush(mirror) &&
           table_delete(&mirror->database, &tables[TABLE_COPIES], &selector.copy);
}

/* A period that has left the server may have the label of one of a later board of that name. */
static bool set_aside(struct mirror *mirror, const struct collection *period)
{
    struct database *database = &mirror->database;
    const struct table *periods = &tables[MIRROR_PERIODS];
    SCOPED_ROW_LIST old = row_list_new(periods->width);
    if (!table_read(database, periods,
                    CLAUSE("WHERE board = ? AND period = ? AND removed_at IS NOT NULL",
                           period->name, period->period),
                    row_list_take, &old))
        return false;
    if (old.count == 0)
        return true;
    struct clause *rename = CLAUSE("SET period = ? WHERE board = ? AND period = ?",
                                   mirror_name_aside(mirror, period->period, periods, &old),
                                   period->name, period->period);
    return table_update(database, periods, rename) &&
           table_update(database, &tables[MIRROR_BOARD_ROWS], rename);
}

bool collection_delete(struct mirror *mirror, const struct collection *collection)
{
    const struct form *form = &forms[collection->kind];
    struct selector selector;
    select_collection(&selector, collection);
    return collection_forget_digest(mirror, collection) &&
           (collection->kind != COLLECTION_PERIOD || set_aside(mirror, collection)) &&
           (!form->head || table_delete(&mirror->database, form->head, &selector.rows)) &&
           table_delete(&mirror->database, form->body, &selector.rows);
}

/* Listing */

struct listing {
    struct mirror *mirror;
    const struct collection_tour *tour;
    enum collection_kind kind;
    struct row_list found; /* names and periods */
};

static bool take_listed(const struct table *table, const hotshelf_value *row, void *context)
{
    struct listing *listing = context;
    bool is_period = listing->kind == COLLECTION_PERIOD;
    if (is_period && listing->tour->only_changing &&
        !is_word(decoded_bytes(COLUMN(table, row, "state")), "open"))
        return true;
    return row_list_take(table, (hotshelf_value[]){row[0], is_period ? row[1] : typed_word("")},
                         &listing->found);
}

static bool take_keys(struct paging *paging, const hotshelf_value *page, int64_t *cursor)
{
    hotshelf_items keys = page->list.items[1].list;
    parse_integer(decoded_bytes(&page->list.items[0]), cursor);
    for (size_t i = 0; i < keys.count; i++)
        take_listed(NULL, &keys.items[i], paging->context);
    return true;
}

static bool is_wanted(const struct listing *listing, size_t position)
{
    return listing->kind == COLLECTION_SCOPE ||
           server_covers(listing->mirror, row_list_at(&listing->found, position));
}

static bool visit_found(struct listing *listing, size_t position, collection_visitor *visit)
{
    const hotshelf_value *row = row_list_at(&listing->found, position);
    return visit(&(struct collection){listing->kind, row[0], row[1]}, listing->tour->context);
}

static bool visit_page(struct paging *paging)
{
    struct listing *listing = paging->context;
    bool is_well = true;
    for (size_t i = 0; i < listing->found.count && is_well; i++)
        is_well = !is_wanted(listing, i) || visit_found(listing, i, listing->tour->visit);
    row_list_clear(&listing->found);
    return is_well;
}

static bool visit_servers(struct listing *listing)
{
    struct paging paging = server_scan(
        listing->mirror, listing->kind == COLLECTION_SCOPE ? MIRROR_STOCK : MIRROR_PERIODS,
        take_listed, listing);
    if (listing->kind == COLLECTION_SET)
        paging = (struct paging){"SCAN",
                                 {{0}, typed_word("COUNT"), hotshelf_arg_integer(SCAN_COUNT)},
                                 .count = 3,
                                 .take = take_keys,
                                 .mirror = listing->mirror,
                                 .context = listing};
    paging.after_page = visit_page;
    return server_page(&paging);
}

static bool take_nothing(const struct table *table, const hotshelf_value *row, void *is_there)
{
    (void)table, (void)row;
    return *(bool *)is_there = true;
}

bool collection_is_served(struct mirror *mirror, const struct collection *collection,
                          bool *is_there)
{
    const hotshelf_value *reply = NULL;
    struct paging paging = server_scan(mirror, MIRROR_PERIODS, take_nothing, is_there);
    *is_there = false;
    bool is_period = collection->kind == COLLECTION_PERIOD;
    if (is_period ? !read_period(&paging, MIRROR_PERIODS, collection)
                  : !server_ask_of_key(mirror, "EXISTS", collection->name, &reply))
        return false;
    *is_there |= !server_covers(mirror, &collection->name) || (reply && reply->integer > 0);
    return true;
}

/* Reads the next few that come after the last in `found`, and puts them there instead. */
static bool read_mirrors(struct listing *listing)
{
    SCOPED_ROW_LIST last = listing->found;
    listing->found = row_list_new(2);
    const hotshelf_value *after = last.count ? row_list_at(&last, last.count - 1) : NULL;
    bool is_period = listing->kind == COLLECTION_PERIOD;
    g_autofree char *text = g_strdup_printf("WHERE %s%s ORDER BY %s LIMIT %d",
                                            is_period ? "removed_at IS NULL" : "1 = 1",

                                            !after      ? ""
                                            : is_period ? " AND (board, period) > (?, ?)"
                                                        : " AND set_name > ?",
                                            is_period ? "board, period" : "set_name", LISTED_MAX);
    struct clause clause = {text, after, !after ? 0 : is_period ? 2 : 1};
    return table_read(&listing->mirror->database, forms[listing->kind].head, &clause, take_listed,
                      listing);
}

static bool visit_mirrors(struct listing *listing)
{
    do {
        if (!read_mirrors(listing))
            return false;
        for (size_t i = 0; i < listing->found.count; i++) {
            const hotshelf_value *row = row_list_at(&listing->found, i);
            bool is_there;
            if (!is_wanted(listing, i))
                continue;
            if (!collection_is_served(listing->mirror,
                                      &(struct collection){listing->kind, row[0], row[1]},
                                      &is_there) ||
                (!is_there && !visit_found(listing, i, listing->tour->visit_unserved)))
                return false;
        }
    } while (listing->found.count == LISTED_MAX);
    row_list_clear(&listing->found);
    return true;
}

/*
 * The topic tells of a period that the server no longer has, but not of such a set. SCAN does not
 * say which slots it has gone through, so that is asked afterwards.
 */
static bool visit_shards(struct mirror *mirror, void *context)
{
    struct listing *listing = context;
    listing->kind = COLLECTION_PERIOD;
    bool is_well =
        visit_servers(listing) && (listing->tour->only_changing || visit_mirrors(listing));
    listing->kind = COLLECTION_SET;
    return is_well && visit_servers(listing) &&
           server_read_info(mirror, &(struct server_info){0}) && visit_mirrors(listing);
}

bool collections_visit(struct mirror *mirror, const struct collection_tour *tour)
{
    struct listing listing = {mirror, tour, COLLECTION_SCOPE, row_list_new(2)};
    mirror_choose(mirror, mirror->catalog);
    bool is_well = (tour->only_changing || visit_servers(&listing)) &&
                   shards_cover(mirror, visit_shards, &listing);
    row_list_free(&listing.found);
    return is_well;
}
