#include "simulation/cluster/nodes.h"

#include "net/cli/cli.h"
#include "net/toolkit/notice_log.h"
#include "simulation/cluster/machines.h"
#include "simulation/cluster/network.h"
#include "simulation/cluster/run.h"
#include "simulation/cluster/storage.h"

#include <glib.h>

#define LEADING "leading in epoch "

struct host {
    struct process *server;
    int64_t down_us;
    bool is_terminated;
    char last_words[512];
};

static struct {
    struct host hosts[NODES];
    bool has_fetched[NODES]; /* a checkpoint with data in it */
    uint32_t lease_seconds;
    GHashTable *epochs; /* in which a node has led */
    uint64_t last_epoch;
    uint32_t last_leader, last_changed;
    struct waiters watchers;
} nodes;

static int hotshelf_main(char **arguments)
{
    const struct subcommand *subcommand =
        strcmp(arguments[1], cli_relay.name) == 0 ? &cli_relay : &cli_serve;
    optind = 1;
    return subcommand->run((int)g_strv_length(arguments) - 1, arguments + 1);
}

static struct process *start_server(uint32_t node)
{
    g_autofree char *line = g_strdup_printf(
        "hotshelf serve --dir simulated --io epoll --memory 16M --checkpoint-after 1M "
        "--bind " MACHINE_HOST_FORMAT " --port %d --relay-port %d "
        "--etcd simulated --cluster shop --lease %us --threads %u",
        node + 1, NODE_PORT, NODE_PORT + 1, nodes.lease_seconds, 1 + run_below(3));
    g_auto(GStrv) arguments = g_strsplit(line, " ", -1);
    return process_start(node, hotshelf_main, arguments);
}

/*
 * A server may give up only after its disk has failed, or when it is told to stop with a batch that
 * does not fit on the disk. It may succeed only when told to stop.
 */
static void *supervise(void *argument)
{
    struct host *host = argument;
    uint32_t node = (uint32_t)(host - nodes.hosts);
    for (;;) {
        uint32_t failures = storage_failures(node);
        int status = process_await(host->server);
        run_trace("node %u has ended with status %d", node, status);
        EXPECT(status == PROCESS_KILLED || storage_failures(node) > failures ||
                   ((status == 0 || storage_is_filled(node)) && host->is_terminated),
               "node %u has ended by itself: %s", node, host->last_words);
        if (status != PROCESS_KILLED)
            run_count(status == 0 ? COUNT_CLEAN_STOPS : COUNT_DISK_ERRORS);
        storage_crash(node, false);
        fiber_sleep(host->down_us);
        *host = (struct host){start_server(node), 100 * MS_US};
    }
    return NULL;
}

static void note_leader(uint32_t node, uint64_t epoch)
{
    EXPECT(g_hash_table_add(nodes.epochs, g_memdup2(&epoch, sizeof epoch)),
           "node %u leads in epoch %" PRIu64 ", which has had a leader already", node, epoch);
    if (epoch < nodes.last_epoch)
        return;
    if (nodes.last_epoch && node != nodes.last_leader)
        run_count(COUNT_FAILOVERS);
    nodes.last_epoch = epoch;
    nodes.last_leader = node;
}

static void *empty_node(void *host)
{
    uint32_t node = (uint32_t)((struct host *)host - nodes.hosts);
    run_trace("node %u is emptied", node);
    node_stop(node, NODE_KILL, 0);
    storage_erase(node);
    return NULL;
}

/*
 * A node that has fetched a checkpoint, or made two, may lack the log where its history parts from
 * the leader's. It cannot then tell that its tail holds nothing committed, and keeps its data until
 * an operator empties it. Any other node that keeps its data is left alone, and fails the audit.
 */
static void act_as_operator(uint32_t node, const char *line)
{
    if (strstr(line, "lacks writes that may have been acknowledged") &&
        (nodes.has_fetched[node] || storage_checkpoints(node) >= 2))
        fiber_start(NULL, empty_node, &nodes.hosts[node]);
}

static void read_notice(uint32_t node, const char *line)
{
    run_trace("node %u: %s", node, line);
    EXPECT(!strstr(line, "broken invariant"), "node %u: %s", node, line);
    act_as_operator(node, line);
    const char *leading = strstr(line, LEADING);
    bool drops = strstr(line, "dropping batches");
    bool fetches = strstr(line, "bytes of checkpoint from");
    bool fetches_data = fetches && !strstr(line, "loading 4096 bytes");
    nodes.has_fetched[node] |= fetches_data;
    if (leading)
        note_leader(node, strtoull(leading + strlen(LEADING), NULL, 10));
    if (drops)
        run_count(COUNT_DROPPED_TAILS);
    if (fetches_data)
        run_count(COUNT_FETCHED_CHECKPOINTS);
    if (strstr(line, "the relay has"))
        run_count(COUNT_RELAY_RESTARTS);
    if (leading || drops || fetches || strstr(line, "no longer the leader")) {
        nodes.last_changed = node;
        waiters_wake(&nodes.watchers);
    }
}

/* The stream is line-buffered, and no fiber waits in the middle of a line. */
static ssize_t take_stderr(void *cookie, const char *data, size_t size)
{
    (void)cookie;
    uint32_t node = fiber_process()->machine;
    char *line = nodes.hosts[node].last_words;
    snprintf(line, sizeof nodes.hosts[node].last_words, "%.*s", (int)size - 1, data);
    read_notice(node, line);
    return (ssize_t)size;
}

/* These two replace notice_log.c, whose state all the simulated processes would share. */

void notice_log_add(const char *line)
{
    cli_error(CLI_OK, "%s", line);
}

void notice_log_drain(void)
{
}

void nodes_start(void)
{
    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = take_stderr});
    setlinebuf(stderr);
    nodes.lease_seconds = 2 + run_below(2);
    nodes.epochs = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (uint32_t node = 0; node < NODES; node++) {
        machine_boot(node);
        nodes.hosts[node].server = start_server(node);
        fiber_start(NULL, supervise, &nodes.hosts[node]);
    }
}

struct process *node_server(uint32_t node)
{
    return nodes.hosts[node].server;
}

void node_stop(uint32_t node, enum node_end how, int64_t down_us)
{
    struct host *host = &nodes.hosts[node];
    if (host->server->has_ended)
        return;
    host->down_us = down_us;
    if (how == NODE_TERMINATE) {
        host->is_terminated = true;
        process_terminate(host->server);
        if (host->server->has_ended) /* it was still starting */
            storage_crash(node, false);
        return;
    }
    run_count(how == NODE_KILL ? COUNT_KILLS : COUNT_POWER_CUTS);
    if (how == NODE_POWER_CUT) {
        network_lose_machine(node);
        for (uint32_t other = 0; other < MACHINES; other++)
            network_cut(other, node, now_us() + down_us);
        machine_boot(node);
    }
    process_kill(host->server);
    storage_crash(node, how == NODE_POWER_CUT);
}

uint32_t nodes_last_leader(void)
{
    return nodes.last_leader;
}

uint32_t nodes_await_change(int64_t until_us)
{
    waiters_wait(&nodes.watchers, until_us);
    return nodes.last_changed;
}
