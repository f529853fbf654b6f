#include "engine/coupon/coupon.h"

#include <stdlib.h>

void coupon_init(struct state *state)
{
    struct root *root = state_edit_root(state);
    root->coupons.name_offset = sizeof(struct coupon);
    shelves_init(&root->wallets);
}

const struct tally *wallet_find_tally(struct shelf_cursor *cursor, const struct coupon *coupon)
{
    for (const struct tally *tally; (tally = shelf_next(cursor));)
        if (tally->entry.type == WALLET_TALLY && tally->coupon_serial == coupon->serial)
            return tally;
    return NULL;
}

static bool apply_defined(struct state *state, const void *data)
{
    const struct coupon_defined *fact = data;
    struct root *root = state_edit_root(state);
    bool added;
    struct coupon *coupon = index_upsert(&state->heap, &root->coupons, fact->coupon, &added);
    if (added)
        coupon->serial = ++root->last_coupon;
    coupon->terms = fact->terms;
    text_replace(&state->heap, &coupon->zone, fact->zone);
    text_replace(&state->heap, &coupon->data, fact->data);
    return coupon->issued <= coupon->terms.stock;
}

static const struct fact_field defined_fields[] = {
    FACT_NAME(struct coupon_defined, coupon),
    FACT_NAME(struct coupon_defined, zone),
    FACT_TEXT(struct coupon_defined, data),
    FACT_NUMBER(struct coupon_defined, terms.stock, 0, COUPON_NUMBER_MAX),
    FACT_NUMBER(struct coupon_defined, terms.per_user, 1, COUPON_NUMBER_MAX),
    FACT_OPTIONAL(struct coupon_defined, terms.per_day, 1, COUPON_NUMBER_MAX),
    FACT_OPTIONAL(struct coupon_defined, terms.day_stock, 1, COUPON_NUMBER_MAX),
    FACT_OPTIONAL(struct coupon_defined, terms.start_ms, 0, TIME_MAX_MS),
    FACT_OPTIONAL(struct coupon_defined, terms.end_ms, 0, TIME_MAX_MS),
    FACT_OPTIONAL(struct coupon_defined, terms.valid_ms, 1, DURATION_MAX_MS),
    FACT_NUMBER(struct coupon_defined, terms.keep_ms, 0, DURATION_MAX_MS),
    FACT_NUMBER(struct coupon_defined, terms.type, 0, COUPON_PRODUCT),
    FACT_OPTIONAL(struct coupon_defined, terms.amount, 0, COUPON_NUMBER_MAX),
    FACT_OPTIONAL(struct coupon_defined, terms.percent, 1, COUPON_PERCENT_MAX),
    FACT_OPTIONAL(struct coupon_defined, terms.cap, 0, COUPON_NUMBER_MAX),
    FACT_OPTIONAL(struct coupon_defined, terms.min_spend, 0, COUPON_NUMBER_MAX),
    FACT_NUMBER(struct coupon_defined, terms.on_refund, 0, COUPON_KEEP),
    FACT_NUMBER(struct coupon_defined, terms.priority, INT32_MIN, INT32_MAX),
};

const struct fact_type coupon_defined = {0x50, FIELDS(defined_fields), apply_defined};

static void count_claim(struct heap *heap, struct root *root, const struct coupon *coupon,
                        const struct coupon_claimed *fact)
{
    struct shelf_cursor cursor;
    shelf_open(&cursor, &heap->latest, &root->wallets, fact->user);
    struct tally *tally = wallet_find_tally(&cursor, coupon)
                              ? shelf_edit(heap, cursor.place)
                              : shelf_append(heap, &root->wallets, fact->user, sizeof *tally, NULL);
    tally->entry.type = WALLET_TALLY;
    tally->coupon_serial = coupon->serial;
    tally->claims++;
    tally->claims_that_day = tally->day == fact->day ? tally->claims_that_day + 1 : 1;
    tally->day = fact->day;
}

static bool apply_claimed(struct state *state, const void *data)
{
    const struct coupon_claimed *fact = data;
    struct heap *heap = &state->heap;
    struct root *root = state_edit_root(state);
    shm_ref ref = index_find(&heap->latest, &root->coupons, fact->coupon);
    if (!ref || fact->id <= root->last_grant || fact->request_id.size > SHM_NAME_MAX)
        return false;
    root->last_grant = fact->id;

    struct coupon *coupon = heap_edit(heap, ref);
    coupon->issued++;
    coupon->issued_that_day = coupon->day == fact->day ? coupon->issued_that_day + 1 : 1;
    coupon->day = fact->day;
    count_claim(heap, root, coupon, fact);

    size_t id_size = fact->request_id.data ? TEXT_PREFIX + fact->request_id.size : 0;
    struct grant *grant =
        shelf_append(heap, &root->wallets, fact->user, sizeof *grant + id_size, NULL);
    grant->entry.type = WALLET_GRANT;
    grant->coupon = ref;
    grant->id = fact->id;
    grant->claimed_ms = root->time_ms;
    grant->expires_ms = fact->expires_ms;
    if (fact->request_id.data)
        text_store(grant, sizeof *grant, fact->request_id);
    return coupon->issued <= coupon->terms.stock;
}

static const struct fact_field claimed_fields[] = {
    FACT_NAME(struct coupon_claimed, coupon),
    FACT_NAME(struct coupon_claimed, user),
    FACT_TEXT(struct coupon_claimed, request_id),
    FACT_NUMBER(struct coupon_claimed, id, 1, INT64_MAX - 1),
    FACT_NUMBER(struct coupon_claimed, day, -1, INT32_MAX),
    FACT_OPTIONAL(struct coupon_claimed, expires_ms, 0, TIME_MAX_MS),
};

const struct fact_type coupon_claimed = {0x51, FIELDS(claimed_fields), apply_claimed};

/* What the wallets say of one coupon. */
struct census {
    int64_t grants, claims;
};

struct wallet_check {
    const struct root *root;
    struct census *by_serial;
};

static int64_t check_entry(struct audit *audit, const void *entry, void *context)
{
    const struct wallet_check *check = context;
    const struct tally *tally = entry;
    const struct grant *grant = entry;
    const struct coupon *coupon =
        grant->entry.type == WALLET_GRANT ? audit_peek(audit, grant->coupon, sizeof *coupon) : NULL;
    uint32_t serial = coupon ? coupon->serial : tally->coupon_serial;
    if (!audit_that(audit, serial <= check->root->last_coupon, "a wallet names an unknown coupon"))
        return UNSET;
    if (coupon)
        check->by_serial[serial].grants++;
    else
        check->by_serial[serial].claims += tally->claims;
    return UNSET;
}

static void check_coupon(struct audit *audit, shm_ref ref, void *context)
{
    const struct wallet_check *check = context;
    const struct coupon *coupon = text_claim(audit, ref, sizeof *coupon);
    if (!coupon || !audit_that(audit, coupon->serial <= check->root->last_coupon,
                               "a coupon has a serial from the future"))
        return;
    text_claim(audit, coupon->zone, 0);
    if (coupon->data)
        text_claim(audit, coupon->data, 0);
    struct census census = check->by_serial[coupon->serial];
    audit_that(audit, coupon->issued <= coupon->terms.stock, "a coupon is oversold");
    audit_that(audit, census.grants == coupon->issued && census.claims == coupon->issued,
               "a coupon's count disagrees with the wallets");
}

void coupon_check(struct audit *audit, const struct root *root)
{
    struct wallet_check check = {root,
                                 calloc(root->last_coupon + (size_t)1, sizeof(struct census))};
    if (audit_that(audit, check.by_serial != NULL, "out of memory for the check")) {
        shelf_check(audit, &root->wallets, check_entry, &check);
        index_check(audit, &root->coupons, check_coupon, &check);
    }
    free(check.by_serial);
}
