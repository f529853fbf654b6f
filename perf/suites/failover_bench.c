/* How long a cluster of three, with a real etcd, takes no writes after its leader is lost. */
#include "perf/workloads/leaderboard.h"

#include "net/io/time.h"
#include "perf/suites/suites.h"

#include <glib.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#define NODES 3
#define FORMING_MAX_MS 120000
#define PHASES_MS 500 /* so that a loss meets the lease, and etcd's check of it, at any age */

struct cluster {
    struct target etcd, nodes[NODES];
    hotshelf *handle;
    int64_t records;
    unsigned short random[3];
};

/* Returns the leader, once it has a follower that could take over and all have caught up. */
static struct target *await_whole(struct cluster *cluster)
{
    for (int64_t end_ms = time_steady_ms() + FORMING_MAX_MS; time_steady_ms() < end_ms;
         g_usleep(20000)) {
        struct target *leader = NULL;
        bool agree = true;
        for (struct target *node = cluster->nodes; node < cluster->nodes + NODES; node++) {
            agree &= target_info(node, "position") == target_info(cluster->nodes, "position");
            if (target_info(node, "connected_slaves") == NODES - 1 &&
                target_info(node, "cluster_listed_follower") != 0)
                leader = node;
        }
        if (leader && agree)
            return leader;
    }
    bench_fail("the cluster did not form; see %s/output", cluster->nodes[0].dir);
}

/* The library finds the leader, and resends. Each record must count once. */
static void write_once(struct cluster *cluster)
{
    hotshelf_value number = hotshelf_arg_integer(++cluster->records);
    const hotshelf_value args[] = {WORD("probe"), WORD("probe"),   WORD("SEQ"),   WORD("bench"),
                                   number,        WORD("METRICS"), WORD("score"), WORD("1")};
    const hotshelf_value *score;
    if (hotshelf_call(cluster->handle, "BOARD.RECORD", args, COUNT_OF(args), &score))
        bench_fail("%s", hotshelf_message(cluster->handle));
    VERIFY(score->type == HOTSHELF_NULL || value_whole(score) == cluster->records);
}

/* With no signal, the leader is asked to hand over. */
static double time_loss(struct cluster *cluster, int signal)
{
    struct target *leader = await_whole(cluster);
    write_once(cluster);
    g_usleep(1000UL * bench_random(cluster->random, PHASES_MS));
    int64_t start_ms = time_steady_ms();
    if (signal)
        kill(leader->pid, signal);
    else
        target_call(leader, "FAILOVER");
    write_once(cluster);
    double taken_s = (double)(time_steady_ms() - start_ms) / 1000;
    if (signal)
        target_restart(leader);
    return taken_s;
}

static void report_losses(struct cluster *cluster, uint32_t rounds, int signal, const char *title)
{
    double taken_s[ROUNDS_MAX];
    for (uint32_t round = 0; round < rounds; round++) {
        bench_progress("%s, round %u", title, round + 1);
        taken_s[round] = time_loss(cluster, signal);
    }
    printf("the first write after %s: %.2f s, worst %.2f s\n", title,
           bench_quantile(taken_s, rounds, 0.5), bench_quantile(taken_s, rounds, 1));
    fflush(stdout);
}

void failover_bench(const struct settings *settings)
{
    struct cluster cluster = {.random = {0, 0, (uint16_t)settings->seed}};
    g_autofree char *url = target_start_etcd(&cluster.etcd, settings);
    const char *const flags[] = {"--etcd", url, "--cluster", "bench", "--ack", "replica", NULL};
    g_autoptr(GString) list = g_string_new("");
    for (struct target *node = cluster.nodes; node < cluster.nodes + NODES; node++) {
        target_start(node, NULL, settings, flags);
        g_string_append_printf(list, "%s127.0.0.1:%u", list->len ? "," : "", node->port);
    }
    struct side side = {settings, *await_whole(&cluster), {0, 0, (uint16_t)settings->seed}};
    leaderboard_fill(&side, false);
    target_call(&side.target, "BOARD.DEFINE probe SCALE 0");
    VERIFY(hotshelf_connect_cluster(&cluster.handle, list->str, NULL) == 0);
    putchar('\n');
    report_losses(&cluster, settings->rounds, SIGKILL, "the leader is killed");
    report_losses(&cluster, settings->rounds, SIGSTOP, "the leader is frozen");
    report_losses(&cluster, settings->rounds, 0, "FAILOVER is sent");
    side.target = *await_whole(&cluster);
    leaderboard_verify(&side);
    leaderboard_free(&side);
    hotshelf_close(cluster.handle);
    for (struct target *node = cluster.nodes; node < cluster.nodes + NODES; node++)
        target_stop(node);
    target_stop(&cluster.etcd);
}
