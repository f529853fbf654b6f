/* The lender's arithmetic and policy, for one coupon. It changes nothing. */
#pragma once

#include "engine/domains/coupon/model/escrow.h"

struct ledger {
    const struct ledger_row *rows;
    uint32_t count;
    int64_t stock, day_stock;   /* the second may be UNSET */
    int64_t now_ms, day_end_ms; /* by the lender's clock; only for a daily stock */
    uint64_t borrowers;         /* a bit for each shard that has slots */
    uint64_t present;           /* a bit for each that has been heard from lately */
    bool is_gathering;
};

struct ledger_sums {
    struct grant_totals totals;
    int64_t today;   /* claims that are known to be today's */
    int64_t holding; /* no less than all shards hold */
    int64_t unspent; /* no less than can still be claimed today */
    int64_t pool;    /* what may be lent. It is negative if too much has been */
};

struct ledger_sums ledger_sum(const struct ledger *ledger);

/* A shard's claims that are known to be today's. */
int64_t ledger_claims_today(const struct ledger *ledger, const struct ledger_row *row);

/* Zeros for a shard that has no row yet. */
struct ledger_row ledger_row_of(const struct ledger *ledger, int64_t shard);

/* That shard's row after the next order to it. It is unchanged if none is needed. */
struct ledger_row ledger_plan(const struct ledger *ledger, int64_t shard);

/* A row after a report, which may be older than one that it has had. */
struct ledger_row ledger_merge(struct ledger_row row, const struct ledger_row *report);
