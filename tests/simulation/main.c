/*
 *     simulator FIRST_SEED CRASHES [pair]
 *
 * Runs seeds from the first on, until there have been so many crashes. See world.h and pair.h.
 */
#include "simulation/pair.h"

#include <signal.h>
#include <unistd.h>

#define HUNG_AFTER_S 120 /* a seed takes a fraction of one */
#define CRASHES_FOR_VARIETY 1000

static char signal_message[64];
static bool is_pair;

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
    (is_pair ? pair_run : world_run)(seed, statistics);
}

static bool repeats_itself(uint64_t seed)
{
    struct statistics runs[2] = {0};
    run_seed(seed, &runs[0]);
    run_seed(seed, &runs[1]);
    return memcmp(&runs[0], &runs[1], sizeof *runs) == 0;
}

/* A pattern whose requests are all refused reaches none of the state that it is there for. */
static const char *find_unaccepted(const struct statistics *all)
{
    for (size_t i = 0; all->crashes >= CRASHES_FOR_VARIETY && traffic_pattern(i); i++)
        if (all->traffic_accepted[i] == 0)
            return traffic_pattern(i);
    return NULL;
}

/* A long run in which one of these never came up has stopped testing it, and fails. */
static bool report(const struct statistics *all)
{
    const struct {
        uint64_t count;
        const char *what;
        bool applies;
    } rows[] = {
        {all->crashes, "crashes", true},
        {all->power_cuts, "with the power cut", true},
        {all->in_recovery, "in recovery", !is_pair},
        {all->in_checkpoints, "in a checkpoint", !is_pair},
        {all->torn_tails, "torn tails", !is_pair},
        {all->disk_failures, "failed disk calls", !is_pair},
        {all->allocation_failures, "failed allocations", !is_pair},
        {all->exhaustions, "of them steps in the segment", !is_pair},
        {all->oom_refusals, "refusals with OOM", !is_pair},
        {all->full_turns, "turns with memory full", !is_pair},
        {all->full_disk_turns, "commits with the disk full", true},
        {all->stalled_turns, "with a batch waiting for room", true},
        {all->checkpoints, "checkpoints", !is_pair},
        {all->clean_stops, "clean stops", !is_pair},
        {all->from_images, "starts from an image", !is_pair},
        {all->pauses, "pauses for a restart", !is_pair},
        {all->purges, "purges of erased users", !is_pair},
        {all->with_event_files, "lives that ended with events in files", true},
        {all->with_event_floors, "after some were removed", true},
        {all->event_misses, "waits for events on disk", true},
        {all->event_fetches, "fetches of them", is_pair},
        {all->failovers, "failovers", is_pair},
        {all->cuts, "dropped tails", is_pair},
        {all->installs, "fetched checkpoints", is_pair},
        {all->early_checkpoints, "checkpoints asked of a follower with no batch", is_pair},
        {all->writes, "modelled writes", true},
    };
    bool is_varied = true;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (!rows[i].applies)
            continue;
        printf("%" PRIu64 " %s%s", rows[i].count, rows[i].what,
               i + 1 < COUNT_OF(rows) ? ", " : "\n");
        is_varied &= rows[i].count > 0;
    }
    const char *unaccepted = find_unaccepted(all);
    if (unaccepted)
        fprintf(stderr, "this was never accepted: %s\n", unaccepted);
    return all->crashes < CRASHES_FOR_VARIETY || (is_varied && !unaccepted);
}

int main(int argc, char **argv)
{
    is_pair = argc == 4 && strcmp(argv[3], "pair") == 0;
    if (argc != 3 && !is_pair) {
        fputs("usage: simulator FIRST_SEED CRASHES [pair]\n", stderr);
        return 2;
    }
    uint64_t first = strtoull(argv[1], NULL, 10);
    uint64_t crashes = strtoull(argv[2], NULL, 10);
    signal(SIGABRT, name_seed);
    signal(SIGALRM, name_seed);
#ifndef __SANITIZE_ADDRESS__
    signal(SIGSEGV, name_seed);
#endif
    if (!repeats_itself(first)) {
        fprintf(stderr, "seed %" PRIu64 " does not repeat itself\n", first);
        return 1;
    }
    struct statistics all = {0};
    uint64_t seed = first;
    /* Some patterns are accepted rarely, so it goes on for a while if one is still lacking. */
    while (all.crashes < crashes || (all.crashes < 4 * crashes && find_unaccepted(&all)))
        run_seed(seed++, &all);
    printf("seeds %" PRIu64 " to %" PRIu64 ": ", first, seed - 1);
    return !report(&all);
}
