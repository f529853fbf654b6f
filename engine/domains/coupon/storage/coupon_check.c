#include "engine/domains/coupon/storage/coupon_check.h"

#include "engine/domains/coupon/model/blocks.h"
#include "engine/domains/coupon/model/claim_limits.h"
#include "engine/domains/coupon/model/escrow.h"
#include "engine/domains/coupon/model/scope.h"

#include <stdlib.h>

/* What the wallets add up to, for one coupon. */
struct wallet_totals {
    int64_t grants[WALLET_FORGOTTEN]; /* by state */
    int64_t counting_entries, counted_claims, claimed_that_day;
};

struct check {
    const struct root *root;
    const struct coupon_lists *lists;
    struct wallet_totals *all_totals; /* in order of serial */
    uint64_t index_entries;           /* that the scopes need, less those that the stores have */
    uint32_t listed, named, ending, staging, redating;
};

static struct wallet_totals *totals_of(struct audit *audit, const struct check *check, shm_ref ref)
{
    const struct coupon *coupon = audit_peek(audit, ref, sizeof *coupon);
    if (!coupon || !audit_peek(audit, coupon->summary, sizeof(struct coupon_summary)))
        return NULL;
    const struct tree *all = &check->lists->by_serial;
    uint32_t rank = tree_rank(&audit->heap->latest, all, &(struct tree_key){coupon->serial}, 0);
    struct tree_entry entry = {0};
    tree_range(&audit->heap->latest, all, rank, 1, &entry);
    return audit_that(audit, entry.item == ref && coupon->serial <= check->lists->last_serial,
                      "a coupon is not indexed under its serial")
               ? &check->all_totals[rank]
               : NULL;
}

static void check_orders(struct audit *audit, const struct grant *grant)
{
    const struct order *order = NULL;
    for (shm_ref ref = grant->orders; ref; ref = order->before) {
        if (!(order = text_claim(audit, ref, sizeof *order)))
            return;
        audit_that(audit, order->refunded || ref == grant->orders, "a grant has two orders");
    }
    struct grant_life life = grant_stored(&audit->heap->latest, grant);
    order = heap_peek(audit->heap, grant->orders);
    audit_that(audit, !grant_is_taken(&life) || (grant->orders && !order->refunded),
               "a grant is held or used by no order");
}

static int64_t check_entry(struct audit *audit, const void *data, void *context)
{
    const struct check *check = context;
    const struct wallet_entry *entry = data;
    struct wallet_totals *totals = totals_of(audit, check, entry->coupon);
    if (!totals ||
        !audit_that(audit, entry->state <= WALLET_CLAIM_COUNTS, "a grant is in no known state"))
        return UNSET;
    const struct coupon *coupon = heap_peek(audit->heap, entry->coupon);
    struct claims claims = {0};
    limits_count(heap_peek(audit->heap, coupon->summary), entry, &claims);
    totals->claimed_that_day += claims.that_day;
    if (entry->state >= WALLET_FORGOTTEN) {
        totals->counting_entries++;
        totals->counted_claims += claims.all;
    } else {
        totals->grants[entry->state]++;
        check_orders(audit, data);
    }
    bool in_rescan = check->lists->rescans_done != check->lists->rescans_wanted;
    uint32_t behind = grant_changes_behind(entry, &coupon->expiry);
    audit_that(audit, behind <= coupon->expiry.pending, "a grant has missed a change of expiry");
    if (audit->fault || (in_rescan && (entry->state > HOTSHELF_GRANT_HELD || behind > 0)))
        return UNSET;
    int64_t due_ms = wallet_entry_due_ms(audit->heap, entry);
    return behind > 0 ? 0 : MAX(due_ms, check->root->time_ms);
}

static void check_counts(struct audit *audit, const struct coupon *coupon,
                         const struct coupon_counts *counts, const struct wallet_totals *totals)
{
    const int64_t *grants = totals->grants;
    int64_t unused = grants[HOTSHELF_GRANT_EXPIRED] + grants[HOTSHELF_GRANT_REVOKED];
    int64_t finished = grants[HOTSHELF_GRANT_USED] + unused;
    audit_that(audit, coupon->issued <= coupon->options.stock, "a coupon is oversold");
    audit_that(audit,
               grants[HOTSHELF_GRANT_HELD] == counts->held &&
                   grants[HOTSHELF_GRANT_USED] <= counts->used &&
                   unused + counts->of_unknown_end <= counts->expired &&
                   finished + counts->departed == counts->used + counts->expired &&
                   grants[HOTSHELF_GRANT_READY] + counts->held + finished + counts->departed ==
                       coupon->issued &&
                   totals->counting_entries == counts->counting_entries,
               "a coupon's counts disagree with the wallets");
    audit_that(audit,
               !coupon_needs_claim_counts(coupon) ||
                   (totals->counted_claims + counts->uncounted == counts->departed &&
                    (coupon->escrow || /* a day's claims stay where they were made */
                     (totals->claimed_that_day <= coupon->today.issued &&
                      totals->claimed_that_day + counts->uncounted >= coupon->today.issued))),
               "a coupon's limits have lost count of its claims");
}

static void check_escrow(struct audit *audit, const struct coupon *coupon)
{
    const struct escrow *escrow =
        coupon->escrow ? audit_claim(audit, coupon->escrow, sizeof *escrow) : NULL;
    if (!escrow)
        return;
    audit_that(audit, escrow_holding(&escrow->state, coupon) >= 0,
               "a shard has spent stock that it was not lent");
    if (escrow->ledger)
        audit_claim(audit, escrow->ledger, escrow->rows * sizeof(struct ledger_row));
}

/* A coupon's scope, as its stores are visited. */
struct scope_check {
    struct check *check;
    const struct coupon *coupon;
    const struct coupon_scope *counted; /* the other scope, if its stores are counted already */
    uint32_t rules;
};

static void check_indexed(struct audit *audit, shm_ref ref, void *context)
{
    const struct scope_check *scope = context;
    const struct store *store = audit_peek(audit, ref, sizeof *store + TEXT_PREFIX);
    if (!store)
        return;
    struct view *view = &audit->heap->latest;
    struct tree_key key = coupon_key(coupon_name(scope->coupon));
    struct tree_entry entry = {0};
    tree_range(view, &store->summaries, tree_rank(view, &store->summaries, &key, 0), 1, &entry);
    audit_that(audit, entry.item == scope->coupon->summary,
               "a store does not index a coupon that names it");
    scope->check->index_entries += !scope->counted || !index_find(view, &scope->counted->stores,
                                                                  text_at(store, sizeof *store));
}

static void claim_name(struct audit *audit, shm_ref ref, void *context)
{
    (void)context;
    text_claim(audit, ref, 0);
}

/* What the rules of a ruleset add up to. */
struct rule_totals {
    uint32_t included, excluded, of_every_product;
};

static void check_rule(struct audit *audit, shm_ref ref, void *context)
{
    struct rule_totals *totals = context;
    const struct scope_rule *rule = text_claim(audit, ref, sizeof *rule);
    if (!rule)
        return;
    if (text_at(rule, sizeof *rule).size == 0) {
        totals->of_every_product = rule->verdict;
        return;
    }
    totals->included += rule->verdict == VERDICT_INCLUDED;
    totals->excluded += rule->verdict == VERDICT_EXCLUDED;
}

static void check_ruleset(struct audit *audit, shm_ref ref, void *context)
{
    const struct ruleset *ruleset = text_claim(audit, ref, sizeof *ruleset);
    if (!ruleset)
        return;
    struct rule_totals totals = {0};
    index_check(audit, &ruleset->rules, check_rule, &totals);
    audit_that(
        audit,
        ruleset->rules.count > 0 && ruleset->included == totals.included &&
            ruleset->withdrawn <= totals.excluded && ruleset->verdict == totals.of_every_product &&
            ruleset->rules.count == totals.included + totals.excluded + (ruleset->verdict != 0),
        "a store miscounts its rules");
    ((struct scope_check *)context)->rules += ruleset->rules.count;
}

static void check_scope(struct audit *audit, shm_ref ref, struct scope_check *check)
{
    const struct coupon_scope *scope = ref ? audit_claim(audit, ref, sizeof *scope) : NULL;
    if (!scope)
        return;
    check->rules = 0;
    index_check(audit, &scope->stores, check_indexed, check);
    index_check(audit, &scope->products, claim_name, NULL);
    index_check(audit, &scope->rulesets, check_ruleset, check);
    audit_that(audit, check->rules == scope->rules, "a scope miscounts its rules");
    check->counted = scope;
}

static void check_summary(struct audit *audit, shm_ref ref, const struct coupon *coupon)
{
    const struct coupon_summary *summary = text_claim(audit, coupon->summary, SUMMARY_NAME_OFFSET);
    if (!summary)
        return;
    struct coupon_summary derived;
    coupon_summary_derive(audit->heap, ref, &derived);
    audit_that(audit,
               bytes_equal((struct bytes){(const char *)summary, sizeof *summary},
                           (struct bytes){(const char *)&derived, sizeof derived}) &&
                   bytes_equal(text_at(summary, SUMMARY_NAME_OFFSET), coupon_name(coupon)),
               "a coupon's summary is out of date");
}

static void check_expiry(struct audit *audit, shm_ref ref, const struct coupon_expiry *expiry,
                         struct check *check)
{
    audit_that(audit, !expiry->changes == !expiry->pending && expiry->pending <= EXPIRY_CHANGES_MAX,
               "a coupon miscounts its changes of expiry");
    const struct expiry_changes *changes =
        expiry->changes ? audit_claim(audit, expiry->changes, sizeof *changes) : NULL;
    if (changes)
        deadline_index_check_record(audit, &check->lists->redating,
                                    (struct deadline){changes->rescan, ref});
    check->redating += changes != NULL;
}

static int64_t check_block(struct audit *audit, const void *entry, void *context)
{
    (void)context;
    const struct block *block = entry;
    return audit_that(audit, block->size == sizeof *block, "a block has the wrong size")
               ? block->until_ms
               : UNSET;
}

static void check_coupon(struct audit *audit, shm_ref ref, struct check *check)
{
    const struct coupon *coupon = text_claim(audit, ref, sizeof *coupon);
    struct wallet_totals *totals = coupon ? totals_of(audit, check, ref) : NULL;
    const struct coupon_counts *counts =
        totals ? audit_claim(audit, coupon->counts, sizeof *counts) : NULL;
    if (!counts)
        return;
    check_counts(audit, coupon, counts, totals);
    check_escrow(audit, coupon);
    const shm_ref texts[] = {coupon->zone, coupon->data, coupon->owner, coupon->stack};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i])
            text_claim(audit, texts[i], 0);
    struct scope_check scopes = {check, coupon};
    check_scope(audit, coupon->scope, &scopes);
    check_scope(audit, coupon->staged_scope, &scopes);
    check_summary(audit, ref, coupon);
    check_expiry(audit, ref, &coupon->expiry, check);
    if (coupon->staged_scope)
        deadline_index_check_record(audit, &check->lists->staging, (struct deadline){0, ref});
    if (coupon->options.end_ms != UNSET)
        deadline_index_check_record(audit, &check->lists->ends,
                                    (struct deadline){coupon->options.end_ms, ref});
    check->ending += coupon->options.end_ms != UNSET;
    check->named += !coupon->dropped || coupon->staged_scope;
    check->staging += coupon->staged_scope != 0;
    check->listed += !coupon->dropped;
}

static void check_name(struct audit *audit, shm_ref ref, void *context)
{
    const struct coupon *coupon = heap_peek(audit->heap, ref);
    if (totals_of(audit, context, ref))
        audit_that(audit, !coupon->dropped || coupon->staged_scope,
                   "a dropped coupon has kept its name");
}

static void check_store(struct audit *audit, shm_ref ref, void *context)
{
    const struct store *store = text_claim(audit, ref, sizeof *store);
    if (!store || !audit_that(audit, store->summaries.count > 0, "a store indexes no coupon"))
        return;
    tree_check(audit, &store->summaries);
    ((struct check *)context)->index_entries -= store->summaries.count;
}

void coupon_check(struct audit *audit, const struct root *root)
{
    const struct coupon_lists *lists = audit_claim(audit, root->coupon_lists, sizeof *lists);
    if (!lists)
        return;
    struct check check = {root, lists,
                          calloc(lists->by_serial.count + (size_t)1, sizeof(struct wallet_totals))};
    if (!check.all_totals) {
        audit_that(audit, false, "out of memory for the check");
        return;
    }
    tree_check(audit, &lists->by_serial);
    packed_list_check(audit, &root->wallets, check_entry, &check);
    index_check(audit, &lists->stores, check_store, &check);
    index_check(audit, &root->coupons, check_name, &check);
    struct tree_entry entry;
    for (uint32_t rank = 0;
         !audit->fault && tree_range(&audit->heap->latest, &lists->by_serial, rank, 1, &entry);
         rank++)
        check_coupon(audit, entry.item, &check);
    tree_check(audit, &lists->by_name);
    deadline_index_check(audit, &lists->ends, check.ending);
    deadline_index_check(audit, &lists->staging, check.staging);
    deadline_index_check(audit, &lists->redating, check.redating);
    packed_list_check(audit, &lists->blocks, check_block, NULL);
    audit_that(audit, check.named == root->coupons.count && check.listed == lists->by_name.count,
               "a coupon is not listed");
    audit_that(audit, check.index_entries == 0, "a store indexes a coupon that does not name it");
    free(check.all_totals);
}
