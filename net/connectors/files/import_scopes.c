/*
 * The rows of a coupon make up its new scope: lists of stores and products, and single pairs. Each
 * scope is replaced at one instant.
 */
#include "engine/domains/coupon/model/coupon_terms.h"
#include "net/cli/cli.h"
#include "net/connectors/files/import.h"
#include "net/protocol/frame.h"

#include <inttypes.h>

#define PAIRS_MAX 10000 /* what one EXEC can be relied on to hold */

enum { COUPON, STORE, PRODUCT, EXCLUDE };

static const char *const no_and_yes[] = {"no", "yes", "false", "true", "0", "1", "n", "y", NULL};

static const struct column columns[] = {
    {"coupon", COLUMN_NAME, .is_required = true},
    {"store", COLUMN_NAME, .synonyms = WORDS_OF("shop", "branch", "门店", "店铺")},
    {"product", COLUMN_NAME, .synonyms = WORDS_OF("sku", "item", "article", "商品")},
    {"exclude", COLUMN_CHOICE, .choices = no_and_yes,
     .synonyms = WORDS_OF("exclusion", "except", "排除")},
};

struct name {
    struct bytes text;
    uint32_t number;
    bool is_listed; /* rather than only in pairs */
};

struct names {
    GHashTable *by_text;
    GPtrArray *each;
    uint32_t listed;
    bool are_all;
};

struct pair {
    uint32_t store, product;
    uint32_t line;
    bool is_excluded;
};

struct plan {
    struct names stores, products;
    GArray *pairs;
    uint64_t line;
    bool has_wildcards; /* an exclusion has * for its store or its product */
};

struct scopes {
    struct names coupons;
    GArray *plans; /* by the coupon's number */
};

static guint hash_name(const void *name)
{
    struct bytes text = ((const struct name *)name)->text;
    g_autoptr(GBytes) bytes = g_bytes_new_static(text.data, text.size);
    return g_bytes_hash(bytes);
}

static gboolean are_one_name(const void *a, const void *b)
{
    return bytes_equal(((const struct name *)a)->text, ((const struct name *)b)->text);
}

static struct names names_new(void)
{
    return (struct names){g_hash_table_new(hash_name, are_one_name),
                          g_ptr_array_new_with_free_func(g_free)};
}

static void names_free(struct names *names)
{
    g_hash_table_unref(names->by_text);
    g_ptr_array_unref(names->each);
}

static struct name *name_at(const struct names *names, uint32_t number)
{
    return names->each->pdata[number];
}

static uint32_t names_add(struct names *names, struct bytes text)
{
    struct name *name = g_hash_table_lookup(names->by_text, &(struct name){text});
    if (!name) {
        name = g_malloc(sizeof *name + text.size);
        *name = (struct name){bytes_keep(&(char *){(char *)(name + 1)}, text), names->each->len};
        g_ptr_array_add(names->each, name);
        g_hash_table_add(names->by_text, name);
    }
    return name->number;
}

static void names_list(struct names *names, uint32_t number)
{
    names->listed += !name_at(names, number)->is_listed;
    name_at(names, number)->is_listed = true;
}

static void prepare(struct import *import)
{
    *(struct scopes *)import->own =
        (struct scopes){names_new(), g_array_new(FALSE, FALSE, sizeof(struct plan))};
    import_set_columns(import, columns, COUNT_OF(columns));
}

static struct plan *plan_of_row(struct import *import)
{
    struct scopes *scopes = import->own;
    uint32_t number = names_add(&scopes->coupons, import_text(import, COUPON));
    if (number == scopes->plans->len) {
        struct plan plan = {names_new(), names_new(),
                            g_array_new(FALSE, FALSE, sizeof(struct pair)), import->sheet.line};
        g_array_append_val(scopes->plans, plan);
        if (hotshelf_call(import->pipeline.handle, "COUPON.INFO", import->values, 1, NULL) != 0)
            sheet_fault(&import->sheet, COUPON, "%s", hotshelf_message(import->pipeline.handle));
    }
    return &g_array_index(scopes->plans, struct plan, number);
}

static bool is_star(const struct import *import, size_t column)
{
    return bytes_equal(import_text(import, column), BYTES("*"));
}

static void list_if_given(struct import *import, size_t column, struct names *names)
{
    if (is_star(import, column))
        names->are_all = true;
    else if (import_has(import, column))
        names_list(names, names_add(names, import_text(import, column)));
}

static void check_row(struct import *import)
{
    struct plan *plan = plan_of_row(import);
    bool is_excluded = import->values[EXCLUDE].integer % 2;
    int stars = is_star(import, STORE) + is_star(import, PRODUCT);
    if (import_has(import, STORE) && import_has(import, PRODUCT) && stars <= is_excluded) {
        plan->has_wildcards |= stars > 0;
        struct pair pair = {names_add(&plan->stores, import_text(import, STORE)),
                            names_add(&plan->products, import_text(import, PRODUCT)),
                            (uint32_t)import->sheet.line, is_excluded};
        g_array_append_val(plan->pairs, pair);
    } else if (is_excluded) {
        sheet_fault(&import->sheet, EXCLUDE,
                    "an exclusion needs a store and a product, of which one may be *");
    } else if (!import_has(import, STORE) && !import_has(import, PRODUCT)) {
        sheet_fault(&import->sheet, STORE, "it is empty, as is the product; * is every store");
    } else {
        list_if_given(import, STORE, &plan->stores);
        list_if_given(import, PRODUCT, &plan->products);
    }
}

static int compare_pairs(const void *left, const void *right)
{
    const struct pair *a = left;
    const struct pair *b = right;
    return a->store != b->store ? (a->store > b->store) - (a->store < b->store)
                                : (a->product > b->product) - (a->product < b->product);
}

static bool covers(const struct plan *plan, const struct pair *pair)
{
    return (plan->stores.are_all || name_at(&plan->stores, pair->store)->is_listed) &&
           (plan->products.listed == 0 || name_at(&plan->products, pair->product)->is_listed);
}

/* Leaves them sorted, each once, and without wildcards only those that the lists do not get right.
 */
static void sift_pairs(struct import *import, struct plan *plan)
{
    g_array_sort(plan->pairs, compare_pairs);
    struct pair *pairs = (struct pair *)plan->pairs->data;
    struct pair last = {UINT32_MAX};
    guint kept = 0;
    for (guint i = 0; i < plan->pairs->len; i++) {
        bool is_repeat = compare_pairs(&last, &pairs[i]) == 0;
        if (is_repeat && last.is_excluded != pairs[i].is_excluded) {
            import->sheet.line = pairs[i].line;
            sheet_fault(&import->sheet, EXCLUDE, "line %u says the opposite of this pair",
                        last.line);
        }
        last = pairs[i];
        if (!is_repeat && (plan->has_wildcards || last.is_excluded == covers(plan, &last)))
            pairs[kept++] = last;
    }
    g_array_set_size(plan->pairs, kept);
}

/* Pairs that fill most of a grid are stored as its two lists, less the gaps. */
static void fold_pairs(struct plan *plan)
{
    uint64_t grid = (uint64_t)plan->stores.each->len * plan->products.each->len;
    if (plan->stores.listed || plan->stores.are_all || plan->has_wildcards ||
        grid >= 2 * (uint64_t)plan->pairs->len)
        return;
    g_autoptr(GArray) given = plan->pairs;
    plan->pairs = g_array_new(FALSE, FALSE, sizeof(struct pair));
    guint next = 0;
    for (struct pair pair = {.is_excluded = true}; pair.store < plan->stores.each->len;
         pair.store++) {
        names_list(&plan->stores, pair.store);
        for (pair.product = 0; pair.product < plan->products.each->len; pair.product++) {
            names_list(&plan->products, pair.product);
            if (next < given->len &&
                compare_pairs(&pair, &g_array_index(given, struct pair, next)) == 0)
                next++;
            else
                g_array_append_val(plan->pairs, pair);
        }
    }
}

static void append_list(GArray *args, const char *keyword, const struct names *names, bool are_all)
{
    hotshelf_value head[] = {typed_word(keyword),
                             are_all ? typed_word("ALL") : hotshelf_arg_integer(names->listed)};
    g_array_append_vals(args, head, COUNT_OF(head));
    for (uint32_t i = 0; i < names->each->len && !are_all; i++) {
        hotshelf_value name = words_arg(name_at(names, i)->text);
        if (name_at(names, i)->is_listed)
            g_array_append_val(args, name);
    }
}

static GArray *scope_arguments(const struct plan *plan, struct bytes coupon)
{
    GArray *args = g_array_new(FALSE, FALSE, sizeof(hotshelf_value));
    hotshelf_value name = words_arg(coupon);
    g_array_append_val(args, name);
    append_list(args, "STORES", &plan->stores, plan->stores.are_all);
    append_list(args, "PRODUCTS", &plan->products, plan->products.listed == 0);
    return args;
}

static const char *fault_in_lists(const struct plan *plan)
{
    if (plan->stores.are_all && plan->stores.listed)
        return "has both * and named stores; a store with its own products needs a row for each";
    if (plan->products.are_all && plan->products.listed)
        return "has both * and named products; a store with its own needs a row for each";
    if ((plan->products.listed || plan->products.are_all) && !plan->stores.are_all &&
        !plan->stores.listed)
        return "lists products, but no store for them; * is every store";
    return NULL;
}

static const char *fault_in_size(const struct plan *plan, struct bytes coupon)
{
    g_autoptr(GArray) args = scope_arguments(plan, coupon);
    size_t size = 0;
    for (guint i = 0; i < args->len; i++)
        size += words_bytes(&g_array_index(args, hotshelf_value, i)).size + TAGGED_HEAD_MAX;
    if (plan->stores.listed + plan->products.listed > SCOPE_NAMES_MAX || size > REQUEST_BYTES_MAX)
        return "lists more than the 100,000 stores and products, in 4 MiB, that a scope may";
    if (plan->pairs->len > PAIRS_MAX)
        return "has more than 10,000 single pairs; give stores and products rows of their own";
    return NULL;
}

static bool has_inclusion(const struct plan *plan)
{
    for (guint i = 0; i < plan->pairs->len; i++)
        if (!g_array_index(plan->pairs, struct pair, i).is_excluded)
            return true;
    return false;
}

static void check_all(struct import *import)
{
    struct scopes *scopes = import->own;
    for (guint i = 0; i < scopes->plans->len; i++) {
        struct plan *plan = &g_array_index(scopes->plans, struct plan, i);
        struct bytes coupon = name_at(&scopes->coupons, i)->text;
        const char *fault = fault_in_lists(plan);
        bool has_pairs_only = !plan->stores.listed && !plan->stores.are_all;
        sift_pairs(import, plan);
        if (!fault && has_pairs_only && !has_inclusion(plan))
            fault = "has only exclusions; the file must give its whole scope";
        fold_pairs(plan);
        import->sheet.line = plan->line;
        if (fault || (fault = fault_in_size(plan, coupon)))
            sheet_fault(&import->sheet, COUPON, "%s %s", QUOTE(coupon), fault);
    }
}

static void write_scope(struct pipeline *pipeline, const struct plan *plan, struct bytes coupon)
{
    g_autoptr(GArray) args = scope_arguments(plan, coupon);
    if (plan->pairs->len > 0)
        pipeline_send(pipeline, "MULTI", NULL, 0, plan->line);
    pipeline_send(pipeline, "COUPON.SCOPE", (hotshelf_value *)args->data, args->len, plan->line);
    for (guint i = 0; i < plan->pairs->len; i++) {
        const struct pair *pair = &g_array_index(plan->pairs, struct pair, i);
        hotshelf_value names[] = {words_arg(coupon),
                                  words_arg(name_at(&plan->stores, pair->store)->text),
                                  words_arg(name_at(&plan->products, pair->product)->text)};
        pipeline_send(pipeline, pair->is_excluded ? "COUPON.EXCLUDE" : "COUPON.INCLUDE", names,
                      COUNT_OF(names), plan->line);
    }
    if (plan->pairs->len > 0)
        pipeline_send(pipeline, "EXEC", NULL, 0, plan->line);
}

static void write_rest(struct import *import)
{
    const struct scopes *scopes = import->own;
    for (guint i = 0; i < scopes->plans->len && !import->pipeline.result; i++) {
        progress_show(&import->progress, "writing", i, scopes->plans->len);
        write_scope(&import->pipeline, &g_array_index(scopes->plans, struct plan, i),
                    name_at(&scopes->coupons, i)->text);
    }
}

static int report(struct import *import)
{
    printf("scopes replaced: %u\n", ((const struct scopes *)import->own)->plans->len);
    return CLI_OK;
}

static void release(struct import *import)
{
    struct scopes *scopes = import->own;
    for (guint i = 0; i < scopes->plans->len; i++) {
        struct plan *plan = &g_array_index(scopes->plans, struct plan, i);
        names_free(&plan->stores);
        names_free(&plan->products);
        g_array_unref(plan->pairs);
    }
    g_array_unref(scopes->plans);
    names_free(&scopes->coupons);
}

const struct importer import_scopes = {
    "scopes",          NULL,      sizeof(struct scopes),    prepare,
    check_row,         check_all, .write_rest = write_rest, .report = report,
    .release = release};
