/*
 * Escrow of one coupon's stock and daily stock between a lender and SHARDS borrowers.
 *
 * All state is durable, so a crash only loses messages. A message arrives at once, is lost, or waits
 * in one of DELAYED places, from which it may arrive at any time and any number of times. Loans and
 * recalls are arbitrary. From every state, faults may also stop: then the real policy must sell all
 * that is left to one shard and refuse the next claim, or gather all units, within ROUNDS polls.
 *
 * Bounds: STOCK, DAYSTOCK, DAYS days, ORDERS arbitrary loans and recalls, CHANGES lowerings by one.
 * Left out: raising a limit, demand on several shards once faults stop, a shard that stays down.
 * Adding a daily stock is lowering it from STOCK. Each FAULT_ switch plants a fault.
 */
#include "rules.pml"

#ifndef SHARDS
#define SHARDS 2
#endif
#ifndef STOCK
#define STOCK 3
#endif
#ifndef DAYSTOCK
#define DAYSTOCK 2
#endif
#ifndef DAYS
#define DAYS 2
#endif
#ifndef ORDERS
#define ORDERS 2
#endif
#ifndef CHANGES
#define CHANGES 1
#endif
#ifndef DELAYED
#define DELAYED 1
#endif
#define ROUNDS (3 * STOCK + 2)
#define NO_RECALL 255

hidden byte within_stock = 1, within_daystock = 1, sold_out_is_true = 1, day_sold_out_is_true = 1;
hidden byte all_is_sold = 1, last_claim_is_refused = 1, all_is_gathered = 1;

typedef Row { byte lent, returned, spent, day, spent_that_day, serial, answered, keep = NO_RECALL };
typedef Borrower {
    byte received, returned, spent, day, spent_that_day, applied;
    byte others, others_today; /* the latter of `day` */
    byte version, stock = STOCK, daystock = DAYSTOCK
};

mtype = { report, order };
typedef Message {
    mtype kind;
    byte shard, serial, day;
    byte returned, spent, spent_that_day;                        /* of a report */
    byte lent, keep, others, others_today, version, stock, daystock /* of an order */
};

/* The lender. Its day is durable too: it must not go back in a failover. */
byte stock = STOCK, daystock = DAYSTOCK, version, today;
Row row[SHARDS];

Borrower borrower[SHARDS];
Message delayed[DELAYED];
byte orders;
bool faults_stopped;

/* The truth, for the checks. A change of the daily stock holds from the lender's day on. */
byte sold, sold_on[DAYS], limit_on[DAYS] = DAYSTOCK;

hidden Message fresh;
hidden byte i, j, poll;
hidden int pool, day_pool, unspent, known_spent, amount;

#define holding(s) (borrower[s].received - borrower[s].returned - borrower[s].spent)
#define row_holding(s) (row[s].lent - row[s].returned - row[s].spent)
#define lendable min(pool, day_pool)

#ifdef FAULT_LOCAL_SOLD_OUT
#define says_sold_out(s) (holding(s) == 0)
#else
#define says_sold_out(s) (borrower[s].stock - borrower[s].others - borrower[s].spent == 0)
#endif

/* Below zero if the daily stock was lowered to less than the day's sales. */
#define left_today(s) (borrower[s].daystock - borrower[s].others_today - borrower[s].spent_that_day)
#ifdef FAULT_DAY_SOLD_OUT_ONLY_AT_ZERO
#define says_day_sold_out(s) (left_today(s) == 0)
#else
#define says_day_sold_out(s) (left_today(s) <= 0)
#endif

inline count_pools() {
    pool = stock; day_pool = daystock; unspent = 0; known_spent = 0;
    each(i, SHARDS) {
        pool = pool - (row[i].lent - row[i].returned);
        day_pool = day_pool - (row[i].lent - row[i].returned);
        if
        :: row[i].day < today -> day_pool = day_pool + row[i].spent
#ifdef FAULT_LATER_DAY_IS_TODAY
        :: row[i].day >= today -> day_pool = day_pool + row[i].spent - row[i].spent_that_day
#else
        :: row[i].day == today -> day_pool = day_pool + row[i].spent - row[i].spent_that_day
#endif
        :: else
        fi;
        unspent = unspent + row_holding(i);
        known_spent = known_spent + row[i].spent
    }
}

/* A loan ends the recall, or the borrower would hand the units straight back. */
inline lend(s, units) {
    row[s].lent = row[s].lent + units;
#ifndef FAULT_RECALL_OUTLIVES_LOAN
    row[s].keep = NO_RECALL;
#endif
    row[s].serial++
}

inline recall(s, units) {
    if
    :: row[s].keep != units -> row[s].keep = units; row[s].serial++
    :: else
    fi
}

inline clear(m) {
    m.kind = 0; m.shard = 0; m.serial = 0; m.day = 0; m.returned = 0; m.spent = 0;
    m.spent_that_day = 0; m.lent = 0; m.keep = 0; m.others = 0; m.others_today = 0;
    m.version = 0; m.stock = 0; m.daystock = 0
}

inline make_report(m, s) {
    clear(m);
    m.kind = report; m.shard = s; m.serial = borrower[s].applied; m.day = borrower[s].day;
    m.returned = borrower[s].returned; m.spent = borrower[s].spent;
    m.spent_that_day = borrower[s].spent_that_day
}

inline take_report(m, s) {
    if
#ifdef FAULT_DAY_FROM_OLD_REPORT
    :: true ->
#else
    :: m.spent >= row[s].spent ->
#endif
        row[s].day = m.day; row[s].spent_that_day = m.spent_that_day
    :: else
    fi;
    row[s].spent = max(row[s].spent, m.spent);
#ifdef FAULT_INCREMENTS
    /* Taken as an increment, a return counts again when its report is repeated. */
    row[s].returned = min(row[s].returned + m.returned, row[s].lent);
#else
    row[s].returned = max(row[s].returned, m.returned);
#endif
    row[s].answered = max(row[s].answered, m.serial)
}

inline make_order(m, s) {
    clear(m);
    m.kind = order; m.shard = s; m.serial = row[s].serial; m.day = today;
    m.lent = row[s].lent; m.keep = row[s].keep;
    m.version = version; m.stock = stock; m.daystock = daystock;
    each(i, SHARDS) {
        m.others = m.others + (i != s -> row[i].spent : 0);
        m.others_today = m.others_today + (i != s && row[i].day == today -> row[i].spent_that_day : 0)
    }
}

inline advance_clock(s, new_day) {
    if
    :: borrower[s].day < new_day ->
        borrower[s].day = new_day; borrower[s].spent_that_day = 0; borrower[s].others_today = 0
    :: else
    fi
}

inline take_order(m, s) {
    if
    :: m.version >= borrower[s].version ->
        borrower[s].version = m.version; borrower[s].stock = m.stock; borrower[s].daystock = m.daystock;
#ifndef FAULT_NO_CLOCK_ADVANCE
        advance_clock(s, m.day);
#endif
        borrower[s].others = max(borrower[s].others, m.others);
        if
#ifdef FAULT_OTHERS_OF_ANY_DAY
        :: true ->
#else
        :: m.day == borrower[s].day ->
#endif
            borrower[s].others_today = max(borrower[s].others_today, m.others_today)
        :: else
        fi;
        if
        :: m.serial > borrower[s].applied ->
            borrower[s].received = max(borrower[s].received, m.lent);
            borrower[s].returned = borrower[s].returned + max(holding(s) - m.keep, 0);
            borrower[s].applied = m.serial
        :: else
        fi
    :: else
    fi
}

inline claim(s) {
    if
    :: holding(s) > 0 ->
        borrower[s].spent++; borrower[s].spent_that_day++; sold++; sold_on[borrower[s].day]++;
        check(within_stock, sold <= stock);
        check(within_daystock, sold_on[borrower[s].day] <= limit_on[borrower[s].day])
    :: else ->
        check(sold_out_is_true, !says_sold_out(s) || sold == stock);
        check(day_sold_out_is_true,
              !says_day_sold_out(s) || sold_on[borrower[s].day] >= limit_on[borrower[s].day])
    fi
}

inline lower(stock_by, daystock_by) {
    count_pools();
    if
#ifdef FAULT_LOWER_WITHOUT_GATHERING
    :: known_spent <= stock - stock_by ->
#else
    :: pool >= stock_by && day_pool >= daystock_by || unspent == 0 && known_spent <= stock - stock_by ->
#endif
        stock = stock - stock_by; daystock = daystock - daystock_by; version++;
        for (i : today .. DAYS - 1) { limit_on[i] = daystock };
        check(within_stock, sold <= stock)
    :: else
    fi
}

/* The policy, at one poll. The shortfall counts against the smaller of the two pools. */
inline serve_need(poller, needy, need) {
    count_pools();
#ifdef FAULT_RECALL_IGNORES_DAY_POOL
    amount = need - pool;
#else
    amount = need - lendable;
#endif
    if
    :: poller == needy && lendable > 0 -> amount = min(lendable, need); lend(poller, amount)
    :: poller != needy && amount > 0 && row_holding(poller) > 0 && row[poller].answered == row[poller].serial ->
        amount = max(row_holding(poller) - max(amount, row_holding(poller) / 2), 0);
        recall(poller, amount)
    :: else
    fi
}

/* Faults have stopped, and the clocks reach the same day. */
inline sell_all(buyer, claims) {
    faults_stopped = true;
    each(j, SHARDS) { today = max(today, borrower[j].day) };
    each(j, SHARDS) { advance_clock(j, today) };
    each(poll, ROUNDS * SHARDS) {
        j = poll % SHARDS;
        make_report(fresh, j); take_report(fresh, j);
        serve_need(j, buyer, claims);
        make_order(fresh, j); take_order(fresh, j);
        claim(buyer);
        if
        :: holding(buyer) == 0 && (says_sold_out(buyer) || says_day_sold_out(buyer)) -> break
        :: else
        fi
    };
    check(all_is_sold, sold == stock || sold_on[today] >= daystock);
    check(last_claim_is_refused, poll < ROUNDS * SHARDS)
}

inline gather_all() {
    faults_stopped = true;
    each(j, SHARDS) {
        recall(j, 0);
        make_order(fresh, j); take_order(fresh, j);
        make_report(fresh, j); take_report(fresh, j)
    };
    count_pools();
    check(all_is_gathered, unspent == 0 && known_spent == sold)
}

inline try_lend(s, units) {
    count_pools();
    if
    :: lendable >= units -> orders++; lend(s, units)
    :: else
    fi
}

#define step(guard) d_step { !faults_stopped && guard ->
#define done skip }

proctype act(byte s) {
end:
    do
    :: step(true) claim(s); done
    :: step(borrower[s].day < DAYS - 1) j = borrower[s].day + 1; advance_clock(s, j); done
    :: step(true) make_report(fresh, s); take_report(fresh, s); done
    :: step(true) make_order(fresh, s); take_order(fresh, s); done
    :: step(orders < ORDERS) try_lend(s, 1); done
    :: step(orders < ORDERS) try_lend(s, 2); done
    :: step(orders < ORDERS && row_holding(s) > 0) orders++; recall(s, 0); done
    :: step(orders < ORDERS && row_holding(s) > 1) orders++; recall(s, 1); done
    :: step(true) sell_all(s, 1); done
    :: step(true) sell_all(s, 2); done
#ifdef FAULT_CREDIT_BEFORE_DEBIT
    :: step(orders < ORDERS)
        count_pools();
        if
        :: lendable > 0 ->
            orders++; make_order(fresh, s); fresh.lent++; fresh.serial++; take_order(fresh, s)
        :: else
        fi;
        done
#endif
#ifdef FAULT_RECLAIM_ON_TIMEOUT
    :: step(row_holding(s) > 0) row[s].returned = row[s].lent - row[s].spent; done
#endif
    od
}

proctype delay(byte place; byte s) {
#define waits(k) delayed[place].kind == k && delayed[place].shard == s
end:
    do
    :: step(true) make_report(delayed[place], s); done
    :: step(true) make_order(delayed[place], s); done
    :: step(waits(report)) take_report(delayed[place], s); done
    :: step(waits(order)) take_order(delayed[place], s); done
    od
}

init {
    atomic {
        each(i, SHARDS) {
            run act(i);
            each(j, DELAYED) { run delay(j, i) }
        }
    };
end:
    do
    :: step(today < DAYS - 1) today++; done
    :: step(version < CHANGES && stock > 0) lower(1, 0); done
    :: step(version < CHANGES && daystock > 0) lower(0, 1); done
    :: step(true) gather_all(); done
#ifdef FAULT_LENDER_DAY_GOES_BACK
    :: step(today > 0) today--; done
#endif
    od
}
