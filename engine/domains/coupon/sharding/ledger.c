#include "engine/domains/coupon/sharding/ledger.h"

static int64_t holding_of(const struct ledger_row *row)
{
    return MAX(row->lent - row->returned - row->own.issued, 0);
}

int64_t ledger_claims_today(const struct ledger *ledger, const struct ledger_row *row)
{
    return row->day_end_ms == ledger->day_end_ms ? row->that_day : 0;
}

/* Of a shard whose clock is in tomorrow already, any claim may have been today's. */
static int64_t most_claims_today(const struct ledger *ledger, const struct ledger_row *row)
{
    return row->day_end_ms <= ledger->now_ms       ? 0
           : row->day_end_ms == ledger->day_end_ms ? row->that_day
                                                   : row->own.issued;
}

/* Sums stop here, which is beyond any stock. */
static int64_t add(int64_t sum, int64_t more)
{
    return MIN(sum + more, COUPON_NUMBER_MAX);
}

struct ledger_sums ledger_sum(const struct ledger *ledger)
{
    struct ledger_sums sums = {0};
    int64_t most_today = 0;
    for (const struct ledger_row *row = ledger->rows; row < ledger->rows + ledger->count; row++) {
        sums.totals.issued = add(sums.totals.issued, row->own.issued);
        sums.totals.held += row->own.held;
        sums.totals.used += row->own.used;
        sums.today = add(sums.today, ledger_claims_today(ledger, row));
        sums.holding = add(sums.holding, holding_of(row));
        most_today = add(most_today, most_claims_today(ledger, row));
    }
    sums.unspent = ledger->stock - sums.totals.issued;
    sums.pool = sums.unspent - sums.holding;
    if (ledger->day_stock != UNSET) {
        sums.unspent = MIN(sums.unspent, ledger->day_stock - sums.today);
        sums.pool = MIN(sums.pool, ledger->day_stock - most_today - sums.holding);
    }
    sums.unspent = MAX(sums.unspent, 0);
    return sums;
}

struct ledger_row ledger_row_of(const struct ledger *ledger, int64_t shard)
{
    return shard < ledger->count ? ledger->rows[shard] : (struct ledger_row){.keep = UNSET};
}

static int64_t shortfall_of(const struct ledger_row *row, int64_t unspent)
{
    return MAX(MIN(row->need, unspent) - holding_of(row), 0);
}

/* Needs are met one at a time, in order, or two could each hold half of what both need. */
static int64_t shortfall_ahead_of(const struct ledger *ledger, int64_t shard, int64_t unspent)
{
    for (uint32_t i = 0; i < ledger->count; i++) {
        int64_t shortfall = shortfall_of(&ledger->rows[i], unspent);
        if (shortfall > 0 && (i == shard || ledger->present >> i & 1))
            return i == shard ? 0 : shortfall;
    }
    return 0;
}

static struct ledger_row recall(struct ledger_row row, int64_t keep)
{
    bool is_under_way = row.obeyed < row.order && row.keep <= keep;
    if (holding_of(&row) > keep && !is_under_way) {
        row.order++;
        row.keep = keep;
    }
    return row;
}

/*
 * Half of what is left is shared out, so shares shrink as stock runs low, and the last few units
 * are lent only to a claim that waits. A shard is refilled once it has spent a quarter of its
 * share, and hands back whatever is over twice that.
 */
struct ledger_row ledger_plan(const struct ledger *ledger, int64_t shard)
{
    struct ledger_row row = ledger_row_of(ledger, shard);
    struct ledger_sums sums = ledger_sum(ledger);
    if (ledger->is_gathering)
        return recall(row, 0);
    int64_t holding = holding_of(&row);
    int64_t pool = MAX(sums.pool, 0) - shortfall_ahead_of(ledger, shard, sums.unspent);
    int64_t shortfall = shortfall_of(&row, sums.unspent);
    /* A need that has been met stays so, or a loan could be recalled before its claim has run. */
    int64_t least = shortfall == 0 ? MIN(row.need, sums.unspent) : 0;
    if (pool < 0)
        return recall(row, MAX(holding - MAX(-pool, holding / 2), least));
    int64_t share = ledger->borrowers >> shard & 1
                        ? MIN(sums.unspent / 2 / __builtin_popcountll(ledger->borrowers), LOAN_MAX)
                        : 0;
    int64_t loan = shortfall > 0                  ? MIN(MAX(shortfall, share - holding), pool)
                   : holding <= share - share / 4 ? MIN(share - holding, pool / 2)
                                                  : 0;
    loan = MIN(loan, LENT_MAX - row.lent);
    if (loan > 0) {
        row.lent += loan;
        row.order++;
        row.keep = UNSET;
        return row;
    }
    return row.need == 0 && holding > 2 * share ? recall(row, share) : row;
}

/* `lent` and `order` are the lender's own, and rise here only if it has lost writes. */
struct ledger_row ledger_merge(struct ledger_row row, const struct ledger_row *report)
{
    if (report->own.issued < row.own.issued || report->returned < row.returned) {
        /* The shard has lost writes, or this is late. A new order tells it the true totals. */
        row.order += report->obeyed >= row.order;
        row.need = MIN(row.need, report->need); /* no recall would take back a need's units */
        return row;
    }
    struct ledger_row merged = *report;
    merged.lent = MAX(row.lent, report->lent);
    merged.order = MAX(row.order, report->obeyed);
    merged.keep = row.keep;
    merged.obeyed = MAX(row.obeyed, report->obeyed);
    merged.departed = MAX(row.departed, report->departed);
    return merged;
}
