/* COUPON.SCOPE, EXCLUDE and INCLUDE. */
#include "engine/domains/coupon/commands/coupon_handlers.h"
#include "engine/domains/coupon/model/coverage.h"
#include "engine/domains/coupon/model/scope_facts.h"
#include "engine/domains/coupon/tasks/scope_builder.h"
#include "engine/tasks/future.h"

#include <inttypes.h>
#include <stdlib.h>

static bool is_star(struct bytes name)
{
    return bytes_equal(name, BYTES("*"));
}

/* How messages speak of one of the request's two lists. */
struct list_words {
    const char *noun, *usage;
};

static const struct list_words store_words = {
    "store", "STORES takes ALL or a count first, as in STORES 2 north south"};
static const struct list_words product_words = {
    "product", "PRODUCTS takes ALL or a count first, as in PRODUCTS 2 milk butter"};

struct list {
    bool given, all;
    size_t first, count; /* among the items */
    size_t text_size;
};

static hotshelf_status read_count(struct call *call, const struct list_words *words, size_t at,
                                  size_t *count)
{
    const struct request *request = call->request;
    const struct param param = {.name = "count", .type = PARAM_INTEGER, .max = INT64_MAX};
    union arg arg;
    if (at == request->item_count || request_bind_item(request, &param, at, &arg, call->refusal))
        return REFUSE(call, HOTSHELF_INVALID, "%s", words->usage);
    size_t following = request->item_count - at - 1;
    if ((uint64_t)arg.number > following)
        return REFUSE(call, HOTSHELF_INVALID,
                      "the count is %" PRId64 " %ss, but %zu values follow; %s", arg.number,
                      words->noun, following, words->usage);
    *count = (size_t)arg.number;
    return HOTSHELF_OK;
}

/* Reads what follows STORES or PRODUCTS, and moves `*at` past it. */
static hotshelf_status read_list(struct call *call, const struct list_words *words, size_t *at,
                                 struct list *list)
{
    const struct request *request = call->request;
    const struct param name_param = {.name = words->noun, .type = PARAM_NAME};
    if (list->given)
        return REFUSE(call, HOTSHELF_INVALID, "the list of %ss is given twice", words->noun);
    bool is_all = *at < request->item_count && value_is_word(&request->items[*at], "ALL");
    *list = (struct list){.given = true, .all = is_all, .first = *at + 1};
    hotshelf_status status = is_all ? HOTSHELF_OK : read_count(call, words, *at, &list->count);
    union arg arg = {0};
    for (*at = list->first; *at < list->first + list->count && !status; ++*at) {
        reply_pace(call->reply, *at);
        status = request_bind_item(request, &name_param, *at, &arg, call->refusal);
        list->text_size += arg.text.size;
        list->all |= !status && is_star(arg.text);
    }
    if (!status && list->all && list->count > 1)
        return REFUSE(call, HOTSHELF_INVALID, "* is every %s, and cannot go with named ones",
                      words->noun);
    list->count = list->all ? 0 : list->count;
    return status;
}

static hotshelf_status read_lists(struct call *call, struct list *stores, struct list *products)
{
    const struct request *request = call->request;
    const struct list_words *words = &store_words; /* of the last list */
    hotshelf_status status = HOTSHELF_OK;
    for (size_t at = 0; at < request->item_count && !status;) {
        const hotshelf_value *word = &request->items[at++];
        bool is_stores = value_is_word(word, "STORES");
        if (!is_stores && !value_is_word(word, "PRODUCTS"))
            return REFUSE(call, HOTSHELF_INVALID,
                          "argument %zu should be STORES or PRODUCTS; is a count too low? %s",
                          at + 1, words->usage);
        words = is_stores ? &store_words : &product_words;
        status = read_list(call, words, &at, is_stores ? stores : products);
    }
    if (!status && !stores->given)
        return REFUSE(call, HOTSHELF_INVALID, "the request is missing STORES");
    if (!status && stores->count + products->count > SCOPE_NAMES_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE,
                      "the scope has %zu stores and products, and the limit is %d",
                      stores->count + products->count, SCOPE_NAMES_MAX);
    return status;
}

static void copy_names(struct call *call, const struct list *list, struct scope_progress *progress,
                       char **room)
{
    for (size_t i = list->first; i < list->first + list->count; i++) {
        reply_pace(call->reply, i);
        progress->names[progress->count++] =
            bytes_keep(room, request_item(call->request, i, 0).text);
    }
}

static struct scope_progress *copy_lists(struct call *call, const struct list *stores,
                                         const struct list *products)
{
    const struct request *request = call->request;
    struct bytes coupon = request->args[COUPON].text;
    size_t count = stores->all + stores->count + products->count;
    struct scope_progress *progress = malloc(sizeof *progress + count * sizeof(struct bytes) +
                                             coupon.size + stores->text_size + products->text_size);
    if (!progress)
        return NULL;
    char *room = (char *)(progress->names + count);
    *progress = (struct scope_progress){.coupon = bytes_keep(&room, coupon),
                                        .all_products = !products->given || products->all};
    if (stores->all)
        progress->names[progress->count++] = EVERY_STORE;
    copy_names(call, stores, progress, &room);
    progress->stores = progress->count;
    copy_names(call, products, progress, &room);
    return progress;
}

static hotshelf_status set_scope(struct call *call)
{
    reply_ok(call->reply);
    const struct future *future = future_of(call);
    if (future)
        return future->ended ? future_collect(call) : future_await(call);
    struct list stores = {0};
    struct list products = {0};
    const struct coupon *coupon;
    hotshelf_status status = read_lists(call, &stores, &products);
    if (status || (status = coupon_require_own(call, &coupon)) ||
        (status = scope_builder_await(call, coupon)))
        return status;
    struct scope_progress *progress = copy_lists(call, &stores, &products);
    if (!progress)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to copy the lists into");
    return scope_builder_start(call, coupon, progress);
}

static const struct param any_column[] = {{.name = "STORES", .type = PARAM_ANY}};

static const struct param scope_params[] = {
    COUPON_PARAM,
    {.name = "STORES",
     .type = PARAM_LIST,
     .min = 2,
     .max = INT32_MAX,
     COLUMNS(any_column),
     .syntax = "STORES (ALL | count store...) [PRODUCTS (ALL | count product...)]",
     .help = "STORES takes ALL, or a count and then that many stores. PRODUCTS takes the same for "
             "products, and is ALL if left out. There may be 100,000 names in all."},
};

const struct command coupon_scope = {
    .name = "COUPON.SCOPE",
    .opcode = 0x0506,
    .flags = COMMAND_WRITE | COMMAND_SAVEPOINT,
    .is_audited = true,
    .route = ROUTE_CATALOG,
    PARAMS(scope_params),
    .run = WRITER_ONLY(set_scope),
    .help = "Replaces, at one instant, the stores and products that a coupon applies to.",
    .example = "COUPON.SCOPE dairy STORES 2 north south PRODUCTS 3 milk butter cheese",
};

enum { PAIR_STORE = 1, PAIR_PRODUCT };

static enum verdict verdict_of(struct call *call, const struct coupon *coupon,
                               const struct scope_change *pair)
{
    struct coverage coverage = coverage_in(call->view, coupon->scope, pair->store);
    return ruleset_verdict(call->view, &coverage.ruleset, pair->product);
}

/* A rule is stored even where it changes nothing yet, as a wider one may come later. */
static hotshelf_status set_rule(struct call *call, enum verdict verdict)
{
    const union arg *args = call->request->args;
    struct scope_change named = {args[COUPON].text, args[PAIR_STORE].text, args[PAIR_PRODUCT].text};
    struct scope_ruled fact = {{named.coupon, is_star(named.store) ? EVERY_STORE : named.store,
                                is_star(named.product) ? EVERY_PRODUCT : named.product},
                               verdict};
    const struct coupon *coupon;
    hotshelf_status status = coupon_require_own(call, &coupon);
    if (status)
        return status;
    if (scope_builder_is_running(call->writer, coupon))
        return future_await(call);
    enum verdict before = verdict_of(call, coupon, &fact.pair);
    if (before == verdict)
        return reply_ok(call->reply);
    const struct coupon_scope *scope = coupon->scope ? view_peek(call->view, coupon->scope) : NULL;
    if (scope && scope->rules >= SCOPE_RULES_MAX && !before)
        return REFUSE(call, HOTSHELF_TOO_LARGE, "the scope has %d rules, which is the limit",
                      SCOPE_RULES_MAX);
    if ((status = writer_step(call, HEAP_GROW)))
        return status;
    /* An old rule may have * as a plain name. Being more specific, it would override this one. */
    if ((is_star(named.store) || is_star(named.product)) && verdict_of(call, coupon, &named))
        writer_add(call, &scope_flipped, &named);
    writer_add(call, &scope_ruled, &fact);
    return reply_ok(call->reply);
}

static const struct param pair_params[] = {
    COUPON_PARAM,
    [PAIR_STORE] = {.name = "store", .type = PARAM_NAME, .help = "A store, or * for every store."},
    [PAIR_PRODUCT] = {.name = "product",
                      .type = PARAM_NAME,
                      .help = "A product, or * for every product."},
};

static hotshelf_status exclude(struct call *call)
{
    return set_rule(call, VERDICT_EXCLUDED);
}

const struct command coupon_exclude = {
    .name = "COUPON.EXCLUDE",
    .opcode = 0x0507,
    .flags = COMMAND_WRITE,
    .is_audited = true,
    .route = ROUTE_CATALOG,
    PARAMS(pair_params),
    .run = WRITER_ONLY(exclude),
    .help = "Withdraws a product in a store from a coupon's scope; * is every one.",
    .example = "COUPON.EXCLUDE dairy south cheese",
};

static hotshelf_status include(struct call *call)
{
    return set_rule(call, VERDICT_INCLUDED);
}

const struct command coupon_include = {
    .name = "COUPON.INCLUDE",
    .opcode = 0x0508,
    .flags = COMMAND_WRITE,
    .is_audited = true,
    .route = ROUTE_CATALOG,
    PARAMS(pair_params),
    .run = WRITER_ONLY(include),
    .help = "Adds a product in a store to a coupon's scope; * is every one.",
    .example = "COUPON.INCLUDE dairy north yogurt",
};
