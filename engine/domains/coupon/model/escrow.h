/*
 * A coupon on a shard. The catalog's shard lends its stock, and each shard spends only what it
 * holds, the catalog's own too. Both sides keep running totals, so a message may come twice.
 *
 * Daily stock needs no loans of its own. Whatever a shard holds counts as today's, whichever day
 * that is, and the catalog lends no more than today's stock has room for: see lending.h.
 */
#pragma once

#include "engine/domains/coupon/model/coupon.h"
#include "engine/sharding/sharding.h"

struct grant_totals {
    int64_t issued, held, used;
};

struct escrow_state {
    /* The catalog's versions that made it, and last changed each part. Zero is before them all. */
    int64_t born, defined, scoped, ruled, expired;
    int64_t expires_ms;    /* of that COUPON.EXPIRE */
    int64_t catalog_pause; /* a stronger one here is this shard's own, and yet to be reported */

    int64_t received, returned;
    int64_t order; /* the last that it has obeyed */

    /* What moves have added to the coupon's counts. Without it, all shards' counts add up. */
    struct grant_totals carried;

    /* The other shards', as far as they are known. Neither count of claims is ever too high. */
    struct grant_totals others;
    int64_t others_today, others_day_end_ms;
};

struct escrow {
    struct escrow_state state;
    shm_ref ledger; /* in the catalog's shard: a row for each shard, by its number */
    uint32_t rows;
};

struct ledger_row {
    int64_t lent;
    int64_t order, keep; /* the latest order, and how many it lets the shard keep, or UNSET */

    /* As the shard has last reported them. */
    int64_t returned, obeyed;
    struct grant_totals own;
    int64_t departed;
    int64_t that_day, day_end_ms; /* its claims on its latest day */
    int64_t day;                  /* that day's number */
    int64_t need;                 /* how many it has to hold for its stalled claims to run */
};

_Static_assert(sizeof(struct escrow) == 152 && sizeof(struct ledger_row) == 104, "shared layout");

/* The kinds of struct change. */
enum coupon_change { CHANGE_COUPON, CHANGE_SCOPE, CHANGE_RULE, CHANGE_DROP };

/* For the writer, and a coupon that has one. */
static inline const struct escrow_state *escrow_of(const struct heap *heap,
                                                   const struct coupon *coupon)
{
    return heap_peek(heap, coupon->escrow);
}

static inline int64_t escrow_spent(const struct escrow_state *escrow, const struct coupon *coupon)
{
    return coupon->issued - escrow->carried.issued;
}

static inline int64_t escrow_holding(const struct escrow_state *escrow, const struct coupon *coupon)
{
    return escrow->received - escrow->returned - escrow_spent(escrow, coupon);
}

/* In any view: of the whole cluster, or of a lone node. */
struct grant_totals coupon_totals(struct view *view, const struct coupon *coupon);

/* In the catalog's shard, or a lone node: the grants in wallets, as far as reported. */
int64_t coupon_count_in_wallets(const struct heap *heap, const struct coupon *coupon);

/*
 * In any view of the catalog's shard: `own` summed over all shards' reports, and their claims on
 * the latest day that has any. It leaves out the shard `but`, which may be UNSET.
 */
struct ledger_row escrow_sum_reports(struct view *view, const struct coupon *coupon, int64_t but);

/* For the writer: this shard's part of the ledger, as it stands. */
struct ledger_row escrow_own_row(const struct heap *heap, const struct coupon *coupon);

/* For applying facts. On a lone node, none of them does anything. */

/* Gives a coupon from before the cluster its escrow, if it has none yet. Null if it is dropped. */
struct escrow_state *escrow_edit(struct state *state, shm_ref ref);
struct ledger_row *escrow_edit_row(struct heap *heap, shm_ref ref, int64_t shard);
void escrow_free(struct heap *heap, struct coupon *coupon);

/* After the coupon's definition, pause or owner has changed, or it has been dropped. */
void escrow_note_defined(struct state *state, shm_ref ref, bool is_new);
void escrow_note_expired(struct state *state, shm_ref ref, int64_t expires_ms);
void escrow_note_scoped(struct state *state, shm_ref ref);
void escrow_note_ruled(struct state *state, shm_ref ref, struct bytes store, struct bytes product);

/* After its counts have changed. */
static inline void escrow_note_counts(struct state *state, const struct coupon *coupon)
{
    if (coupon->escrow)
        sharding_note_report(state, (struct change){DOMAIN_COUPON, CHANGE_COUPON, coupon->serial},
                             false);
}

struct escrow_changed {
    struct bytes coupon;
    struct escrow_state state;
    int64_t day; /* if not UNSET, the day that ends at `others_day_end_ms` has begun */
};

struct ledger_changed {
    struct bytes coupon;
    int64_t shard;
    struct ledger_row row;
};

/* The first has a struct coupon_named. The last is applied in coupon_facts.c. */
extern const struct fact_type escrow_opened, escrow_changed, ledger_changed;

/* clang-format off */
// NOLINTBEGIN(bugprone-macro-parentheses): `member` is a path within a struct
#define ESCROW_TOTAL(type, member) FACT_NUMBER(type, member, 0, INT64_MAX / 128)
#define ESCROW_SHARE(type, member) FACT_NUMBER(type, member, INT64_MIN / 128, INT64_MAX / 128)
#define ESCROW_STAMP(type, member) FACT_NUMBER(type, member, -1, CATALOG_VERSION_MAX)
#define REPORTED_FIELDS(type, row)                                                                 \
    FACT_NUMBER(type, row.lent, 0, LENT_MAX),                                                      \
    FACT_NUMBER(type, row.returned, 0, LENT_MAX),                                                  \
    ESCROW_TOTAL(type, row.obeyed),                                                                \
    FACT_NUMBER(type, row.own.issued, 0, COUPON_NUMBER_MAX),                                       \
    ESCROW_SHARE(type, row.own.held),                                                              \
    ESCROW_SHARE(type, row.own.used),                                                              \
    FACT_NUMBER(type, row.departed, 0, COUPON_NUMBER_MAX),                                         \
    FACT_NUMBER(type, row.that_day, 0, COUPON_NUMBER_MAX),                                         \
    FACT_NUMBER(type, row.day_end_ms, 0, TIME_MAX_MS + 2 * DAY_MS),                                \
    FACT_NUMBER(type, row.need, 0, COUPON_NUMBER_MAX)
// NOLINTEND(bugprone-macro-parentheses)
/* clang-format on */

/* With loans of at most LOAN_MAX, running totals take millions of recalls to reach this. */
#define LENT_MAX (INT64_MAX / 2)
#define LOAN_MAX INT64_C(1000000000000)
