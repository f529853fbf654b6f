/*
 *     shard-simulator FIRST_SEED RUNS
 *
 * Runs so many seeds, from the first on. See run.h. HOTSHELF_TRACE=1 prints what happens in them.
 */
#include "simulation/shards/faults.h"
#include "simulation/shards/healing.h"
#include "simulation/shards/patterns.h"

#include <malloc.h>
#include <signal.h>
#include <unistd.h>

#define HUNG_AFTER_S 120 /* a seed takes a fraction of one */
#define RUNS_FOR_VARIETY 300

static char signal_message[64];

static void name_seed(int number)
{
    (void)!write(STDERR_FILENO, signal_message, strlen(signal_message));
    signal(number, SIG_DFL);
    raise(number);
}

static void run_seed(uint64_t seed, struct statistics *statistics)
{
    snprintf(signal_message, sizeof signal_message, "seed %" PRIu64 " ended by a signal\n", seed);
    alarm(HUNG_AFTER_S);
    struct run *run = run_create(seed, statistics);
    faults_run(run);
    healing_run(run);
    run_destroy(run);
}

static bool report(const struct statistics *all, bool must_vary)
{
    bool is_varied = true;
#define PRINT(name, words)                                                                         \
    printf(", %" PRIu64 " %s", all->name, words);                                                  \
    is_varied &= all->name > 0;
    COUNTS(PRINT)
#undef PRINT
    putchar('\n');
    for (size_t i = 0; must_vary && pattern_at(i); i++) {
        if (all->accepted[i] == 0)
            fprintf(stderr, "this was never accepted: %s\n", pattern_at(i)->text);
        is_varied &= all->accepted[i] > 0;
    }
    return is_varied || !must_vary;
}

int main(int argc, char **argv)
{
    uint64_t first = argc == 3 ? strtoull(argv[1], NULL, 10) : 0;
    uint64_t runs = argc == 3 ? strtoull(argv[2], NULL, 10) : 0;
    if (runs == 0) {
        fputs("usage: shard-simulator FIRST_SEED RUNS\n", stderr);
        return 2;
    }
    signal(SIGABRT, name_seed);
    signal(SIGALRM, name_seed);
#ifndef __SANITIZE_ADDRESS__
    signal(SIGSEGV, name_seed);
    /* Each engine would otherwise get fresh pages for its buffers. */
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, INT32_MAX);
#endif
    struct statistics all = {0};
    struct statistics again = {0};
    run_seed(first, &all);
    run_seed(first, &again);
    if (memcmp(&all, &again, sizeof all) != 0) {
        fprintf(stderr, "seed %" PRIu64 " does not repeat itself\n", first);
        return 1;
    }
    for (uint64_t seed = first + 1; seed < first + runs; seed++)
        run_seed(seed, &all);
    printf("seeds %" PRIu64 " to %" PRIu64 " agree", first, first + runs - 1);
    return !report(&all, runs >= RUNS_FOR_VARIETY);
}
