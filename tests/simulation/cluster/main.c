/*
 *     cluster-simulator FIRST_SEED SEEDS [trace]
 *
 * Runs a cluster of three nodes under faults, once for each seed. The nodes are the real program:
 * its epoll loops, front threads, sessions, engine, relay, replication and election. Only the
 * kernel and etcd are simulated, so a seed repeats its run exactly. `trace` prints the faults and
 * what the nodes say.
 *
 *     the kernel   fibers, processes, descriptors, network, storage; by the linker's --wrap
 *     etcd         etcd_model
 *     the test     nodes, faults, clients (with requests and connection), ledger, audit
 */
#include "simulation/cluster/audit.h"
#include "simulation/cluster/clients.h"
#include "simulation/cluster/faults.h"
#include "simulation/cluster/ledger.h"
#include "simulation/cluster/machines.h"
#include "simulation/cluster/network.h"
#include "simulation/cluster/nodes.h"
#include "simulation/cluster/run.h"
#include "simulation/cluster/storage.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define FAULTS_PER_SEED 16
#define RECOVERY_MAX_US (40 * SECOND_US)
#define LAST_WRITES_US (4 * SECOND_US) /* for those of clients that have left to run, or not */
#define HUNG_AFTER_CPU_S 60
#define SEEDS_FOR_VARIETY 30

static const char *const count_names[COUNTS] = {
    [COUNT_KILLS] = "kills",
    [COUNT_POWER_CUTS] = "power cuts",
    [COUNT_CLEAN_STOPS] = "clean stops",
    [COUNT_DISK_ERRORS] = "stops after a disk error",
    [COUNT_RELAY_RESTARTS] = "restarted relays",
    [COUNT_FAILOVERS] = "changes of leader",
    [COUNT_HANDOVERS] = "handovers",
    [COUNT_DROPPED_TAILS] = "dropped tails",
    [COUNT_FETCHED_CHECKPOINTS] = "fetched checkpoints",
    [COUNT_EXPIRED_LEASES] = "expired leases",
    [COUNT_LOST_ETCD_ANSWERS] = "etcd commits whose answer was lost",
    [COUNT_LATE_ETCD_COMMITS] = "etcd commits applied late",
    [COUNT_SHORT_SENDS] = "short sends",
    [COUNT_HELD_READS] = "reads behind a write",
    [COUNT_SOLD_OUT] = "claims sold out",
    [COUNT_UNANSWERED_KEPT] = "unanswered writes kept",
    [COUNT_UNANSWERED_LOST] = "unanswered writes dropped",
    [COUNT_TRANSACTIONS] = "transactions",
    [COUNT_WRITES] = "acknowledged writes",
};

static int direct_run(char **arguments)
{
    (void)arguments;
    network_start();
    storage_start(ledger_note_stored);
    nodes_start();
    clients_start(ledger_start());
    faults_inflict(FAULTS_PER_SEED);
    run_trace("the faults have ended");
    clients_finish(now_us() + RECOVERY_MAX_US);
    fiber_sleep(LAST_WRITES_US);
    audit_cluster(now_us() + RECOVERY_MAX_US);
    _exit(0);
}

pid_t __real_fork(void); // NOLINT(bugprone-reserved-identifier): the linker chooses it

/* `outcome` is in shared memory. fork() and waitpid() are simulated. */
static bool run_seed(uint64_t seed, bool traces, struct outcome *outcome)
{
    pid_t child = __real_fork();
    if (child == 0) {
        setrlimit(RLIMIT_CPU, &(struct rlimit){HUNG_AFTER_CPU_S, HUNG_AFTER_CPU_S});
        run_begin(seed, traces, outcome);
        process_start(MACHINE_OF_CLIENTS, direct_run, NULL);
        fibers_run();
    }
    int status = 0;
    if (child < 0 || wait(&status) < 0) {
        perror("cluster-simulator");
        return false;
    }
    if (status != 0)
        fprintf(stderr, "seed %" PRIu64 " has failed%s%s\n", seed, WIFSIGNALED(status) ? ": " : "",
                WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
    return status == 0;
}

/* Returns whether each thing happened. A run in which one never did has stopped testing it. */
static bool report(const struct outcome *all)
{
    bool is_varied = true;
    for (size_t i = 0; i < COUNTS; i++) {
        printf("%" PRIu64 " %s, ", all->counts[i], count_names[i]);
        is_varied &= all->counts[i] > 0;
    }
    printf("digest %016" PRIx64 "\n", all->digest);
    return is_varied;
}

int main(int argc, char **argv)
{
    bool traces = argc == 4 && strcmp(argv[3], "trace") == 0;
    if (argc != 3 && !traces) {
        fputs("usage: cluster-simulator FIRST_SEED SEEDS [trace]\n", stderr);
        return 2;
    }
    uint64_t first = strtoull(argv[1], NULL, 10);
    uint64_t seeds = strtoull(argv[2], NULL, 10);
    struct outcome *outcome =
        mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct outcome all = {0};
    for (uint64_t seed = first; seed < first + seeds; seed++) {
        if (outcome == MAP_FAILED || !run_seed(seed, traces, outcome))
            return 1;
        for (size_t i = 0; i < COUNTS; i++)
            all.counts[i] += outcome->counts[i];
        all.digest = all.digest * 31 + outcome->digest;
    }
    printf("seeds %" PRIu64 " to %" PRIu64 ": ", first, first + seeds - 1);
    return !report(&all) && seeds >= SEEDS_FOR_VARIETY;
}
