#include "simulation/cluster/faults.h"

#include "simulation/cluster/clients.h"
#include "simulation/cluster/etcd_model.h"
#include "simulation/cluster/machines.h"
#include "simulation/cluster/network.h"
#include "simulation/cluster/nodes.h"
#include "simulation/cluster/run.h"
#include "simulation/cluster/storage.h"

/* Each is given a node, and the time at which it is to end. */

static void kill_server(uint32_t node, int64_t until_us)
{
    node_stop(node, NODE_KILL, until_us - now_us());
}

static void terminate_server(uint32_t node, int64_t until_us)
{
    node_stop(node, NODE_TERMINATE, until_us - now_us());
}

static void cut_power(uint32_t node, int64_t until_us)
{
    node_stop(node, NODE_POWER_CUT, until_us - now_us());
}

static void cut_all_power(uint32_t node, int64_t until_us)
{
    for (uint32_t other = 0; other < NODES; other++)
        cut_power(other, other == node ? until_us : run_between(now_us(), until_us));
}

static void freeze_server(uint32_t node, int64_t until_us)
{
    fibers_freeze(node_server(node), true, until_us);
}

static void freeze_thread(uint32_t node, int64_t until_us)
{
    fibers_freeze(node_server(node), false, until_us);
}

static void kill_relay(uint32_t node, int64_t until_us)
{
    (void)until_us;
    if (node_server(node)->child)
        process_kill(node_server(node)->child);
}

static void freeze_relay(uint32_t node, int64_t until_us)
{
    if (node_server(node)->child)
        fibers_freeze(node_server(node)->child, run_one_in(2), until_us);
}

static void cut_both_ways(uint32_t one, uint32_t other, int64_t until_us)
{
    network_cut(one, other, until_us);
    network_cut(other, one, until_us);
}

/* Clients can still reach it, which is the dangerous case. */
static void isolate(uint32_t node, int64_t until_us)
{
    for (uint32_t other = 0; other < MACHINES; other++)
        if (other != MACHINE_OF_CLIENTS)
            cut_both_ways(node, other, until_us);
}

static void cut_from_etcd(uint32_t node, int64_t until_us)
{
    cut_both_ways(node, MACHINE_OF_ETCD, until_us);
}

static void cut_some_links(uint32_t node, int64_t until_us)
{
    for (uint32_t other = 0; other < MACHINES; other++) {
        if (run_one_in(3))
            network_cut(node, other, until_us);
        if (run_one_in(3))
            network_cut(other, node, until_us);
    }
}

static void reset_connections(uint32_t node, int64_t until_us)
{
    (void)until_us;
    network_reset_some(node);
}

static void fail_disk(uint32_t node, int64_t until_us)
{
    (void)until_us;
    storage_fail_in(node, 1 + run_below(10));
}

static void pause_etcd(uint32_t node, int64_t until_us)
{
    (void)node;
    etcd_model_pause(until_us);
}

static void revoke_leases(uint32_t node, int64_t until_us)
{
    (void)node, (void)until_us;
    etcd_model_revoke_all();
}

static void hand_over(uint32_t node, int64_t until_us)
{
    (void)node, (void)until_us;
    clients_ask_for_handover();
}

static const struct {
    const char *name;
    void (*inflict)(uint32_t node, int64_t until_us);
    uint32_t weight;
} faults[] = {
    {"kill", kill_server, 3},
    {"SIGTERM", terminate_server, 2},
    {"power cut", cut_power, 3},
    {"power cut of all nodes", cut_all_power, 1},
    {"frozen server", freeze_server, 2},
    {"frozen thread", freeze_thread, 2},
    {"killed relay", kill_relay, 1},
    {"frozen relay", freeze_relay, 1},
    {"isolation", isolate, 4},
    {"cut from etcd", cut_from_etcd, 2},
    {"cut links", cut_some_links, 3},
    {"reset connections", reset_connections, 1},
    {"hung disk", storage_hang, 1},
    {"full disk", storage_fill, 3},
    {"disk error", fail_disk, 2},
    {"pause of etcd", pause_etcd, 1},
    {"revoked leases", revoke_leases, 1},
    {"FAILOVER", hand_over, 3},
};

static size_t choose_fault(void)
{
    size_t chosen = 0;
    uint32_t total = 0;
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        if (run_below(total += faults[i].weight) < faults[i].weight)
            chosen = i;
    return chosen;
}

/* Waits for a moment to strike, often an awkward one, and returns the node to strike. */
static uint32_t await_victim(void)
{
    if (run_one_in(4)) {
        uint32_t node = nodes_await_change(now_us() + 5 * SECOND_US);
        fiber_sleep(run_between(0, MS_US << run_below(8)));
        return run_one_in(3) ? run_below(NODES) : node;
    }
    fiber_sleep(run_between(0, 6 * SECOND_US));
    uint32_t node = run_one_in(2) ? nodes_last_leader() : run_below(NODES);
    if (run_one_in(2)) {
        storage_await_job(node, now_us() + SECOND_US);
        fiber_sleep(run_between(0, 2 * MS_US));
    }
    return node;
}

void faults_inflict(uint32_t count)
{
    int64_t calm_us = 0;
    if (run_one_in(4)) { /* as the first leader begins its log */
        uint32_t founder = nodes_await_change(NEVER);
        run_trace("FAULT: power cut of the founder, node %u", founder);
        cut_power(founder, now_us() + SECOND_US);
    }
    for (; count > 0; count--) {
        uint32_t node = await_victim();
        size_t fault = choose_fault();
        int64_t lasts_us = run_between(MS_US, run_one_in(3) ? SECOND_US : 9 * SECOND_US);
        run_trace("FAULT: %s, node %u, %.3f s", faults[fault].name, node,
                  (double)lasts_us / SECOND_US);
        faults[fault].inflict(node, now_us() + lasts_us);
        /* etcd's losses matter only when there is something to store, as after another fault. */
        if (run_one_in(3))
            etcd_model_degrade(now_us() + lasts_us);
        calm_us = MAX(calm_us, now_us() + lasts_us);
    }
    fiber_sleep(calm_us - now_us());
    for (uint32_t node = 0; node < NODES; node++)
        storage_fail_in(node, 0);
}
