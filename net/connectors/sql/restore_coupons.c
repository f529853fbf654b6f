/* Restores coupons, with their scopes, wallets and stock, and blocks. */
#include "net/connectors/sql/restorer.h"

#define OF_LIVE_COUPONS " coupon IN (SELECT coupon FROM hotshelf_coupons " LIVE ")"

struct coupon_restorer {
    struct restorer *restorer;
    GHashTable *todays; /* by coupon, as GBytes: the number of its day, if that is not over */
    struct row_list stores, products; /* of the scope in hand, with its coupon */
};

static bool define(const struct table *table, const hotshelf_value *row, void *restorer)
{
    ADD(restorer, row[0]);
    restorer_add_options(restorer, table, row);
    return restorer_send(restorer, "COUPON.DEFINE");
}

/* On shards, the grants of all days would have to fit in today's stock. So that is set last. */
static bool put_coupon(const struct table *table, const hotshelf_value *row, void *context)
{
    struct restorer *restorer = context;
    const hotshelf_value *owner = COLUMN(table, row, "owner");
    hotshelf_value definition[TABLE_WIDTH_MAX];
    memcpy(definition, row, table->width * sizeof *row);
    if (restorer->mirror->is_sharded)
        *COLUMN(table, definition, "day_stock") = (hotshelf_value){0};
    if (!define(table, definition, restorer))
        return false;
    ADD(restorer, row[0]);
    if (restorer_is(COLUMN(table, row, "paused"), "all"))
        ADD(restorer, typed_word("ALL"));
    return restorer_send(restorer, "COUPON.PAUSE") &&
           (owner->type == HOTSHELF_NULL || SEND(restorer, "COUPON.OWNER", row[0], *owner)) &&
           (typed_integer(COLUMN(table, row, "stock_is_set")) != 1 ||
            SEND(restorer, "COUPON.STOCK", row[0], *COLUMN(table, row, "stock")));
}

/* Scopes */

static void add_names(struct restorer *restorer, const char *keyword, const struct row_list *rows)
{
    ADD(restorer, typed_word(keyword), hotshelf_arg_integer((int64_t)rows->count));
    for (size_t i = 0; i < rows->count; i++)
        ADD(restorer, row_list_at(rows, i)[1]);
}

static const hotshelf_value *coupon_in_hand(const struct coupon_restorer *coupons)
{
    const struct row_list *rows = coupons->stores.count ? &coupons->stores : &coupons->products;
    return rows->count ? row_list_at(rows, 0) : NULL;
}

static bool send_scope(struct coupon_restorer *coupons)
{
    struct restorer *restorer = coupons->restorer;
    if (!coupon_in_hand(coupons))
        return true;
    ADD(restorer, *coupon_in_hand(coupons));
    add_names(restorer, "STORES", &coupons->stores);
    add_names(restorer, "PRODUCTS", &coupons->products);
    bool is_well = restorer_send(restorer, "COUPON.SCOPE");
    row_list_clear(&coupons->stores);
    row_list_clear(&coupons->products);
    return is_well;
}

static bool gather_scope(const struct table *table, const hotshelf_value *row, void *context)
{
    struct coupon_restorer *coupons = context;
    const hotshelf_value *coupon = coupon_in_hand(coupons);
    if (coupon && !bytes_equal(decoded_bytes(coupon), decoded_bytes(row)) && !send_scope(coupons))
        return false;
    bool is_store = restorer_is(COLUMN(table, row, "part"), "store");
    return row_list_take(
        table, (hotshelf_value[]){row[0], *COLUMN(table, row, is_store ? "store" : "product")},
        is_store ? &coupons->stores : &coupons->products);
}

static bool put_rule(const struct table *table, const hotshelf_value *row, void *restorer)
{
    return SEND(restorer,
                restorer_is(COLUMN(table, row, "part"), "included") ? "COUPON.INCLUDE"
                                                                    : "COUPON.EXCLUDE",
                row[0], *COLUMN(table, row, "store"), *COLUMN(table, row, "product"));
}

static bool restore_scopes(struct coupon_restorer *coupons)
{
    struct restorer *restorer = coupons->restorer;
    return restorer_read(restorer, TABLE_SCOPES,
                         ALL_ROWS("WHERE part IN ('store', 'product') AND" OF_LIVE_COUPONS
                                  " ORDER BY coupon"),
                         gather_scope, coupons) &&
           send_scope(coupons) &&
           restorer_read(restorer, TABLE_SCOPES,
                         ALL_ROWS("WHERE part IN ('included', 'excluded') AND" OF_LIVE_COUPONS),
                         put_rule, restorer);
}

/* Wallets */

static bool is_today(const struct restorer *restorer, const struct table *stock,
                     const hotshelf_value *row)
{
    const hotshelf_value *ends = COLUMN(stock, row, "last_day_ends_at");
    return ends->type == HOTSHELF_INTEGER && restorer->now_ms < ends->integer;
}

static bool note_today(const struct table *table, const hotshelf_value *row, void *context)
{
    struct coupon_restorer *coupons = context;
    struct bytes name = decoded_bytes(row);
    if (is_today(coupons->restorer, table, row))
        g_hash_table_insert(
            coupons->todays, g_bytes_new(name.data, name.size),
            g_memdup2(&(int64_t){typed_integer(COLUMN(table, row, "last_day"))}, sizeof(int64_t)));
    return true;
}

/* This comes before the user's grants, so the count that it raises is still zero. */
static bool put_limit(const struct table *table, const hotshelf_value *row, void *context)
{
    struct coupon_restorer *coupons = context;
    struct restorer *restorer = coupons->restorer;
    struct bytes name = decoded_bytes(&row[1]);
    g_autoptr(GBytes) key = g_bytes_new_static(name.data, name.size);
    const int64_t *today = g_hash_table_lookup(coupons->todays, key);
    ADD(restorer, row[1], *COLUMN(table, row, "claims"), typed_word("USER"), row[0]);
    if (today && *today == typed_integer(COLUMN(table, row, "last_day")))
        ADD(restorer, typed_word("DAY"), hotshelf_arg_integer(restorer->now_ms),
            *COLUMN(table, row, "last_day_claims"));
    return restorer_send(restorer, "COUPON.PUTCOUNT");
}

static bool put_forgotten(const struct table *table, const hotshelf_value *row, void *restorer)
{
    ADD(restorer, *COLUMN(table, row, "coupon"), row[0]);
    restorer_add_options(restorer, table, row);
    return SEND(restorer, "COUPON.PUT", typed_word("STATE"), typed_word("expired"),
                typed_word("FORGOTTEN"));
}

static bool put_grant(const struct table *table, const hotshelf_value *row, void *restorer)
{
    ADD(restorer, *COLUMN(table, row, "coupon"), row[0]);
    restorer_add_options(restorer, table, row);
    if (COLUMN(table, row, "expires_at")->type == HOTSHELF_NULL)
        ADD(restorer, typed_word("EXPIRES"), typed_word("-"));
    return restorer_send(restorer, "COUPON.PUT");
}

static bool put_refund(const struct table *table, const hotshelf_value *row, void *restorer)
{
    return SEND(restorer, "COUPON.PUTREFUND", row[0], row[1], *COLUMN(table, row, "order_id"),
                *COLUMN(table, row, "refunded_at"));
}

/* This adds the claims that no wallet has, such as those of erased users. */
static bool put_stock(const struct table *table, const hotshelf_value *row, void *context)
{
    struct restorer *restorer = context;
    ADD(restorer, row[0], *COLUMN(table, row, "issued"), typed_word("USED"),
        *COLUMN(table, row, "used"));
    if (is_today(restorer, table, row))
        ADD(restorer, typed_word("DAY"), hotshelf_arg_integer(restorer->now_ms),
            *COLUMN(table, row, "last_day_issued"));
    return restorer_send(restorer, "COUPON.PUTCOUNT");
}

static bool put_block(const struct table *table, const hotshelf_value *row, void *context)
{
    struct restorer *restorer = context;
    const hotshelf_value *ends = COLUMN(table, row, "ends_at");
    int64_t ends_ms = ends->type == HOTSHELF_INTEGER ? ends->integer : UNSET;
    if (ends_ms <= restorer->now_ms)
        return true;
    ADD(restorer, row[0]);
    if (ends_ms != UNSET)
        ADD(restorer, typed_word("FOR"),
            restorer_duration(restorer, MIN(ends_ms - restorer->now_ms, DURATION_MAX_MS)));
    return restorer_send(restorer, "COUPON.BLOCK");
}

static bool restore_wallets(struct coupon_restorer *coupons)
{
    struct restorer *restorer = coupons->restorer;
    return table_read(&restorer->mirror->database, &tables[MIRROR_STOCK], ALL_ROWS(LIVE),
                      note_today, coupons) &&
           restorer_read(restorer, MIRROR_LIMITS, ALL_ROWS(LIVE), put_limit, coupons) &&
           restorer_read(restorer, MIRROR_FORGOTTEN_GRANTS, ALL_ROWS(LIVE), put_forgotten,
                         restorer) &&
           restorer_read(restorer, MIRROR_GRANTS, ALL_ROWS(LIVE), put_grant, restorer) &&
           restorer_read(restorer, MIRROR_REFUNDS,
                         ALL_ROWS(LIVE " AND " OF_LIVE_GRANTS " ORDER BY refunded_at DESC"),
                         put_refund, restorer);
}

/* The catalog's shard must know what all the wallets have, to tell what they lack. */
static bool restore_stock(struct restorer *restorer)
{
    struct mirror *mirror = restorer->mirror;
    if (!restorer_drain(restorer) || !shards_await_reports(mirror))
        return false;
    restorer->pipeline.handle = mirror->catalog->handle;
    bool is_well = restorer_read(restorer, MIRROR_STOCK, ALL_ROWS(LIVE), put_stock, restorer) &&
                   restorer_drain(restorer);
    restorer->pipeline.handle = mirror->entry;
    return is_well && (!mirror->is_sharded ||
                       table_read(&mirror->database, &tables[MIRROR_COUPONS],
                                  ALL_ROWS(LIVE " AND day_stock IS NOT NULL"), define, restorer));
}

bool restore_coupons(struct restorer *restorer)
{
    struct coupon_restorer coupons = {
        restorer,
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free),
        row_list_new(2), row_list_new(2)};
    bool is_well = restorer_read(restorer, MIRROR_BLOCKS, ALL_ROWS(LIVE), put_block, restorer) &&
                   restorer_read(restorer, MIRROR_COUPONS, ALL_ROWS(LIVE), put_coupon, restorer) &&
                   restore_scopes(&coupons) && restore_wallets(&coupons) && restore_stock(restorer);
    g_hash_table_unref(coupons.todays);
    row_list_free(&coupons.stores);
    row_list_free(&coupons.products);
    return is_well;
}

static bool resume(const struct table *table, const hotshelf_value *row, void *restorer)
{
    (void)table;
    return SEND(restorer, "COUPON.RESUME", row[0]);
}

bool restore_resume_coupons(struct restorer *restorer)
{
    return table_read(&restorer->mirror->database, &tables[MIRROR_COUPONS],
                      ALL_ROWS(LIVE " AND paused = 'no'"), resume, restorer) &&
           restorer_drain(restorer);
}
