/*
 * The rows of a coupon make up its new scope: lists of stores and products, and single pairs. Each
 * scope is replaced at one instant, but for the rules of an export that one EXEC cannot hold.
 */
#include "engine/domains/coupon/model/coupon_constants.h"
#include "net/client/shards/routing.h"
#include "net/connectors/coupons/coupon_files.h"
#include "net/protocol/frame.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/errors.h"

#include <inttypes.h>

#define PAIRS_MAX 10000 /* what one EXEC can be relied on to hold */

enum {
    COUPON = SCOPE_COLUMN_COUPON,
    STORE = SCOPE_COLUMN_STORE,
    PRODUCT = SCOPE_COLUMN_PRODUCT,
    EXCLUDE = SCOPE_COLUMN_EXCLUDE,
    VERBATIM = SCOPE_COLUMN_VERBATIM,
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

struct store_product {
    uint32_t store, product;
    uint32_t line;
    bool is_excluded;
};

struct scope_draft {
    struct names stores, products;
    GArray *pairs;
    uint64_t line;
    bool has_wildcards; /* an exclusion has * for its store or its product */
    bool is_verbatim; /* it has a rule as an export writes it, so all its rules stay as they are */
};

struct scopes {
    struct names coupons;
    GArray *drafts; /* by the coupon's number */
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
        (struct scopes){names_new(), g_array_new(FALSE, FALSE, sizeof(struct scope_draft))};
    import_set_columns(import, coupon_files_scope, SCOPE_COLUMNS);
}

static struct scope_draft *draft_of_row(struct import *import)
{
    struct scopes *scopes = import->own;
    uint32_t number = names_add(&scopes->coupons, import_text(import, COUPON));
    if (number == scopes->drafts->len) {
        struct scope_draft draft = {names_new(), names_new(),
                                    g_array_new(FALSE, FALSE, sizeof(struct store_product)),
                                    import->file.line};
        g_array_append_val(scopes->drafts, draft);
        if (hotshelf_call(import->pipeline.handle, "COUPON.INFO", import->values, 1, NULL) != 0)
            row_file_fault(&import->file, COUPON, "%s", hotshelf_message(import->pipeline.handle));
    }
    return &g_array_index(scopes->drafts, struct scope_draft, number);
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
    struct scope_draft *draft = draft_of_row(import);
    bool is_excluded = import->values[EXCLUDE].integer % 2;
    int stars = is_star(import, STORE) + is_star(import, PRODUCT);
    bool is_verbatim = import->values[VERBATIM].integer % 2;
    if (import_has(import, STORE) && import_has(import, PRODUCT) &&
        (is_verbatim || stars <= is_excluded)) {
        draft->has_wildcards |= stars > 0;
        draft->is_verbatim |= is_verbatim;
        struct store_product pair = {names_add(&draft->stores, import_text(import, STORE)),
                                     names_add(&draft->products, import_text(import, PRODUCT)),
                                     (uint32_t)import->file.line, is_excluded};
        g_array_append_val(draft->pairs, pair);
    } else if (is_verbatim) {
        row_file_fault(&import->file, VERBATIM, "a rule needs a store and a product");
    } else if (is_excluded) {
        row_file_fault(&import->file, EXCLUDE,
                       "an exclusion needs a store and a product, of which one may be *");
    } else if (!import_has(import, STORE) && !import_has(import, PRODUCT)) {
        row_file_fault(&import->file, STORE, "it is empty, as is the product; * is every store");
    } else {
        list_if_given(import, STORE, &draft->stores);
        list_if_given(import, PRODUCT, &draft->products);
    }
}

static int compare_pairs(const void *left, const void *right)
{
    const struct store_product *a = left;
    const struct store_product *b = right;
    return a->store != b->store ? (a->store > b->store) - (a->store < b->store)
                                : (a->product > b->product) - (a->product < b->product);
}

static bool covers(const struct scope_draft *draft, const struct store_product *pair)
{
    return (draft->stores.are_all || name_at(&draft->stores, pair->store)->is_listed) &&
           (draft->products.listed == 0 || name_at(&draft->products, pair->product)->is_listed);
}

/*
 * Sorts the pairs and drops repeats. Without wildcards, it also drops the pairs that the store and
 * product lists already imply.
 */
static void sift_pairs(struct import *import, struct scope_draft *draft)
{
    g_array_sort(draft->pairs, compare_pairs);
    struct store_product *pairs = (struct store_product *)draft->pairs->data;
    struct store_product last = {UINT32_MAX};
    guint kept = 0;
    for (guint i = 0; i < draft->pairs->len; i++) {
        bool is_repeat = compare_pairs(&last, &pairs[i]) == 0;
        if (is_repeat && last.is_excluded != pairs[i].is_excluded) {
            import->file.line = pairs[i].line;
            row_file_fault(&import->file, EXCLUDE, "line %u says the opposite of this pair",
                           last.line);
        }
        last = pairs[i];
        if (!is_repeat && (draft->has_wildcards || draft->is_verbatim ||
                           last.is_excluded == covers(draft, &last)))
            pairs[kept++] = last;
    }
    g_array_set_size(draft->pairs, kept);
}

/* If the pairs fill most of stores x products, stores the two lists and excludes the rest. */
static void fold_pairs(struct scope_draft *draft)
{
    uint64_t grid = (uint64_t)draft->stores.each->len * draft->products.each->len;
    if (draft->stores.listed || draft->stores.are_all || draft->has_wildcards ||
        draft->is_verbatim || grid >= 2 * (uint64_t)draft->pairs->len)
        return;
    g_autoptr(GArray) given = draft->pairs;
    draft->pairs = g_array_new(FALSE, FALSE, sizeof(struct store_product));
    guint next = 0;
    for (struct store_product pair = {.is_excluded = true}; pair.store < draft->stores.each->len;
         pair.store++) {
        names_list(&draft->stores, pair.store);
        for (pair.product = 0; pair.product < draft->products.each->len; pair.product++) {
            names_list(&draft->products, pair.product);
            if (next < given->len &&
                compare_pairs(&pair, &g_array_index(given, struct store_product, next)) == 0)
                next++;
            else
                g_array_append_val(draft->pairs, pair);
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

static GArray *scope_arguments(const struct scope_draft *draft, struct bytes coupon)
{
    GArray *args = g_array_new(FALSE, FALSE, sizeof(hotshelf_value));
    hotshelf_value name = words_arg(coupon);
    g_array_append_val(args, name);
    append_list(args, "STORES", &draft->stores, draft->stores.are_all);
    append_list(args, "PRODUCTS", &draft->products, draft->products.listed == 0);
    return args;
}

static const char *fault_in_lists(const struct scope_draft *draft)
{
    if (draft->stores.are_all && draft->stores.listed)
        return "has both * and named stores; a store with its own products needs a row for each";
    if (draft->products.are_all && draft->products.listed)
        return "has both * and named products; a store with its own needs a row for each";
    if ((draft->products.listed || draft->products.are_all) && !draft->stores.are_all &&
        !draft->stores.listed)
        return "lists products, but no store for them; * is every store";
    return NULL;
}

static const char *fault_in_size(const struct scope_draft *draft, struct bytes coupon)
{
    g_autoptr(GArray) args = scope_arguments(draft, coupon);
    size_t size = 0;
    for (guint i = 0; i < args->len; i++)
        size += decoded_bytes(&g_array_index(args, hotshelf_value, i)).size + TAGGED_HEAD_MAX;
    if (draft->stores.listed + draft->products.listed > SCOPE_NAMES_MAX || size > REQUEST_BYTES_MAX)
        return "lists more than the 100,000 stores and products, in 4 MiB, that a scope may";
    if (draft->pairs->len > SCOPE_RULES_MAX)
        return "has more than the 1,000,000 rules that a scope may";
    if (draft->pairs->len > PAIRS_MAX && !draft->is_verbatim)
        return "has more than 10,000 single pairs; give stores and products rows of their own";
    return NULL;
}

static bool has_inclusion(const struct scope_draft *draft)
{
    for (guint i = 0; i < draft->pairs->len; i++)
        if (!g_array_index(draft->pairs, struct store_product, i).is_excluded)
            return true;
    return false;
}

static void check_all(struct import *import)
{
    struct scopes *scopes = import->own;
    for (guint i = 0; i < scopes->drafts->len; i++) {
        struct scope_draft *draft = &g_array_index(scopes->drafts, struct scope_draft, i);
        struct bytes coupon = name_at(&scopes->coupons, i)->text;
        const char *fault = fault_in_lists(draft);
        bool has_pairs_only = !draft->stores.listed && !draft->stores.are_all;
        sift_pairs(import, draft);
        if (!fault && has_pairs_only && !draft->is_verbatim && !has_inclusion(draft))
            fault = "has only exclusions; the file must give its whole scope";
        fold_pairs(draft);
        import->file.line = draft->line;
        if (fault || (fault = fault_in_size(draft, coupon)))
            row_file_fault(&import->file, COUPON, "%s %s", QUOTE(coupon), fault);
    }
}

static void write_scope(struct pipeline *pipeline, const struct scope_draft *draft,
                        struct bytes coupon)
{
    g_autoptr(GArray) args = scope_arguments(draft, coupon);
    if (draft->pairs->len > 0)
        pipeline_send(pipeline, "MULTI", NULL, 0, draft->line);
    pipeline_send(pipeline, "COUPON.SCOPE", (hotshelf_value *)args->data, args->len, draft->line);
    /* Each change of a sharded cluster's catalog waits for all shards. */
    guint batched =
        routing_router(pipeline->handle) ? draft->pairs->len : MIN(draft->pairs->len, PAIRS_MAX);
    for (guint i = 0; i < draft->pairs->len; i++) {
        const struct store_product *pair = &g_array_index(draft->pairs, struct store_product, i);
        if (i > 0 && i < batched && i % PAIRS_MAX == 0)
            pipeline_send(pipeline, "MULTI", NULL, 0, draft->line);
        hotshelf_value names[] = {words_arg(coupon),
                                  words_arg(name_at(&draft->stores, pair->store)->text),
                                  words_arg(name_at(&draft->products, pair->product)->text)};
        pipeline_send(pipeline, pair->is_excluded ? "COUPON.EXCLUDE" : "COUPON.INCLUDE", names,
                      COUNT_OF(names), draft->line);
        if (i + 1 == batched || (i < batched && (i + 1) % PAIRS_MAX == 0))
            pipeline_send(pipeline, "EXEC", NULL, 0, draft->line);
    }
}

static void write_rest(struct import *import)
{
    const struct scopes *scopes = import->own;
    for (guint i = 0; i < scopes->drafts->len && !import->pipeline.result; i++) {
        progress_show(&import->progress, "writing", i, scopes->drafts->len);
        write_scope(&import->pipeline, &g_array_index(scopes->drafts, struct scope_draft, i),
                    name_at(&scopes->coupons, i)->text);
    }
}

static int report(struct import *import)
{
    printf("scopes replaced: %u\n", ((const struct scopes *)import->own)->drafts->len);
    return CLI_OK;
}

static void release(struct import *import)
{
    struct scopes *scopes = import->own;
    for (guint i = 0; i < scopes->drafts->len; i++) {
        struct scope_draft *draft = &g_array_index(scopes->drafts, struct scope_draft, i);
        names_free(&draft->stores);
        names_free(&draft->products);
        g_array_unref(draft->pairs);
    }
    g_array_unref(scopes->drafts);
    names_free(&scopes->coupons);
}

const struct importer import_scopes = {
    "scopes",          NULL,      sizeof(struct scopes),    prepare,
    check_row,         check_all, .write_rest = write_rest, .report = report,
    .release = release};
