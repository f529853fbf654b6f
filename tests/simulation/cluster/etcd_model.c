#include "simulation/cluster/etcd_model.h"

#include "net/election/etcd.h"
#include "net/io/time.h"
#include "simulation/cluster/machines.h"
#include "simulation/cluster/network.h"
#include "simulation/cluster/processes.h"
#include "simulation/cluster/run.h"

#include <glib.h>

#define CALL_MAX_US (1500 * MS_US) /* as the gateway's */
#define LATE_MAX_US (5 * SECOND_US)
#define KEYS_MAX 32
#define LEASES_MAX 4096

struct key {
    char *name; /* null in a free place */
    char *value;
    int64_t revision, lease;
};

struct lease {
    int64_t seconds; /* zero once it has ended */
    int64_t renewed_us;
};

static struct {
    struct key keys[KEYS_MAX];
    struct lease leases[LEASES_MAX]; /* by id, from 1 */
    int64_t revision, last_lease;
    int64_t degraded_until_us, paused_until_us;
} model;

void etcd_model_degrade(int64_t until_us)
{
    model.degraded_until_us = MAX(model.degraded_until_us, until_us);
}

static void delete_key(struct key *key)
{
    g_free(key->name);
    g_free(key->value);
    *key = (struct key){0};
}

static void end_lease(int64_t id)
{
    model.leases[id].seconds = 0;
    model.revision++;
    for (struct key *key = model.keys; key < model.keys + KEYS_MAX; key++)
        if (key->lease == id)
            delete_key(key);
}

/* A new leader of etcd gives every lease its whole time again. */
static void expire_leases(void)
{
    for (int64_t id = 1; id <= model.last_lease; id++) {
        const struct lease *lease = &model.leases[id];
        if (lease->seconds > 0 && now_us() >= MAX(lease->renewed_us, model.paused_until_us) +
                                                  lease->seconds * SECOND_US) {
            run_count(COUNT_EXPIRED_LEASES);
            end_lease(id);
        }
    }
}

void etcd_model_pause(int64_t until_us)
{
    expire_leases();
    model.paused_until_us = MAX(model.paused_until_us, until_us);
}

void etcd_model_revoke_all(void)
{
    for (int64_t id = 1; id <= model.last_lease; id++)
        end_lease(id);
}

/* A key that does not exist gets a free place, whose revision is zero. */
static struct key *find_key(const char *name)
{
    struct key *unused = NULL;
    for (struct key *key = model.keys; key < model.keys + KEYS_MAX; key++) {
        if (key->name && strcmp(key->name, name) == 0)
            return key;
        unused = key->name ? unused : key;
    }
    EXPECT(unused, "etcd has over %d keys", KEYS_MAX);
    return unused;
}

/* Returns as etcd_commit() does. */
static int apply(const struct etcd_transaction *transaction)
{
    for (size_t i = 0; i < ETCD_TRANSACTION_KEYS; i++) {
        const struct etcd_condition *condition = &transaction->conditions[i];
        if (condition->key && find_key(condition->key)->revision != condition->revision)
            return 0;
    }
    for (size_t i = 0; i < ETCD_TRANSACTION_KEYS; i++) {
        int64_t lease = transaction->changes[i].lease;
        if (lease && model.leases[lease].seconds == 0)
            return -EIO;
    }
    model.revision++;
    for (size_t i = 0; i < ETCD_TRANSACTION_KEYS; i++) {
        const struct etcd_change *change = &transaction->changes[i];
        if (!change->key)
            continue;
        run_trace("etcd: %s = %s", change->key, change->value ? change->value : "(deleted)");
        struct key *key = find_key(change->key);
        delete_key(key);
        if (change->value)
            *key = (struct key){g_strdup(change->key), g_strdup(change->value), model.revision,
                                change->lease};
    }
    return 1;
}

static void *apply_late(void *transaction)
{
    fiber_sleep(run_between(0, LATE_MAX_US));
    expire_leases();
    if (apply(transaction) > 0)
        run_count(COUNT_LATE_ETCD_COMMITS);
    return NULL;
}

/* The fiber is in no process, so that it outlives the sender. */
static void commit_late(const struct etcd_transaction *transaction)
{
    struct etcd_transaction *copy = g_memdup2(transaction, sizeof *transaction);
    for (size_t i = 0; i < ETCD_TRANSACTION_KEYS; i++) {
        copy->conditions[i].key = g_strdup(copy->conditions[i].key);
        copy->changes[i].key = g_strdup(copy->changes[i].key);
        copy->changes[i].value = g_strdup(copy->changes[i].value);
    }
    fiber_start(NULL, apply_late, copy);
}

/* A node's client, and the call that it is making. */
struct etcd {
    uint32_t machine;
    int64_t sent_ms; /* by the node's clock */
    int64_t give_up_us;
    uint32_t lose_one_in;
};

/* Takes as long as a message does. If that is lost or too late, the call has failed. */
static bool travel(const struct etcd *etcd, uint32_t from, uint32_t to, struct failure *failure)
{
    bool is_slow = now_us() < model.degraded_until_us && run_one_in(3);
    int64_t open_us = MAX(network_cut_until_us(from, to), model.paused_until_us);
    int64_t takes_us = run_between(100, is_slow ? SECOND_US : 3 * MS_US);
    int64_t arrives_us = MAX(now_us(), open_us) + takes_us;
    bool is_lost = run_one_in(etcd->lose_one_in);
    if (is_lost && run_one_in(2)) /* else the connection is reset, and that shows at once */
        arrives_us = NEVER;
    fiber_sleep(MIN(arrives_us, etcd->give_up_us) - now_us());
    if (!is_lost && arrives_us <= etcd->give_up_us)
        return true;
    fail(failure, 0, "cannot reach etcd");
    return false;
}

/* Hedging makes up for most losses, but a transaction is sent only once. */
static bool send_request(struct etcd *etcd, bool is_hedged, struct failure *failure)
{
    etcd->sent_ms = time_steady_ms();
    etcd->give_up_us = now_us() + CALL_MAX_US;
    etcd->lose_one_in = now_us() >= model.degraded_until_us ? UINT32_MAX : is_hedged ? 20 : 3;
    bool has_arrived = travel(etcd, etcd->machine, MACHINE_OF_ETCD, failure);
    expire_leases();
    return has_arrived;
}

static bool get_answer(const struct etcd *etcd, struct failure *failure)
{
    return travel(etcd, MACHINE_OF_ETCD, etcd->machine, failure);
}

int etcd_open(struct etcd **result, const char *urls, struct etcd_login *login,
              struct failure *failure)
{
    (void)login;
    (void)urls, (void)failure;
    *result = g_new(struct etcd, 1);
    **result = (struct etcd){fiber_process()->machine};
    return 0;
}

void etcd_close(struct etcd *etcd)
{
    g_free(etcd);
}

int etcd_grant(struct etcd *etcd, int64_t seconds, struct etcd_lease *lease,
               struct failure *failure)
{
    *lease = (struct etcd_lease){0};
    if (!send_request(etcd, true, failure))
        return -EIO;
    int64_t id = ++model.last_lease;
    EXPECT(id < LEASES_MAX, "etcd has granted %d leases", LEASES_MAX);
    model.leases[id] = (struct lease){seconds, now_us()};
    if (!get_answer(etcd, failure))
        return -EIO;
    *lease = (struct etcd_lease){id, etcd->sent_ms, seconds};
    return 0;
}

int etcd_revoke(struct etcd *etcd, const struct etcd_lease *lease, struct failure *failure)
{
    if (!send_request(etcd, true, failure))
        return -EIO;
    end_lease(lease->id);
    return get_answer(etcd, failure) ? 0 : -EIO;
}

int etcd_renew(struct etcd *etcd, struct etcd_lease *lease, struct failure *failure)
{
    if (!send_request(etcd, true, failure))
        return -EIO;
    bool has_expired = model.leases[lease->id].seconds == 0;
    model.leases[lease->id].renewed_us = now_us();
    if (!get_answer(etcd, failure))
        return -EIO;
    if (has_expired)
        return -ENOENT;
    lease->renewed_ms = etcd->sent_ms;
    return 0;
}

int etcd_read_alarm(struct etcd *etcd, char alarm[ETCD_ALARM_SIZE], struct failure *failure)
{
    if (!send_request(etcd, true, failure) || !get_answer(etcd, failure))
        return -EIO;
    alarm[0] = 0;
    return 0;
}

int etcd_list(struct etcd *etcd, const char *prefix,
              void (*visit)(void *context, const struct etcd_entry *entry), void *context,
              int64_t *sent_ms, struct failure *failure)
{
    if (!send_request(etcd, true, failure))
        return -EIO;
    struct key found[KEYS_MAX];
    size_t count = 0;
    for (const struct key *key = model.keys; key < model.keys + KEYS_MAX; key++)
        if (key->name && g_str_has_prefix(key->name, prefix))
            found[count++] = (struct key){g_strdup(key->name + strlen(prefix)),
                                          g_strdup(key->value), key->revision, key->lease};
    bool is_answered = get_answer(etcd, failure);
    for (struct key *key = found; key < found + count; key++) {
        if (is_answered)
            visit(context, &(struct etcd_entry){key->name, key->value, key->revision, key->lease});
        delete_key(key);
    }
    *sent_ms = etcd->sent_ms;
    return is_answered ? 0 : -EIO;
}

int etcd_commit(struct etcd *etcd, const struct etcd_transaction *transaction,
                struct failure *failure)
{
    if (!send_request(etcd, false, failure)) {
        if (!run_one_in(3))
            commit_late(transaction);
        return -EIO;
    }
    int result = apply(transaction);
    if (get_answer(etcd, failure))
        return result < 0 ? fail(failure, result, "etcd says that the lease is not found") : result;
    if (result > 0)
        run_count(COUNT_LOST_ETCD_ANSWERS);
    return -EIO;
}
