/* The catalog's side of the escrow: see escrow.h. ledger.h decides how much. */
#pragma once

#include "engine/domains/coupon/model/escrow.h"

/* To one shard. It has no effect there unless the coupon's definition is as recent as it says. */
struct stock_order {
    struct bytes coupon;
    int64_t born, defined;
    int64_t order, lent, keep;
    int64_t returned, spent; /* as the shard has reported them, in case it has lost writes since */
    struct grant_totals others;
    /* For a daily stock, or else UNSET: the lender's day, and the others' claims on it. */
    int64_t day, day_start_ms, day_end_ms, others_today;
};

/* From one shard. `lent` is what it has received. */
struct stock_report {
    struct bytes coupon;
    int64_t born, shard;
    struct ledger_row row;
    int64_t own_pause; /* if it is stronger than the catalog's */
    int64_t grants;    /* in a recount, its own and those that moves have brought; else UNSET */
};

extern const struct fact_type stock_ordered, stock_reported;

/* Lends only to a shard that is asking for news, so nothing goes to one that is known to be down.
 */
hotshelf_status lending_put_order(struct call *call, const struct coupon *coupon,
                                  struct news *news);
hotshelf_status lending_take_report(struct call *call, const void *data);

/* The most claims that are known of, in the whole cluster or a lone node. */
int64_t lending_count_issued(struct call *call, const struct coupon *coupon);

/*
 * For a change of a coupon, which stalls until the shards have handed back their stock if they hold
 * more than those options allow or, with null, any. On a lone node it does nothing.
 */
hotshelf_status lending_gather(struct call *call, const struct coupon *coupon,
                               const struct coupon_options *options);

/* Lends again whatever was gathered for a request that has not come back. */
void lending_end_gathering(struct call *call);
