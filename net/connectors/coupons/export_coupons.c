/* The exports of coupons, scopes and grants. */
#include "engine/domains/coupon/commands/coupon_commands.h"
#include "net/connectors/coupons/coupon_files.h"

#include <inttypes.h>

/* Visits the reply to COUPON.INFO of each coupon, by name. It lasts until the visitor returns. */
static void each_coupon(struct export *export,
                        void (*visit)(struct export *export, const hotshelf_value *info))
{
    struct local_reader reader = {.view = export->reader.view};
    hotshelf_value name = typed_word(export->subject ? export->subject : "");
    const hotshelf_value *reply = export->subject
                                      ? local_reader_run(&reader, &coupon_info, &name, 1)
                                      : local_reader_run(&reader, &coupon_list, NULL, 0);
    hotshelf_items all = export->subject ? (hotshelf_items){reply, 1} : reply->list;
    INVARIANT(reply->type != HOTSHELF_ERROR);
    for (size_t i = 0; i < all.count && !ferror(export->out.file); i++)
        visit(export, &all.items[i]);
    local_reader_free(&reader);
}

/* In the largest unit that it is a whole number of. */
static hotshelf_value duration_text(int64_t duration_ms, struct number_text *room)
{
    static const struct {
        const char *name;
        int64_t ms;
    } units[] = {
        {"d", DAY_MS}, {"h", 3600 * SECOND_MS}, {"m", 60 * SECOND_MS}, {"s", SECOND_MS}, {"ms", 1}};
    size_t unit = 0;
    while (duration_ms % units[unit].ms != 0)
        unit++;
    snprintf(room->text, sizeof room->text, "%" PRId64 "%s", duration_ms / units[unit].ms,
             units[unit].name);
    return typed_word(room->text);
}

static const hotshelf_value *read_issued(struct local_reader *reader, const hotshelf_value *info)
{
    hotshelf_value name = *hotshelf_field(info, "coupon");
    return local_reader_run(reader, &coupon_export_issued, &name, 1);
}

/* A shard may have issued any number that the catalog has not heard of. */
static int64_t count_issued_on_shards(struct export *export, const hotshelf_value *info)
{
    int64_t born = decoded_integer(read_issued(&export->reader, info), "born");
    int64_t counts[SHARDS_MAX] = {0};
    struct local_reader reader = {0};
    for (size_t i = 0; i < export->sources->count; i++) {
        reader.view = offline_view(export->sources->data[i]);
        const hotshelf_value *known = read_issued(&reader, info);
        if (known->type != HOTSHELF_MAP || decoded_integer(known, "born") != born)
            continue;
        const hotshelf_value *issued = hotshelf_field(known, "issued")->list.items;
        for (size_t number = 0; number < SHARDS_MAX; number++)
            counts[number] = MAX(counts[number], issued[number].integer);
    }
    local_reader_free(&reader);
    int64_t sum = 0;
    for (size_t number = 0; number < SHARDS_MAX; number++)
        sum += counts[number];
    return MAX(sum, decoded_integer(info, "issued"));
}

static void put_coupon(struct export *export, const hotshelf_value *info)
{
    hotshelf_value values[COUPON_COLUMNS];
    struct number_text texts[COUPON_COLUMNS];
    for (size_t i = 0; i < COUPON_COLUMNS; i++) {
        values[i] = *hotshelf_field(info, coupon_files_coupon[i].name);
        if (coupon_files_coupon[i].type == COLUMN_DURATION && values[i].type == HOTSHELF_INTEGER)
            values[i] = duration_text(values[i].integer, &texts[i]);
    }
    int64_t pause = decoded_integer(info, "paused") + decoded_integer(info, "all_paused");
    values[COUPON_COLUMN_PAUSED] =
        typed_word(coupon_files_coupon[COUPON_COLUMN_PAUSED].choices[pause]);
    if (export->sources->count > 1)
        values[COUPON_COLUMN_ISSUED] = hotshelf_arg_integer(count_issued_on_shards(export, info));
    row_writer_put(&export->out, values);
}

static bool begin(struct export *export, const struct file_column *columns, size_t count)
{
    if (export->subject && !export_read_subject(export, &coupon_info))
        return false;
    row_writer_begin(&export->out, columns, count);
    return true;
}

hotshelf_status export_coupons(struct export *export)
{
    if (!begin(export, coupon_files_coupon, COUPON_COLUMNS))
        return HOTSHELF_NOT_FOUND;
    each_coupon(export, put_coupon);
    return HOTSHELF_OK;
}

/* A row of a scope. A list has only one of the two names. */
struct scope_row {
    GBytes *store, *product;
    bool is_excluded;
};

static GBytes *copy_name(const hotshelf_value *name)
{
    return name ? g_bytes_new(name->bytes.data, name->bytes.size) : NULL;
}

static void clear_row(void *data)
{
    struct scope_row *row = data;
    g_bytes_unref(row->store);
    g_bytes_unref(row->product);
}

static void add_rows(GArray *rows, const hotshelf_value *page, const char *key)
{
    hotshelf_items items = hotshelf_field(page, key)->list;
    for (const hotshelf_value *item = items.items; item < items.items + items.count; item++) {
        bool is_rule = item->type == HOTSHELF_LIST;
        bool is_store = strcmp(key, "stores") == 0;
        struct scope_row row = {copy_name(is_rule    ? &item->list.items[0]
                                          : is_store ? item
                                                     : NULL),
                                copy_name(is_rule    ? &item->list.items[1]
                                          : is_store ? NULL
                                                     : item),
                                strcmp(key, "excluded") == 0};
        g_array_append_val(rows, row);
    }
}

static int compare_rows(const void *left, const void *right)
{
    const struct scope_row *a = left;
    const struct scope_row *b = right;
    int order = a->store ? g_bytes_compare(a->store, b->store) : 0;
    return order || !a->product ? order : g_bytes_compare(a->product, b->product);
}

static hotshelf_value value_of(GBytes *name)
{
    return name ? words_arg((struct bytes){g_bytes_get_data(name, NULL), g_bytes_get_size(name)})
                : (hotshelf_value){HOTSHELF_NULL};
}

static void put_rows(struct export *export, const hotshelf_value *coupon, GArray *rows)
{
    g_array_sort(rows, compare_rows);
    for (guint i = 0; i < rows->len; i++) {
        const struct scope_row *row = &g_array_index(rows, struct scope_row, i);
        hotshelf_value values[SCOPE_COLUMNS] = {*coupon, value_of(row->store),
                                                value_of(row->product)};
        if (row->store && row->product) {
            values[SCOPE_COLUMN_EXCLUDE] = typed_word(row->is_excluded ? "yes" : "no");
            values[SCOPE_COLUMN_VERBATIM] = typed_word("yes");
        }
        row_writer_put(&export->out, values);
    }
}

/* A file cannot have an empty list. But then the two lists cover nothing, as if both were absent.
 */
static void put_scope(struct export *export, const hotshelf_value *info)
{
    static const char *const keys[] = {"stores", "products", "excluded", "included"};
    const hotshelf_value *coupon = hotshelf_field(info, "coupon");
    GArray *parts[COUNT_OF(keys)];
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        parts[i] = g_array_new(FALSE, FALSE, sizeof(struct scope_row));
        g_array_set_clear_func(parts[i], clear_row);
    }
    int64_t cursor = 0;
    do {
        hotshelf_value args[] = {*coupon, typed_word("CURSOR"), hotshelf_arg_integer(cursor)};
        const hotshelf_value *page =
            local_reader_run(&export->reader, &coupon_scope_of, args, COUNT_OF(args));
        INVARIANT(page->type == HOTSHELF_MAP);
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            add_rows(parts[i], page, keys[i]);
        cursor = decoded_integer(page, "cursor");
    } while (cursor != 0);
    for (size_t i = parts[0]->len > 0 && parts[1]->len > 0 ? 0 : 2; i < COUNT_OF(keys); i++)
        put_rows(export, coupon, parts[i]);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        g_array_unref(parts[i]);
}

hotshelf_status export_scopes(struct export *export)
{
    if (!begin(export, coupon_files_scope, SCOPE_COLUMNS))
        return HOTSHELF_NOT_FOUND;
    each_coupon(export, put_scope);
    return HOTSHELF_OK;
}

/* How many grants of a coupon have been written. */
struct written {
    struct bytes coupon;
    int64_t grants;
};

static struct written *written_of(struct export *export, const hotshelf_value *record)
{
    struct bytes coupon = decoded_text(record, "coupon");
    struct written *written = g_hash_table_lookup(export->own, &coupon);
    return written ? written : coupon_files_add(export->own, coupon, sizeof *written);
}

static void put_wallet(struct export *export, struct bytes user)
{
    hotshelf_value name = words_arg(user);
    const hotshelf_value *rows = local_reader_run(&export->reader, &coupon_export_wallet, &name, 1);
    INVARIANT(rows->type == HOTSHELF_LIST);
    for (size_t i = 0; i < rows->list.count; i++) {
        const hotshelf_value *row = &rows->list.items[i];
        if (!export_wants(export, row, "coupon"))
            continue;
        row_writer_put_map(&export->out, row);
        written_of(export, row)->grants += hotshelf_field(row, "id") != NULL;
    }
}

/* If all of its grants are in the file, the totals follow from them. */
static void put_totals(struct export *export, const hotshelf_value *info)
{
    hotshelf_value name = *hotshelf_field(info, "coupon");
    if (written_of(export, info)->grants < decoded_integer(info, "issued"))
        row_writer_put_map(&export->out,
                           local_reader_run(&export->reader, &coupon_export_totals, &name, 1));
}

hotshelf_status export_grants(struct export *export)
{
    if (!begin(export, coupon_files_grant, GRANT_COLUMNS))
        return HOTSHELF_NOT_FOUND;
    g_autoptr(GHashTable) written = coupon_files_new_table();
    export->own = written;
    export_each_user(export, OFFLINE_USERS_WITH_WALLETS, put_wallet);
    if (!export->is_partial) /* they would count the other shards' grants too */
        each_coupon(export, put_totals);
    return HOTSHELF_OK;
}
