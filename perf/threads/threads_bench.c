/*
 * Front threads and TLS, beside the peers' I/O threads and TLS. Each server runs in several set-ups
 * at once, all with the same board, which take their rounds in turn. The rest are frozen meanwhile,
 * since a peer's I/O threads go on spinning.
 */
#include "perf/threads/threads_bench.h"
#include "net/io/time.h"
#include "perf/threads/thread_times.h"
#include "perf/workloads/leaderboard.h"

#include <glib/gstdio.h>

#define GOAL_WRITER_SHARE 0.70
#define GOAL_TLS_KEEPS 0.80
#define GOAL_RATIO_KEEPS 0.85
#define GENERATORS_MAX 8

/* With one core, a server's threads share that. Otherwise the main one has a core to itself. */
static const struct size {
    uint32_t cores, threads, generators;
} sizes[] = {{1, 1, 1}, {2, 2, 1}, {8, 6, 4}, {16, 12, GENERATORS_MAX}};

enum { ONE_CORE, TWO_CORES, PROJECTED };

static const struct row {
    const char *title;
    const struct load *load;
    bool writes;
} rows[] = {
    {"score update", &leaderboard_updates, true},
    {"rank of a member", &leaderboard_ranks},
    {"top 100 with scores", &leaderboard_tops},
};

enum measure { RATE, MAIN_US, OTHERS_US, MEASURES }; /* the last two are for one request */

struct setup {
    struct side side;
    const struct size *size;
    char threads[12];
    const char *flags[5], *peer_flags[5];
    double samples[MEASURES][ROUNDS_MAX];
    double medians[MEASURES];
};

struct run {
    const struct settings *settings;
    size_t servers, size_count;
    char *certificates;
    struct setup setups[SERVERS_MAX][COUNT_OF(sizes)][2]; /* the last is by whether it has TLS */
};

#define EACH_SETUP(run, server, size, tls)                                                         \
    for (size_t server = 0; (server) < (run)->servers; (server)++)                                 \
        for (size_t size = 0; (size) < (run)->size_count; (size)++)                                \
            for (size_t tls = 0; (tls) < 2; (tls)++)

static void make_certificate(struct run *run)
{
    run->certificates =
        g_mkdtemp(g_build_filename(run->settings->dir, "hotshelf-bench-XXXXXX", NULL));
    if (!run->certificates)
        bench_fail("cannot make a directory in %s", run->settings->dir);
    g_auto(GStrv) words =
        g_strsplit("openssl req -x509 -newkey rsa:2048 -noenc -subj /CN=bench -addext "
                   "subjectAltName=IP:" CLI_DEFAULT_HOST " -keyout key.pem -out cert.pem",
                   " ", -1);
    int status = -1;
    g_spawn_sync(run->certificates, words, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL,
                 NULL, NULL, NULL, NULL, &status, NULL);
    if (status != 0)
        bench_fail("the suite threads needs the program openssl, to make a certificate");
}

static void remove_certificate(struct run *run)
{
    for (const char *const *name = (const char *[]){"cert.pem", "key.pem", "", NULL}; *name;
         name++) {
        g_autofree char *path = g_build_filename(run->certificates, *name, NULL);
        g_remove(path);
    }
    g_free(run->certificates);
}

static void start(struct run *run, size_t server, const struct size *size, bool tls,
                  struct setup *setup)
{
    const struct settings *settings = run->settings;
    *setup = (struct setup){
        {settings, .random = {0, (uint16_t)settings->seed, (uint16_t)(settings->seed >> 16)}},
        size,
        .flags = {"--checkpoint-after", "1024G", "--threads", setup->threads},
        .peer_flags = {"--io-threads", setup->threads, "--io-threads-do-reads", "yes"}};
    g_snprintf(setup->threads, sizeof setup->threads, "%u", size->threads);
    struct target *target = &setup->side.target;
    *target = (struct target){settings, server > 0 ? settings->peers[server - 1] : NULL,
                              setup->flags, .peer_flags = setup->peer_flags,
                              .certificates = tls ? run->certificates : NULL};
    target_launch(target);
    if (size->cores > 1)
        thread_times_pin_others(target, 1, size->cores - 1);
    leaderboard_fill_board(&setup->side);
    target_freeze(target);
}

struct generator {
    struct side side;
    struct load load;
    size_t core;
    double rate;
    struct thread_times connected; /* the server's, once its handshakes were over */
};

static void note_connected(void *side)
{
    struct generator *generator = OWNER_OF(side, struct generator, side);
    generator->connected = thread_times_of(&generator->side.target);
}

static void *generate(void *context)
{
    struct generator *generator = context;
    target_pin(0, generator->core, 1);
    generator->rate = side_run(&generator->side, generator->load, 0);
    return NULL;
}

/* Writes come from one generator, which alone may change the model, and outruns any writer. */
static double run_round(struct setup *setup, const struct row *row, struct thread_times *before)
{
    size_t count = row->writes ? 1 : setup->size->generators;
    INVARIANT(count > 0);
    size_t cores = target_cores();
    struct generator generators[GENERATORS_MAX];
    GThread *threads[GENERATORS_MAX];
    for (size_t i = 0; i < count; i++) {
        generators[i] = (struct generator){setup->side, *row->load, cores - 1 - i % cores};
        generators[i].side.random[0] += (unsigned short)i;
        generators[i].load.has_connected = note_connected;
        generators[i].load.polls = setup->size->cores + count <= cores;
        threads[i] = g_thread_new("generator", generate, &generators[i]);
    }
    double rate = 0;
    for (size_t i = 0; i < count; i++) {
        g_thread_join(threads[i]);
        rate += generators[i].rate;
    }
    setup->side = generators[0].side;
    *before = generators[0].connected;
    return rate;
}

static void measure(struct setup *setup, const struct row *row, size_t round)
{
    struct thread_times before;
    target_thaw(&setup->side.target);
    double rate = run_round(setup, row, &before);
    struct thread_times after = thread_times_of(&setup->side.target);
    target_freeze(&setup->side.target);
    /* A round ends only when all is answered, so this leaves out the last few requests. */
    double requests = rate * (double)setup->side.settings->round_ms / 1000;
    setup->samples[RATE][round] = rate;
    setup->samples[MAIN_US][round] = (double)(after.main_ns - before.main_ns) / 1000 / requests;
    setup->samples[OTHERS_US][round] =
        (double)MAX(after.others_ns - before.others_ns, 0) / 1000 / requests;
}

static void print_share(const char *what, double share, double goal, bool is_most)
{
    printf("  %s: %.0f%%, which %s the goal of %.0f%%\n", what, 100 * share,
           (is_most ? share < goal + 0.005 : share >= goal) ? "meets" : "MISSES", 100 * goal);
}

static double tls_keeps(const struct run *run, size_t server)
{
    const struct setup *both = run->setups[server][ONE_CORE];
    return both[true].medians[RATE] / both[false].medians[RATE];
}

/* If each thread had a core, and a request cost each as much as it does here. */
static double project(const struct setup *measured, const struct size *size, const struct row *row)
{
    double fronts_rate = (size->threads - 1) * 1e6 / measured->medians[OTHERS_US];
    return row->writes ? MIN(fronts_rate, 1e6 / measured->medians[MAIN_US]) : fronts_rate;
}

static void print_conclusions(const struct run *run, const struct row *row)
{
    const struct setup(*own)[2] = run->setups[0];
    print_share("the writer's time with a front thread, of that alone",
                own[TWO_CORES][false].medians[MAIN_US] / own[ONE_CORE][false].medians[MAIN_US],
                row->writes ? GOAL_WRITER_SHARE : 0, true);
    print_share("the rate on one core with TLS, of that without", tls_keeps(run, 0), GOAL_TLS_KEEPS,
                false);
    for (size_t server = 1; server < run->servers; server++) {
        g_autofree char *what =
            g_strdup_printf("the same of the ratio to %s", run->settings->report->servers[server]);
        print_share(what, tls_keeps(run, 0) / tls_keeps(run, server), GOAL_RATIO_KEEPS, false);
    }
    for (const struct size *size = sizes + PROJECTED; size < sizes + COUNT_OF(sizes); size++)
        printf("  a projection for %u cores and %u threads: %.0f a second, or %.0f with TLS\n",
               size->cores, size->threads, project(&own[TWO_CORES][false], size, row),
               project(&own[TWO_CORES][true], size, row));
}

static void compare(struct run *run, const struct row *row)
{
    size_t rounds = run->settings->rounds;
    for (size_t round = 0; round < rounds; round++) {
        bench_progress("%s: round %zu", row->title, round + 1);
        EACH_SETUP (run, server, size, tls)
            measure(&run->setups[server][size][tls], row, round);
    }
    bench_progress("%s", "");
    printf("\n%-40s %12s %12s %14s\n", row->title, "a second", "main thread", "other threads");
    EACH_SETUP (run, server, size, tls) {
        struct setup *setup = &run->setups[server][size][tls];
        for (size_t i = 0; i < MEASURES; i++)
            setup->medians[i] = bench_median(setup->samples[i], rounds);
        printf("  %-20s %2u %-5s %-8s %12.0f %9.3f us %11.3f us\n",
               run->settings->report->servers[server], setup->size->cores,
               size == ONE_CORE ? "core" : "cores", tls ? "with TLS" : "", setup->medians[RATE],
               setup->medians[MAIN_US], setup->medians[OTHERS_US]);
    }
    print_conclusions(run, row);
}

void threads_bench(const struct settings *settings)
{
    struct run *run = g_new0(struct run, 1);
    size_t cores = settings->cores ? settings->cores : target_cores();
    *run = (struct run){settings, 1 + settings->peer_count, PROJECTED};
    while (run->size_count < COUNT_OF(sizes) &&
           sizes[run->size_count].cores + sizes[run->size_count].generators <= cores)
        run->size_count++;
    make_certificate(run);
    EACH_SETUP (run, server, size, tls)
        start(run, server, &sizes[size], tls, &run->setups[server][size][tls]);
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++) {
        compare(run, row);
        if (!row->writes)
            continue;
        EACH_SETUP (run, server, size, tls) {
            struct side *side = &run->setups[server][size][tls].side;
            target_thaw(&side->target);
            leaderboard_verify(side);
            target_freeze(&side->target);
        }
    }
    EACH_SETUP (run, server, size, tls) {
        leaderboard_free(&run->setups[server][size][tls].side);
        target_thaw(&run->setups[server][size][tls].side.target);
        target_stop(&run->setups[server][size][tls].side.target);
    }
    remove_certificate(run);
    g_free(run);
}
