#include "engine/domains/coupon/storage/coupon_checkpoint.h"

#include "engine/checkpoint/loader.h"
#include "engine/checkpoint/saver.h"
#include "engine/core/fact_codec.h"
#include "engine/domains/coupon/model/blocks.h"
#include "engine/domains/coupon/model/coupon_facts.h"
#include "engine/domains/coupon/model/coverage.h"
#include "engine/domains/coupon/model/escrow.h"
#include "engine/domains/coupon/model/expiry_changes.h"
#include "engine/domains/coupon/model/grant.h"
#include "engine/domains/coupon/model/scope_facts.h"

struct coupons_begun {
    int64_t last_grant, last_serial, rescans_wanted, rescans_done;
};

static bool load_coupons(struct loader *loader, const void *data)
{
    const struct coupons_begun *record = data;
    struct coupon_lists *lists = coupon_edit_lists(loader->state);
    state_edit_root(loader->state)->last_grant = record->last_grant;
    lists->last_serial = (uint32_t)record->last_serial;
    lists->rescans_wanted = (uint32_t)record->rescans_wanted;
    lists->rescans_done = (uint32_t)record->rescans_done;
    return lists->by_serial.count == 0;
}

static const struct fact_field coupons_fields[] = {
    FACT_NUMBER(struct coupons_begun, last_grant, 0, UINT48_MAX),
    FACT_NUMBER(struct coupons_begun, last_serial, 0, UINT32_MAX),
    FACT_NUMBER(struct coupons_begun, rescans_wanted, 0, UINT32_MAX),
    FACT_NUMBER(struct coupons_begun, rescans_done, 0, UINT32_MAX),
};

static const struct fact_type coupons_begun = {
    .code = 0xd0,
    FIELDS(coupons_fields),
    .load = load_coupons,
};

/* A dropped coupon keeps its name while stores index it, and its record while wallets need it. */
enum drop_stage { DEFINED, DROPPED_WITH_NAME, DROPPED };

struct coupon_kept {
    struct coupon_defined definition;
    int64_t serial, drop_stage, issued, pause, stock_is_set;
    struct coupon_day today;
    struct coupon_counts counts;
    int64_t retired;
};

static bool load_coupon(struct loader *loader, const void *data)
{
    const struct coupon_kept *record = data;
    struct state *state = loader->state;
    struct heap *heap = &state->heap;
    struct bytes name = record->definition.coupon;
    if (record->serial > coupon_lists_of(state)->last_serial ||
        coupon_find_serial(state, (uint32_t)record->serial) ||
        (record->drop_stage != DROPPED && index_find(&heap->latest, &state->root->coupons, name)))
        return false;
    shm_ref ref = coupon_add(state, name, (uint32_t)record->serial);
    struct coupon *coupon = heap_edit(heap, ref);
    if (record->drop_stage != DROPPED)
        index_insert(heap, &state_edit_root(state)->coupons, name, ref);
    coupon->dropped = record->drop_stage != DEFINED;
    if (!coupon->dropped)
        coupon_add_to_list(state, ref);
    coupon->issued = record->issued;
    coupon->pause = (uint8_t)record->pause;
    coupon->stock_is_set = record->stock_is_set;
    coupon->today = record->today;
    coupon->retired = record->retired == 1;
    struct coupon_counts *counts = heap_edit(heap, coupon->counts);
    *counts = record->counts;
    if (counts->end_given_ms == UNSET) /* an old record: it was no later than this */
        counts->end_given_ms = state->root->time_ms;
    if (counts->uncounted == UNSET || counts->of_unknown_end == UNSET)
        counts->uncounted = counts->of_unknown_end = 0;
    coupon_set_definition(state, ref, &record->definition);
    return coupon->issued <= coupon->options.stock;
}

#define COUNT_FIELD(member) FACT_NUMBER(struct coupon_kept, member, 0, COUPON_NUMBER_MAX)

static const struct fact_field coupon_fields[] = {
    COUPON_DEFINED_FIELDS,
    FACT_NUMBER(struct coupon_kept, definition.departed_ms, -1, TIME_MAX_MS),
    FACT_NUMBER(struct coupon_kept, serial, 1, UINT32_MAX),
    FACT_NUMBER(struct coupon_kept, drop_stage, 0, DROPPED),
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
    COUNT_FIELD(counts.counting_entries),
    COUNT_FIELD(counts.last_ended_ms),
    FACT_OPTIONAL(struct coupon_kept, counts.end_given_ms, 0, TIME_MAX_MS),
    FACT_OPTIONAL(struct coupon_kept, retired, 0, 1),
    COUPON_DEFINED_LATER_FIELDS,
    FACT_OPTIONAL(struct coupon_kept, counts.uncounted, -COUPON_NUMBER_MAX, COUPON_NUMBER_MAX),
    FACT_OPTIONAL(struct coupon_kept, counts.of_unknown_end, 0, COUPON_NUMBER_MAX),
};

_Static_assert(offsetof(struct coupon_kept, definition) == 0, "the shared fields lie alike");

static const struct fact_type coupon_kept = {
    .code = 0xd1,
    FIELDS(coupon_fields),
    .load = load_coupon,
};

/* A coupon's pending changes of expiry follow it, oldest first. */
struct expiry_change_kept {
    int64_t serial, rescan;
    struct expiry_change change;
};

static bool load_expiry_change(struct loader *loader, const void *data)
{
    const struct expiry_change_kept *record = data;
    shm_ref ref = coupon_find_serial(loader->state, (uint32_t)record->serial);
    return ref && loader->state->root->wallets.index.buckets.length == 0 &&
           expiry_changes_add(loader->state, ref, &record->change, record->rescan);
}

static const struct fact_field expiry_change_fields[] = {
    FACT_NUMBER(struct expiry_change_kept, serial, 1, UINT32_MAX),
    FACT_NUMBER(struct expiry_change_kept, rescan, 0, UINT32_MAX),
    FACT_NUMBER(struct expiry_change_kept, change.at_ms, 0, TIME_MAX_MS),
    FACT_NUMBER(struct expiry_change_kept, change.expires_ms, 0, TIME_MAX_MS),
    FACT_NUMBER(struct expiry_change_kept, change.departed_ms, -1, TIME_MAX_MS),
};

static const struct fact_type expiry_change_kept = {
    .code = 0xd8,
    FIELDS(expiry_change_fields),
    .load = load_expiry_change,
};

static void save_expiry_changes(struct saver *saver, const struct coupon *coupon)
{
    for (size_t i = 0; i < coupon->expiry.pending; i++) {
        const struct expiry_changes *changes = saver_peek(saver, coupon->expiry.changes);
        saver_put(saver, &expiry_change_kept,
                  &(struct expiry_change_kept){coupon->serial, changes->rescan, changes->each[i]});
    }
}

/* Scopes are stored as the facts that would build them. */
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

/* An unlisted store is left out: loading its first rule that includes anything indexes it again. */
static void save_store_if_listed(struct saver *saver, shm_ref ref, shm_ref coupon)
{
    shm_ref scope = ((const struct coupon *)saver_peek(saver, coupon))->scope;
    struct bytes name = text_at(saver_peek(saver, ref), sizeof(struct store));
    if (!coverage_in(&saver->view, scope, name).ruleset.is_unlisted)
        save_store(saver, ref, coupon);
}

struct ruleset_begun {
    struct bytes coupon, store;
    int64_t rules;
};

static const struct fact_type ruleset_begun;

/* The store's rules follow. */
static bool load_ruleset(struct loader *loader, const void *data)
{
    const struct ruleset_begun *record = data;
    struct state *state = loader->state;
    loader->subject = coupon_find(&state->heap.latest, state->root, record->coupon);
    text_store(&loader->name, 0, record->store);
    return loader->subject && loader_begin_run(loader, &ruleset_begun, record->rules);
}

static const struct fact_field ruleset_fields[] = {
    FACT_NAME(struct ruleset_begun, coupon),
    FACT_NAME(struct ruleset_begun, store),
    FACT_NUMBER(struct ruleset_begun, rules, 1, SCOPE_RULES_MAX),
};

static const struct fact_type ruleset_begun = {
    .code = 0xd2,
    FIELDS(ruleset_fields),
    .load = load_ruleset,
};

/* An old record has no verdict: its rule reverses what the lists say. */
static bool load_rule(struct loader *loader, const void *data)
{
    struct state *state = loader->state;
    if (!loader_take(loader, &ruleset_begun))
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

static const struct fact_type rule_kept = {
    .code = 0xd3,
    FIELDS(rule_fields),
    .load = load_rule,
};

static void save_rule(struct saver *saver, shm_ref ref, shm_ref coupon)
{
    (void)coupon;
    const struct scope_rule *rule = saver_peek(saver, ref);
    saver_put(saver, &rule_kept,
              &(struct scope_ruled){{.product = text_at(rule, sizeof *rule)}, rule->verdict});
}

static void save_ruleset(struct saver *saver, shm_ref ref, shm_ref coupon)
{
    const struct ruleset *ruleset = saver_peek(saver, ref);
    saver_put(saver, &ruleset_begun,
              &(struct ruleset_begun){coupon_name(saver_peek(saver, coupon)),
                                      text_at(ruleset, sizeof *ruleset), ruleset->rules.count});
    saver_index(saver, &ruleset->rules, save_rule, coupon);
}

static void save_swap(struct saver *saver, shm_ref ref, shm_ref coupon)
{
    saver_put(saver, &scope_swapped,
              &(struct coupon_named){coupon_name(saver_peek(saver, coupon))});
    saver_index(saver, &((const struct coupon_scope *)saver_peek(saver, ref))->rulesets,
                save_ruleset, coupon);
}

/* A staged scope's rules are left out: it has some only when it is an old scope being removed. */
static void save_scope(struct saver *saver, shm_ref ref, shm_ref coupon_at)
{
    const struct coupon *coupon = saver_peek(saver, coupon_at);
    const struct coupon_scope *scope = saver_peek(saver, ref);
    bool is_staged = ref == coupon->staged_scope;
    saver_put(saver, &scope_begun, &(struct scope_begun){coupon_name(coupon), scope->all_products});
    saver_index(saver, &scope->products, save_product, coupon_at);
    saver_index(saver, &scope->stores, is_staged ? save_store : save_store_if_listed, coupon_at);
    if (!is_staged)
        saver_then(saver, save_swap, ref, coupon_at);
}

static void save_escrow(struct saver *saver, shm_ref ref, shm_ref coupon)
{
    const struct escrow *escrow = saver_peek(saver, ref);
    struct bytes name = coupon_name(saver_peek(saver, coupon));
    saver_put(saver, &escrow_changed, &(struct escrow_changed){name, escrow->state, UNSET});
    const struct ledger_row *rows = saver_peek(saver, escrow->ledger);
    for (uint32_t i = 0; i < escrow->rows; i++)
        saver_put(saver, &ledger_changed, &(struct ledger_changed){name, i, rows[i]});
}

static void save_coupon(struct saver *saver, shm_ref ref, shm_ref subject)
{
    (void)subject;
    const struct coupon *coupon = saver_peek(saver, ref);
    enum drop_stage drop_stage = !coupon->dropped       ? DEFINED
                                 : coupon->staged_scope ? DROPPED_WITH_NAME
                                                        : DROPPED;
    saver_put(saver, &coupon_kept,
              &(struct coupon_kept){
                  .definition = coupon_describe(&saver->view, coupon),
                  .serial = coupon->serial,
                  .drop_stage = drop_stage,
                  .issued = coupon->issued,
                  .pause = coupon->pause,
                  .stock_is_set = coupon->stock_is_set,
                  .today = {coupon->today.number, coupon->today.end_ms, coupon->today.issued},
                  .counts = *(const struct coupon_counts *)saver_peek(saver, coupon->counts),
                  .retired = coupon->retired,
              });
    save_expiry_changes(saver, coupon);
    saver_then(saver, save_escrow, coupon->escrow, ref);
    saver_then(saver, save_scope, coupon->scope, ref);
    saver_then(saver, save_scope, coupon->staged_scope, ref);
}

static const struct fact_type wallets_begun;

static bool load_wallets(struct loader *loader, const void *data)
{
    return loader_begin_packed_lists(
        loader, &wallets_begun, &state_edit_root(loader->state)->wallets,
        ((const struct packed_lists_begun *)data)->count, sizeof(struct claim_counts));
}

static const struct fact_type wallets_begun = {
    .code = 0xd4,
    FIELDS(packed_lists_begun_fields),
    .load = load_wallets,
};

static void *add_entry(struct loader *loader, int64_t serial, int64_t state, size_t size)
{
    shm_ref coupon = coupon_find_serial(loader->state, (uint32_t)serial);
    struct wallet_entry *entry = coupon ? loader_add_entry(loader, &wallets_begun, size) : NULL;
    if (entry)
        *entry = (struct wallet_entry){entry->size, (uint8_t)state, .coupon = coupon};
    return entry;
}

/* The bits of a stored grant's `marks`. Above them is how many changes of expiry it is behind. */
enum { MARK_LATEST_DAY = 1, MARK_IMPORTED = 2, MARK_TOUCHED = 4, MARK_BEHIND = 8 };

struct grant_kept {
    int64_t serial, state, id, claimed_ms, expires_ms;
    struct bytes request_id;
    int64_t ended_ms, marks;
};

/* When records had no marks, ids rose with time, and each coupon noted its day's first. */
static int64_t marks_of_old(const struct grant_kept *record, const struct coupon *coupon)
{
    return record->id >= coupon->today.first_grant ? MARK_LATEST_DAY : 0;
}

static bool load_grant(struct loader *loader, const void *data)
{
    const struct grant_kept *record = data;
    struct grant *grant =
        add_entry(loader, record->serial, record->state, sizeof *grant + record->request_id.size);
    if (!grant)
        return false;
    const struct coupon *coupon = heap_peek(&loader->state->heap, grant->entry.coupon);
    int64_t marks = record->marks == UNSET ? marks_of_old(record, coupon) : record->marks;
    int64_t behind = marks / MARK_BEHIND;
    grant->entry.generation = (uint64_t)(coupon->expiry.generation - behind) % EXPIRY_GENERATIONS;
    grant->entry.is_imported = (marks & MARK_IMPORTED) != 0;
    grant->entry.is_touched = (marks & MARK_TOUCHED) != 0;
    grant->id = record->id;
    grant->claimed = uint48_of(record->claimed_ms);
    grant->expires = uint48_of(record->expires_ms);
    grant->ended = uint48_of(record->ended_ms);
    grant_set_day(grant, coupon, marks & MARK_LATEST_DAY);
    grant_store_request_id(grant, record->request_id);
    loader->link = &grant->orders;
    return behind <= coupon->expiry.pending;
}

static int64_t marks_of(const struct grant *grant, const struct coupon *coupon)
{
    return MARK_LATEST_DAY * grant_is_of_latest_day(grant, coupon) +
           MARK_IMPORTED * grant->entry.is_imported + MARK_TOUCHED * grant->entry.is_touched +
           MARK_BEHIND * (int64_t)grant_changes_behind(&grant->entry, &coupon->expiry);
}

static const struct fact_field grant_fields[] = {
    FACT_NUMBER(struct grant_kept, serial, 1, UINT32_MAX),
    FACT_NUMBER(struct grant_kept, state, 0, WALLET_FORGOTTEN),
    FACT_NUMBER(struct grant_kept, id, 1, INT64_MAX),
    FACT_NUMBER(struct grant_kept, claimed_ms, 0, TIME_MAX_MS),
    FACT_OPTIONAL(struct grant_kept, expires_ms, 0, TIME_MAX_MS),
    FACT_NAME(struct grant_kept, request_id),
    FACT_OPTIONAL(struct grant_kept, ended_ms, 0, TIME_MAX_MS + 1),
    FACT_OPTIONAL(struct grant_kept, marks, 0, (MARK_BEHIND * EXPIRY_GENERATIONS) - 1),
};

FACT_CODEC(grant_fields);

static const struct fact_type grant_kept = {
    .code = 0xd5,
    FIELDS_WITH_CODEC(grant_fields),
    .load = load_grant,
};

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
    *order = (struct order){
        .time_ms = record->time_ms,
        .before = 0,
        .refunds = (uint16_t)record->refunds,
        .refunded = record->refunded,
    };
    loader->link = &order->before;
    return true;
}

static const struct fact_field order_fields[] = {
    FACT_NAME(struct order_kept, order),
    FACT_NUMBER(struct order_kept, time_ms, 0, TIME_MAX_MS + 1),
    FACT_NUMBER(struct order_kept, refunded, 0, 1),
    FACT_NUMBER(struct order_kept, refunds, 0, UINT16_MAX),
};

static const struct fact_type order_kept = {
    .code = 0xd6,
    FIELDS(order_fields),
    .load = load_order,
};

struct claim_counts_kept {
    int64_t serial, claims, day, claims_that_day;
};

static bool load_claim_counts(struct loader *loader, const void *data)
{
    const struct claim_counts_kept *record = data;
    struct claim_counts *claim_counts =
        add_entry(loader, record->serial, WALLET_CLAIM_COUNTS, sizeof *claim_counts);
    if (claim_counts)
        *claim_counts =
            (struct claim_counts){claim_counts->entry, (int32_t)record->day,
                                  uint48_of(record->claims), uint48_of(record->claims_that_day)};
    return claim_counts != NULL;
}

static const struct fact_field claim_counts_fields[] = {
    FACT_NUMBER(struct claim_counts_kept, serial, 1, UINT32_MAX),
    FACT_NUMBER(struct claim_counts_kept, claims, 1, UINT48_MAX),
    FACT_NUMBER(struct claim_counts_kept, day, -1, INT32_MAX),
    FACT_NUMBER(struct claim_counts_kept, claims_that_day, 0, UINT48_MAX),
};

static const struct fact_type claim_counts_kept = {
    .code = 0xd7,
    FIELDS(claim_counts_fields),
    .load = load_claim_counts,
};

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
    const struct coupon *coupon = saver_peek(saver, entry->coupon);
    int64_t serial = coupon->serial;
    if (entry->state == WALLET_CLAIM_COUNTS) {
        const struct claim_counts *claim_counts = (const struct claim_counts *)entry;
        saver_put(saver, &claim_counts_kept,
                  &(struct claim_counts_kept){serial, uint48_value(claim_counts->claims),
                                              claim_counts->day,
                                              uint48_value(claim_counts->claims_that_day)});
        return;
    }
    const struct grant *grant = (const struct grant *)entry;
    saver_put(saver, &grant_kept,
              &(struct grant_kept){
                  .serial = serial,
                  .state = entry->state,
                  .id = grant->id,
                  .claimed_ms = uint48_value(grant->claimed),
                  .expires_ms = uint48_value(grant->expires),
                  .request_id = grant_request_id(grant),
                  .ended_ms = uint48_value(grant->ended),
                  .marks = marks_of(grant, coupon),
              });
    saver_then(saver, save_order, grant->orders, subject);
}

static void save_wallets(struct saver *saver, shm_ref ref, shm_ref subject)
{
    const struct root *root = saver_peek(saver, ref);
    saver_put(saver, &wallets_begun, &(struct packed_lists_begun){root->wallets.index.count});
    saver_packed_lists(saver, &root->wallets, save_entry, subject);
}

static void save_block(struct saver *saver, shm_ref ref, shm_ref subject)
{
    (void)subject;
    struct packed_list_label label = packed_list_label(&saver->view, ref);
    saver_put(saver, &user_blocked, &(struct user_blocked){label.name, label.deadline});
}

static void save(struct saver *saver, shm_ref ref, shm_ref subject)
{
    const struct root *root = saver_peek(saver, ref);
    const struct coupon_lists *lists = saver_peek(saver, root->coupon_lists);
    saver_put(saver, &coupons_begun,
              &(struct coupons_begun){root->last_grant, lists->last_serial, lists->rescans_wanted,
                                      lists->rescans_done});
    saver_tree(saver, &lists->by_serial, save_coupon, subject);
    saver_index(saver, &lists->blocks.index, save_block, subject);
    saver_then(saver, save_wallets, ref, subject);
}

static const struct fact_type *const records[] = {
    &coupons_begun,     &coupon_kept,        &scope_begun,   &scope_listed,   &scope_swapped,
    &ruleset_begun,     &rule_kept,          &wallets_begun, &grant_kept,     &order_kept,
    &claim_counts_kept, &expiry_change_kept, &user_blocked,  &escrow_changed, &ledger_changed,
};

const struct saved_form coupon_saved_form = {
    .save = save, .records = records, .record_count = COUNT_OF(records)};
