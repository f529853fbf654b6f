/* Every server through RESP, driven by the stock redis-benchmark. */
#include "perf/suites/suites.h"
#include "perf/workloads/hot_coupon.h"
#include "perf/workloads/leaderboard.h"

#include <inttypes.h>
#include <sys/resource.h>

#define TRIAL_PIPELINES 20 /* for each connection, to find how many requests fill a round */

/* Of a server: its last rate, and how many requests it can have had in all. */
struct asked {
    double rate;
    int64_t least, most;
};

static int64_t children_used_ns(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * INT64_C(1000000000) +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

/* Returns its rate. It ends at an error reply, and may send a last pipeline on each connection. */
static double drive(struct side *side, const char *command, uint32_t keys, int64_t count,
                    struct asked *asked)
{
    const struct settings *settings = side->settings;
    g_autofree char *line = g_strdup_printf(
        "redis-benchmark --csv -h 127.0.0.1 -p %u -c %u -P %u -r %u -n %" PRId64 " %s",
        side->target.port, settings->connections, settings->pipeline, keys, count, command);
    g_autofree char *output = NULL;
    g_autofree char *errors = NULL;
    int status;
    int64_t before_ns = children_used_ns();
    if (!g_spawn_command_line_sync(line, &output, &errors, &status, NULL))
        bench_fail("cannot run redis-benchmark; install redis-tools");
    side->load_ns += children_used_ns() - before_ns;
    const char *row = strstr(output, "\"\n\"");
    const char *rate = row ? strstr(row, "\",\"") : NULL;
    if (status != 0 || !rate)
        bench_fail("%s failed: %s%s", line, output, errors);
    asked->least += count;
    asked->most += count + settings->connections * settings->pipeline;
    return MIN(g_ascii_strtod(rate + 3, NULL), (double)count * 1000); /* it counts milliseconds */
}

struct trial {
    const struct comparison *comparison;
    const char *command; /* null for a claim */
    uint32_t keys;
    struct asked *asked; /* by server */
};

static double measure(struct side *side, const void *context)
{
    const struct trial *trial = context;
    const struct settings *settings = side->settings;
    struct asked *asked = &trial->asked[side - trial->comparison->sides];
    g_autofree char *claim =
        side->script ? g_strdup_printf("EVALSHA %s 2 flash user:__rand_int__ flash", side->script)
                     : g_strdup("COUPON.CLAIM flash user:__rand_int__");
    const char *command = trial->command ? trial->command : claim;
    int64_t few = TRIAL_PIPELINES * settings->connections * settings->pipeline;
    if (asked->least == 0)
        asked->rate = drive(side, command, trial->keys, few, asked);
    int64_t count = MAX((int64_t)(asked->rate * (double)settings->round_ms / 1000), few);
    if (!trial->command) /* a refusal would end it, so users must stay below their limit */
        count = MIN(count, (int64_t)trial->keys * HOT_COUPON_USER_LIMIT / 4 / settings->rounds);
    return asked->rate = drive(side, command, trial->keys, count, asked);
}

static void compare(struct comparison *comparison, const char *work, const char *command,
                    uint32_t keys, struct asked asked[SERVERS_MAX])
{
    memset(asked, 0, SERVERS_MAX * sizeof *asked);
    struct figure figure = comparison_figure(comparison, work, PER_SECOND, command ? 8 : 7);
    comparison_measure(comparison, &figure, measure,
                       &(struct trial){comparison, command, keys, asked});
}

void resp_bench(const struct settings *settings)
{
    struct comparison comparison;
    comparison_begin(&comparison, settings);
    comparison_each(&comparison, leaderboard_fill_set);
    EACH_SIDE (side, &comparison)
        hot_coupon_define(side);
    struct asked updates[SERVERS_MAX];
    struct asked ranks[SERVERS_MAX];
    struct asked claims[SERVERS_MAX];
    compare(&comparison, "ZINCRBY by redis-benchmark",
            "ZINCRBY riders " G_STRINGIFY(LEADERBOARD_STEP) " courier:__rand_int__",
            settings->members, updates);
    compare(&comparison, "ZREVRANK by redis-benchmark", "ZREVRANK riders courier:__rand_int__",
            settings->members, ranks);
    compare(&comparison, "claim by redis-benchmark", NULL, settings->users, claims);
    for (size_t i = 0; i < comparison.count; i++) {
        struct side *side = &comparison.sides[i];
        int64_t updated = leaderboard_surplus(side) / LEADERBOARD_STEP;
        int64_t issued = hot_coupon_issued(side);
        VERIFY(updated >= updates[i].least && updated <= updates[i].most);
        VERIFY(issued >= claims[i].least && issued <= claims[i].most);
        leaderboard_free(side);
        hot_coupon_free(side);
    }
    comparison_end(&comparison);
}
