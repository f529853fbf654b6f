#include "engine/domains/coupon/model/coupon_checkpoint.h"

#include "engine/checkpoint/loader.h"
#include "engine/checkpoint/saver.h"
#include "engine/domains/coupon/model/coupon_facts.h"
#include "engine/domains/coupon/model/coverage.h"
#include "engine/domains/coupon/model/grant.h"
#include "engine/domains/coupon/model/scope_facts.h"

struct coupons_begun {
    int64_t last_grant, last_serial, reviews_wanted, reviews_done;
};

static bool load_coupons(struct loader *loader, const void *data)
{
    const struct coupons_begun *record = data;
    struct coupon_lists *lists = coupon_edit_lists(loader->state);
    state_edit_root(loader->state)->last_grant = record->last_grant;
    lists->last_serial = (uint32_t)record->last_serial;
    lists->reviews_wanted = (uint32_t)record->reviews_wanted;
    lists->reviews_done = (uint32_t)record->reviews_done;
    return lists->by_serial.count == 0;
}

static const struct fact_field coupons_fields[] = {
    FACT_NUMBER(struct coupons_begun, last_grant, 0, UINT48_MAX),
    FACT_NUMBER(struct coupons_begun, last_serial, 0, UINT32_MAX),
    FACT_NUMBER(struct coupons_begun, reviews_wanted, 0, UINT32_MAX),
    FACT_NUMBER(struct coupons_begun, reviews_done, 0, UINT32_MAX),
};

static const struct fact_type coupons_begun = {0xd0, FIELDS(coupons_fields), .load = load_coupons};

/* A dropped coupon keeps its name while stores list it, and its record while wallets refer to it.
 */
enum standing { DEFINED, DROPPED_WITH_NAME, DROPPED };

struct coupon_kept {
    struct coupon_defined definition;
    int64_t serial, standing, issued, pause, stock_is_set;
    struct coupon_day today;
    struct coupon_counts counts;
};

static bool load_coupon(struct loader *loader, const void *data)
{
    const struct coupon_kept *record = data;
    struct state *state = loader->state;
    struct heap *heap = &state->heap;
    struct bytes name = record->definition.coupon;
    if (record->serial > coupon_lists_of(state)->last_serial ||
        coupon_find_serial(state, (uint32_t)record->serial) ||
        (record->standing != DROPPED && index_find(&heap->latest, &state->root->coupons, name)))
        return false;
    shm_ref ref = coupon_add(state, name, (uint32_t)record->serial);
    struct coupon *coupon = heap_edit(heap, ref);
    if (record->standing != DROPPED)
        index_insert(heap, &state_edit_root(state)->coupons, name, ref);
    coupon->dropped = record->standing != DEFINED;
    if (!coupon->dropped)
        coupon_add_to_list(state, ref);
    coupon->issued = record->issued;
    coupon->pause = (uint8_t)record->pause;
    coupon->stock_is_set = record->stock_is_set;
    coupon->today = record->today;
    *(struct coupon_counts *)heap_edit(heap, coupon->counts) = record->counts;
    coupon_set_definition(state, ref, &record->definition);
    return coupon->issued <= coupon->terms.stock;
}

#define COUNT_FIELD(member) FACT_NUMBER(struct coupon_kept, member, 0, COUPON_NUMBER_MAX)

static const struct fact_field coupon_fields[] = {
    COUPON_DEFINED_FIELDS,
    FACT_NUMBER(struct coupon_kept, definition.departed_ms, -1, TIME_MAX_MS),
    FACT_NUMBER(struct coupon_kept, serial, 1, UINT32_MAX),
    FACT_NUMBER(struct coupon_kept, standing, 0, DROPPED),
    COUNT_FIELD(issued),
    FACT_NUMBER(struct coupon_kept, pause, 0, COUPON_ALL_PAUSED),
    FACT_NUMBER(struct coupon_kept, stock_is_set, 0, 1),
    FACT_NUMBER(struct coupon_kept, today.number, -1, INT32_MAX),
    COUNT_FIELD(today.end_ms),
    COUNT_FIELD(today.first_grant),
    COUNT_FIELD(today.issued),
    COUNT_FIELD(counts.held),
    COUNT_FIELD(counts.used),
    COUNT_FIELD(counts.expired),
    COUNT_FIELD(counts.departed),
    COUNT_FIELD(counts.tallies),
    COUNT_FIELD(counts.last_ended_ms),
};

_Static_assert(offsetof(struct coupon_kept, definition) == 0, "the shared fields lie alike");

static const struct fact_type coupon_kept = {0xd1, FIELDS(coupon_fields), .load = load_coupon};

/* Scopes are stored as the facts that would build them. A change names its coupon first. */
static void put_change(struct saver *saver, const struct fact_type *type, shm_ref coupon,
                       struct bytes store, struct bytes product)
{
    saver_put(saver, type,
              &(struct scope_change){coupon_name(saver_peek(saver, coupon)), store, product});
}

static void save_product(struct saver *saver, shm_ref ref, shm_ref coupon)
{
    put_change(saver, &scope_listed, coupon, (struct bytes){0}, saver_text(saver, ref));
}

static void save_store(struct saver *saver, shm_ref ref, shm_ref coupon)
{
    put_change(saver, &scope_listed, coupon, text_at(saver_peek(saver, ref), sizeof(struct store)),
               (struct bytes){0});
}

/* A guest is filed again by the first rule that includes anything. */
static void save_store_unless_guest(struct saver *saver, shm_ref ref, shm_ref coupon)
{
    shm_ref scope = ((const struct coupon *)saver_peek(saver, coupon))->scope;
    struct bytes name = text_at(saver_peek(saver, ref), sizeof(struct store));
    if (!reach_in(&saver->view, scope, name).site.is_guest)
        save_store(saver, ref, coupon);
}

struct site_begun {
    struct bytes coupon, store;
    int64_t rules;
};

static const struct fact_type site_begun;

/* The store's rules follow. */
static bool load_site(struct loader *loader, const void *data)
{
    const struct site_begun *record = data;
    struct state *state = loader->state;
    loader->subject = coupon_find(&state->heap.latest, state->root, record->coupon);
    text_store(&loader->name, 0, record->store);
    return loader->subject && loader_begin_run(loader, &site_begun, record->rules);
}

static const struct fact_field site_fields[] = {
    FACT_NAME(struct site_begun, coupon),
    FACT_NAME(struct site_begun, store),
    FACT_NUMBER(struct site_begun, rules, 1, SCOPE_RULES_MAX),
};

static const struct fact_type site_begun = {0xd2, FIELDS(site_fields), .load = load_site};

/* One without a verdict overturns the lists. */
static bool load_rule(struct loader *loader, const void *data)
{
    struct state *state = loader->state;
    if (!loader_take(loader, &site_begun))
        return false;
    struct scope_ruled fact = *(const struct scope_ruled *)data;
    fact.pair.coupon = coupon_name(heap_peek(&state->heap, loader->subject));
    fact.pair.store = text_at(&loader->name, 0);
    return fact.verdict == UNSET ? scope_flipped.apply(state, &fact.pair)
                                 : scope_ruled.apply(state, &fact);
}

static const struct fact_field rule_fields[] = {
    FACT_NAME(struct scope_ruled, pair.product),
    FACT_OPTIONAL(struct scope_ruled, verdict, VERDICT_INCLUDED, VERDICT_EXCLUDED),
};

static const struct fact_type rule_kept = {0xd3, FIELDS(rule_fields), .load = load_rule};

static void save_rule(struct saver *saver, shm_ref ref, shm_ref coupon)
{
    (void)coupon;
    const struct scope_rule *rule = saver_peek(saver, ref);
    saver_put(saver, &rule_kept,
              &(struct scope_ruled){{.product = text_at(rule, sizeof *rule)}, rule->verdict});
}

static void save_site(struct saver *saver, shm_ref ref, shm_ref coupon)
{
    const struct site *site = saver_peek(saver, ref);
    saver_put(saver, &site_begun,
              &(struct site_begun){coupon_name(saver_peek(saver, coupon)),
                                   text_at(site, sizeof *site), site->rules.count});
    saver_index(saver, &site->rules, save_rule, coupon);
}

static void save_swap(struct saver *saver, shm_ref ref, shm_ref coupon)
{
    saver_put(saver, &scope_swapped,
              &(struct coupon_named){coupon_name(saver_peek(saver, coupon))});
    saver_index(saver, &((const struct coupon_scope *)saver_peek(saver, ref))->sites, save_site,
                coupon);
}

/* A spare's rules are left out: it has some only once it is on its way out. */
static void save_scope(struct saver *saver, shm_ref ref, shm_ref coupon_at)
{
    const struct coupon *coupon = saver_peek(saver, coupon_at);
    const struct coupon_scope *scope = saver_peek(saver, ref);
    bool is_spare = ref == coupon->spare;
    saver_put(saver, &scope_begun, &(struct scope_begun){coupon_name(coupon), scope->all_products});
    saver_index(saver, &scope->products, save_product, coupon_at);
    saver_index(saver, &scope->stores, is_spare ? save_store : save_store_unless_guest, coupon_at);
    if (!is_spare)
        saver_then(saver, save_swap, ref, coupon_at);
}

static void save_coupon(struct saver *saver, shm_ref ref, shm_ref subject)
{
    (void)subject;
    const struct coupon *coupon = saver_peek(saver, ref);
    enum standing standing = !coupon->dropped ? DEFINED
                             : coupon->spare  ? DROPPED_WITH_NAME
                                              : DROPPED;
    saver_put(
        saver, &coupon_kept,
        &(struct coupon_kept){{coupon_name(coupon), saver_text(saver, coupon->zone),
                               saver_text(saver, coupon->data), coupon->terms,
                               saver_text(saver, coupon->owner), coupon->departed_ms},
                              coupon->serial,
                              standing,
                              coupon->issued,
                              coupon->pause,
                              coupon->stock_is_set,
                              coupon->today,
                              *(const struct coupon_counts *)saver_peek(saver, coupon->counts)});
    saver_then(saver, save_scope, coupon->scope, ref);
    saver_then(saver, save_scope, coupon->spare, ref);
}

static const struct fact_type wallets_begun;

static bool load_wallets(struct loader *loader, const void *data)
{
    return loader_begin_packed_lists(
        loader, &wallets_begun, &state_edit_root(loader->state)->wallets,
        ((const struct packed_lists_begun *)data)->count, sizeof(struct tally));
}

static const struct fact_type wallets_begun = {0xd4, FIELDS(packed_lists_begun_fields),
                                               .load = load_wallets};

static void *add_entry(struct loader *loader, int64_t serial, int64_t state, size_t size)
{
    shm_ref coupon = coupon_find_serial(loader->state, (uint32_t)serial);
    struct wallet_entry *entry = coupon ? loader_add_entry(loader, &wallets_begun, size) : NULL;
    if (entry)
        *entry = (struct wallet_entry){entry->size, (uint8_t)state, .coupon = coupon};
    return entry;
}

struct grant_kept {
    int64_t serial, state, id, claimed_ms, expires_ms;
    struct bytes request_id;
};

static bool load_grant(struct loader *loader, const void *data)
{
    const struct grant_kept *record = data;
    struct grant *grant =
        add_entry(loader, record->serial, record->state, sizeof *grant + record->request_id.size);
    if (!grant)
        return false;
    grant->id = uint48_of(record->id);
    grant->claimed = uint48_of(record->claimed_ms);
    grant->expires = uint48_of(record->expires_ms);
    text_store(grant, offsetof(struct grant, request_size), record->request_id);
    loader->link = &grant->orders;
    return true;
}

static const struct fact_field grant_fields[] = {
    FACT_NUMBER(struct grant_kept, serial, 1, UINT32_MAX),
    FACT_NUMBER(struct grant_kept, state, 0, HOTSHELF_GRANT_EXPIRED),
    FACT_NUMBER(struct grant_kept, id, 1, UINT48_MAX),
    FACT_NUMBER(struct grant_kept, claimed_ms, 0, TIME_MAX_MS),
    FACT_OPTIONAL(struct grant_kept, expires_ms, 0, TIME_MAX_MS),
    FACT_NAME(struct grant_kept, request_id),
};

static const struct fact_type grant_kept = {0xd5, FIELDS(grant_fields), .load = load_grant};

/* A grant's orders follow it, newest first. */
struct order_kept {
    struct bytes order;
    int64_t time_ms, refunded, refunds;
};

static const struct fact_type order_kept;

static bool load_order(struct loader *loader, const void *data)
{
    const struct order_kept *record = data;
    if (loader->previous != &grant_kept && loader->previous != &order_kept)
        return false;
    struct order *order =
        text_alloc(&loader->state->heap, sizeof *order, record->order, loader->link);
    *order = (struct order){record->time_ms, 0, (uint16_t)record->refunds, record->refunded};
    loader->link = &order->before;
    return true;
}

static const struct fact_field order_fields[] = {
    FACT_NAME(struct order_kept, order),
    FACT_NUMBER(struct order_kept, time_ms, 0, TIME_MAX_MS + 1),
    FACT_NUMBER(struct order_kept, refunded, 0, 1),
    FACT_NUMBER(struct order_kept, refunds, 0, UINT16_MAX),
};

static const struct fact_type order_kept = {0xd6, FIELDS(order_fields), .load = load_order};

struct tally_kept {
    int64_t serial, claims, day, claims_that_day;
};

static bool load_tally(struct loader *loader, const void *data)
{
    const struct tally_kept *record = data;
    struct tally *tally = add_entry(loader, record->serial, WALLET_TALLY, sizeof *tally);
    if (tally)
        *tally = (struct tally){tally->entry, (int32_t)record->day, uint48_of(record->claims),
                                uint48_of(record->claims_that_day)};
    return tally != NULL;
}

static const struct fact_field tally_fields[] = {
    FACT_NUMBER(struct tally_kept, serial, 1, UINT32_MAX),
    FACT_NUMBER(struct tally_kept, claims, 1, UINT48_MAX),
    FACT_NUMBER(struct tally_kept, day, -1, INT32_MAX),
    FACT_NUMBER(struct tally_kept, claims_that_day, 0, UINT48_MAX),
};

static const struct fact_type tally_kept = {0xd7, FIELDS(tally_fields), .load = load_tally};

static void save_order(struct saver *saver, shm_ref ref, shm_ref subject)
{
    const struct order *order = saver_peek(saver, ref);
    saver_put(saver, &order_kept,
              &(struct order_kept){text_at(order, sizeof *order), order->time_ms, order->refunded,
                                   order->refunds});
    saver_then(saver, save_order, order->before, subject);
}

static void save_entry(struct saver *saver, struct bytes bytes, shm_ref subject)
{
    const struct wallet_entry *entry = (const void *)bytes.data;
    int64_t serial = ((const struct coupon *)saver_peek(saver, entry->coupon))->serial;
    if (entry->state == WALLET_TALLY) {
        const struct tally *tally = (const struct tally *)entry;
        saver_put(saver, &tally_kept,
                  &(struct tally_kept){serial, uint48_value(tally->claims), tally->day,
                                       uint48_value(tally->claims_that_day)});
        return;
    }
    const struct grant *grant = (const struct grant *)entry;
    saver_put(saver, &grant_kept,
              &(struct grant_kept){serial, entry->state, uint48_value(grant->id),
                                   uint48_value(grant->claimed), uint48_value(grant->expires),
                                   grant_request_id(grant)});
    saver_then(saver, save_order, grant->orders, subject);
}

static void save_wallets(struct saver *saver, shm_ref ref, shm_ref subject)
{
    const struct root *root = saver_peek(saver, ref);
    saver_put(saver, &wallets_begun, &(struct packed_lists_begun){root->wallets.index.count});
    saver_packed_lists(saver, &root->wallets, save_entry, subject);
}

static void save(struct saver *saver, shm_ref ref, shm_ref subject)
{
    const struct root *root = saver_peek(saver, ref);
    const struct coupon_lists *lists = saver_peek(saver, root->coupon_lists);
    saver_put(saver, &coupons_begun,
              &(struct coupons_begun){root->last_grant, lists->last_serial, lists->reviews_wanted,
                                      lists->reviews_done});
    saver_tree(saver, &lists->by_serial, save_coupon, subject);
    saver_then(saver, save_wallets, ref, subject);
}

static const struct fact_type *const records[] = {
    &coupons_begun, &coupon_kept,   &scope_begun, &scope_listed, &scope_swapped, &site_begun,
    &rule_kept,     &wallets_begun, &grant_kept,  &order_kept,   &tally_kept,
};

const struct saved_form coupon_saved_form = {save, records, COUNT_OF(records)};
