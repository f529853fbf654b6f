#include "perf/paired/paired_report.h"

#include <inttypes.h>

#define RATIO_MAX 1.05
#define RESAMPLES 1000
#define TITLE_WIDTH 32

/* A ratio is this build's time over the other's, so above 1 is slower. */
struct estimate {
    double medians_ns[BUILDS];
    double ratio, least, greatest; /* the median of the pairs' ratios, and its 95% interval */
};

static double ratio_of(const struct paired_cost pair[BUILDS], enum paired_clock clock)
{
    return pair[THIS_BUILD].ns[clock] / pair[OTHER_BUILD].ns[clock];
}

/* A bootstrap, which draws passes and then pairs within them, as those share their processes. */
static void find_interval(const struct paired_figure *figure, enum paired_clock clock,
                          struct estimate *estimate)
{
    unsigned short random[3] = {1, 2, 3};
    double ratios[ROUNDS_MAX * PAIRS_MAX];
    double medians[RESAMPLES];
    for (size_t resample = 0; resample < RESAMPLES; resample++) {
        size_t count = 0;
        for (size_t i = 0; i < figure->passes; i++) {
            size_t pass = bench_random(random, (uint32_t)figure->passes);
            for (size_t j = 0; j < figure->pairs; j++)
                ratios[count++] = ratio_of(
                    figure->costs[pass][bench_random(random, (uint32_t)figure->pairs)], clock);
        }
        medians[resample] = bench_median(ratios, count);
    }
    estimate->least = bench_quantile(medians, RESAMPLES, 0.025);
    estimate->greatest = bench_quantile(medians, RESAMPLES, 0.975);
}

static struct estimate estimate_by(const struct paired_figure *figure, enum paired_clock clock)
{
    double times_ns[BUILDS][ROUNDS_MAX * PAIRS_MAX];
    double ratios[ROUNDS_MAX * PAIRS_MAX];
    size_t count = figure->passes * figure->pairs;
    for (size_t i = 0; i < count; i++) {
        const struct paired_cost *pair = figure->costs[i / figure->pairs][i % figure->pairs];
        ratios[i] = ratio_of(pair, clock);
        for (size_t build = 0; build < BUILDS; build++)
            times_ns[build][i] = pair[build].ns[clock];
    }
    struct estimate estimate = {
        {bench_median(times_ns[THIS_BUILD], count), bench_median(times_ns[OTHER_BUILD], count)},
        bench_median(ratios, count)};
    find_interval(figure, clock, &estimate);
    return estimate;
}

static json_object *describe(const struct paired_figure *figure, enum paired_clock clock,
                             const struct estimate *estimate)
{
    json_object *object = json_object_new_object();
    json_object_object_add(object, "ratio", json_object_new_double(estimate->ratio));
    json_object_object_add(object, "least", json_object_new_double(estimate->least));
    json_object_object_add(object, "greatest", json_object_new_double(estimate->greatest));
    for (size_t build = 0; build < BUILDS; build++) {
        json_object *times = json_object_new_array();
        json_object_object_add(object, build == THIS_BUILD ? "this_ns" : "other_ns", times);
        for (size_t pass = 0; pass < figure->passes; pass++)
            for (size_t pair = 0; pair < figure->pairs; pair++)
                json_object_array_add(
                    times, json_object_new_double(figure->costs[pass][pair][build].ns[clock]));
    }
    return object;
}

static void print_estimate(const struct paired_figure *figure, enum paired_clock clock,
                           const struct estimate *estimate)
{
    for (size_t build = 0; build < BUILDS; build++) {
        double ns = estimate->medians_ns[build];
        bool is_rate = clock == BY_WALL && !figure->is_long;
        g_autofree char *number =
            report_number(is_rate ? 1e9 / ns : ns / (figure->is_long ? 1e6 : 1));
        printf(" %9s %s", number, is_rate ? PER_SECOND : figure->is_long ? "ms" : "ns");
    }
    printf("  %.3f (%.3f-%.3f)", estimate->ratio, estimate->least, estimate->greatest);
}

static void write_file(const struct paired_report *report)
{
    if (!report->path)
        return;
    g_autofree char *path = g_strconcat(report->path, ".json", NULL);
    if (json_object_to_file_ext(path, report->run, JSON_C_TO_STRING_NOSLASHESCAPE) < 0)
        bench_fail("cannot write %s: %s", path, json_util_get_last_err());
}

void paired_report_begin(struct paired_report *report, const struct settings *settings,
                         const char *path)
{
    *report = (struct paired_report){path, json_object_new_object(), json_object_new_array()};
    g_autofree char *machine = report_machine();
    g_autofree char *method = g_strdup_printf(
        "%u members and %u users, %s keys, %u connections, pipelines of %u, %u passes of %u pairs "
        "of %" PRId64 " ms, seed %u",
        settings->members, settings->users, settings->skewed ? "skewed" : "uniform",
        settings->connections, settings->pipeline, settings->rounds, settings->pairs,
        settings->round_ms, settings->seed);
    json_object_object_add(report->run, "machine", json_object_new_string(machine));
    json_object_object_add(report->run, "method", json_object_new_string(method));
    json_object_object_add(report->run, "rows", report->rows);
    write_file(report);
    printf("%s\n%s\nthis: %s\nother: %s\n", machine, method, settings->build, settings->against);
    puts("A ratio is this build's time over the other's, with its 95% interval.\n");
    printf("%-*s %12s %12s  %-19s %12s %12s  %s\n", TITLE_WIDTH, "work", "this", "other", "ratio",
           "CPU: this", "other", "ratio");
    fflush(stdout);
}

void paired_report_add(struct paired_report *report, const struct paired_figure *figure)
{
    json_object *row = json_object_new_object();
    json_object_array_add(report->rows, row);
    json_object_object_add(row, "work", json_object_new_string(figure->title));
    printf("%-*s", TITLE_WIDTH, figure->title);
    bool is_slower = false;
    bool may_be_slower = false;
    for (enum paired_clock clock = BY_WALL; clock < CLOCKS; clock++) {
        struct estimate estimate = estimate_by(figure, clock);
        print_estimate(figure, clock, &estimate);
        json_object_object_add(row, clock == BY_WALL ? "wall" : "processor",
                               describe(figure, clock, &estimate));
        is_slower |= estimate.ratio > RATIO_MAX;
        may_be_slower |= estimate.greatest > RATIO_MAX;
    }
    const char *verdict = is_slower ? "SLOWER" : may_be_slower ? "unsure" : "ok";
    report->slower += is_slower;
    report->unsure += may_be_slower && !is_slower;
    json_object_object_add(row, "verdict", json_object_new_string(verdict));
    printf("  %s\n", verdict);
    fflush(stdout);
    write_file(report);
}

uint32_t paired_report_end(struct paired_report *report)
{
    printf("\nOf %zu rows, more than 5%% slower: %u. Too noisy to rule that out: %u.\n",
           json_object_array_length(report->rows), report->slower, report->unsure);
    json_object_put(report->run);
    return report->slower;
}
