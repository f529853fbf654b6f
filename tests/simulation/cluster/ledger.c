#include "simulation/cluster/ledger.h"

#include "simulation/cluster/fibers.h"
#include "simulation/cluster/run.h"

#include <glib.h>

#define STALENESS_MAX_US (5010 * MS_US) /* the default bound, and the rounding of clocks */

enum write_state { WRITE_UNKNOWN, WRITE_COMMITTED, WRITE_VOID };

struct write {
    enum write_kind kind;
    enum write_state state;
    uint32_t disks; /* a bit for each node */
    int64_t result;
    int64_t acknowledged_us; /* or NEVER */
    uint64_t connection;     /* that acknowledged it */
};

static struct {
    GArray *writes;
    GHashTable *results[WRITE_KINDS];
    uint32_t committed[WRITE_KINDS];
    uint32_t stock;
    bool has_sold_out;
} ledger;

uint32_t ledger_start(void)
{
    ledger.writes = g_array_new(false, false, sizeof(struct write));
    for (size_t kind = 0; kind < WRITE_KINDS; kind++)
        ledger.results[kind] = g_hash_table_new(g_int64_hash, g_int64_equal);
    return ledger.stock = 10 + run_below(200);
}

static struct write *write_of(uint32_t number)
{
    return &g_array_index(ledger.writes, struct write, number);
}

uint32_t ledger_add(enum write_kind kind)
{
    g_array_append_vals(ledger.writes, &(struct write){kind, .acknowledged_us = NEVER}, 1);
    return ledger_size() - 1;
}

uint32_t ledger_size(void)
{
    return ledger.writes->len;
}

enum write_kind ledger_kind(uint32_t number)
{
    return write_of(number)->kind;
}

void ledger_note_stored(uint32_t node, struct bytes data)
{
    const char *end = data.data + data.size;
    for (const char *at = data.data; at < end && (at = memchr(at, '~', (size_t)(end - at)));) {
        const char *digits = ++at;
        uint32_t number = 0;
        while (at < end && g_ascii_isdigit(*at))
            number = number * 10 + (uint32_t)(*at++ - '0');
        if (at > digits && at < end && *at == '~' && number < ledger_size())
            write_of(number)->disks |= 1U << node;
    }
}

static void commit(uint32_t number, int64_t result, const char *how)
{
    struct write *write = write_of(number);
    EXPECT(write->state != WRITE_VOID, "write %u is %s, but was refused or is missing elsewhere",
           number, how);
    EXPECT(__builtin_popcount(write->disks) >= 2, "write %u is %s before it is on two disks",
           number, how);
    ledger.committed[write->kind] += write->state == WRITE_UNKNOWN;
    write->state = WRITE_COMMITTED;
    EXPECT(ledger.committed[WRITE_CLAIM] <= ledger.stock, "the coupon is oversold");
    if (result == 0 || result == write->result)
        return;
    EXPECT(write->result == 0, "the grant of write %u has changed its id", number);
    write->result = result;
    EXPECT(g_hash_table_add(ledger.results[write->kind], g_memdup2(&result, sizeof result)),
           "a committed write was lost: write %u repeats the %s %" PRId64, number,
           write->kind == WRITE_CLAIM ? "grant id" : "total", result);
}

void ledger_acknowledge(uint32_t number, uint64_t connection, int64_t result)
{
    commit(number, result, "acknowledged");
    write_of(number)->acknowledged_us = now_us();
    write_of(number)->connection = connection;
    run_count(COUNT_WRITES);
    if (write_of(number)->kind == WRITE_TRANSACTION)
        run_count(COUNT_TRANSACTIONS);
}

void ledger_refuse(uint32_t number, bool is_sold_out)
{
    EXPECT(write_of(number)->state == WRITE_UNKNOWN, "write %u is refused, but was shown", number);
    write_of(number)->state = WRITE_VOID;
    ledger.has_sold_out |= is_sold_out;
    if (is_sold_out)
        run_count(COUNT_SOLD_OUT);
}

void ledger_observe(const struct sighting *sighting)
{
    uint32_t number = sighting->number;
    struct write *write = write_of(number);
    if (sighting->is_final && write->state == WRITE_UNKNOWN && write->disks)
        run_count(sighting->is_present ? COUNT_UNANSWERED_KEPT : COUNT_UNANSWERED_LOST);
    if (sighting->is_present) {
        commit(number, sighting->grant, "shown");
    } else if (sighting->is_final) {
        EXPECT(write->state != WRITE_COMMITTED, "a committed write was lost: write %u", number);
        write->state = WRITE_VOID;
    } else {
        EXPECT(write->connection != sighting->connection,
               "a read misses write %u, which came before it on its connection", number);
        EXPECT(sighting->asked_us - STALENESS_MAX_US <= write->acknowledged_us,
               "a committed write was lost, or a read is over 5 s stale: write %u", number);
    }
}

void ledger_check_totals(int64_t members, int64_t transactions, int64_t grants)
{
    const uint32_t *committed = ledger.committed;
    EXPECT(members == committed[WRITE_MEMBER] + committed[WRITE_TRANSACTION] &&
               transactions == committed[WRITE_TRANSACTION] && grants == committed[WRITE_CLAIM],
           "the totals are not those of the writes that took effect");
    EXPECT(!ledger.has_sold_out || grants == ledger.stock, "SOLD_OUT was said with stock left");
}
