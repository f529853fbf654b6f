#include "perf/harness/comparison.h"

#include "net/io/time.h"

void contest_begin(struct contest *contest, const struct settings *settings)
{
    /* No server makes a checkpoint, or rewrites its log, unless a work asks it to. */
    static const char *const flags[] = {"--checkpoint-after", "1024G", NULL};
    contest->settings = settings;
    contest->count = 1 + settings->peer_count;
    for (size_t i = 0; i < contest->count; i++) {
        struct side *side = &contest->sides[i];
        *side = (struct side){
            settings, .random = {0, (uint16_t)settings->seed, (uint16_t)(settings->seed >> 16)}};
        target_start(&side->target, i > 0 ? settings->peers[i - 1] : NULL, settings, flags);
    }
}

void contest_end(struct contest *contest)
{
    EACH_SIDE (side, contest)
        target_stop(&side->target);
}

struct figure contest_figure(const struct contest *contest, const char *work, const char *unit,
                             double goal)
{
    return (struct figure){work, NULL, unit, goal, contest->count, contest->settings->rounds};
}

static void show_progress(const struct contest *contest, const char *work, size_t round,
                          size_t server)
{
    bench_progress("%s: round %zu, %s", work, round + 1,
                   contest->settings->report->servers[server]);
}

void contest_measure(struct contest *contest, struct figure *figure,
                     double (*measure)(struct side *side, const void *context), const void *context)
{
    for (size_t round = 0; round < figure->rounds; round++) {
        for (size_t i = 0; i < figure->servers; i++) {
            struct target *target = &contest->sides[i].target;
            show_progress(contest, figure->work, round, i);
            target_settle(target);
            pid_t pid = target->pid;
            int64_t used_ns = target_used_ns(target);
            int64_t start_ns = time_ns(CLOCK_MONOTONIC);
            figure->values[i][round] = measure(&contest->sides[i], context);
            used_ns = target_used_ns(target) - (pid == target->pid ? used_ns : 0);
            figure->busy[i][round] =
                (double)used_ns / (double)(time_ns(CLOCK_MONOTONIC) - start_ns);
            target_settle(target);
        }
    }
    report_add(contest->settings->report, figure);
}

double side_run(struct side *side, struct load load, uint64_t count)
{
    load.context = side;
    double rate = side->target.port ? load_run(&side->target, side->settings, &load, count)
                                    : load_run_handle(&library_linked, side->target.handle,
                                                      side->settings, &load, count);
    if (count)
        target_settle(&side->target);
    return rate;
}

static double measure_rate(struct side *side, const void *work)
{
    struct load load = ((const struct work *)work)->load;
    load.polls = true;
    return side_run(side, load, 0);
}

double contest_rate(struct contest *contest, const struct work *work)
{
    struct figure figure = contest_figure(contest, work->title, PER_SECOND, work->goal);
    contest_measure(contest, &figure, measure_rate, work);
    uint32_t arrivals = contest->settings->arrivals;
    return arrivals ? arrivals : figure.medians[figure.best_peer] / 2;
}

void contest_latency(struct contest *contest, const struct work *work, double arrivals)
{
    struct settings settings = *contest->settings;
    settings.round_ms /= work->goal > 0 ? 1 : 3;
    struct figure p999 = contest_figure(contest, work->title, "us", work->goal);
    struct figure p50 = contest_figure(contest, work->title, "us", 0);
    struct figure p99 = p50;
    for (size_t round = 0; round < settings.rounds; round++) {
        for (size_t i = 0; i < contest->count; i++) {
            struct side *side = &contest->sides[i];
            show_progress(contest, "its latency", round, i);
            struct load load = work->load;
            load.context = side;
            load.rate = arrivals;
            struct latencies latencies = load_run_at_rate(&side->target, &settings, &load);
            p50.values[i][round] = latencies.p50_us;
            p99.values[i][round] = latencies.p99_us;
            p999.values[i][round] = latencies.p999_us;
            target_settle(&side->target);
        }
    }
    g_autofree char *rate = report_number(arrivals);
    g_autofree char *first = g_strdup_printf("p50 at %s a second", rate);
    p50.detail = first;
    p99.detail = "p99";
    if (work->goal > 0)
        report_add(settings.report, &p999);
    report_add(settings.report, &p50);
    report_add(settings.report, &p99);
    p999.detail = "p99.9";
    if (work->goal <= 0)
        report_add(settings.report, &p999);
}

double contest_run(struct contest *contest, const struct work *work)
{
    double arrivals = contest_rate(contest, work);
    contest_latency(contest, &(struct work){work->title, 0, work->load}, arrivals);
    return arrivals;
}
