#include "perf/harness/comparison.h"

#include "net/io/time.h"

/* No server makes a checkpoint, or rewrites its log, unless a work asks it to. */
#define NO_CHECKPOINTS "--checkpoint-after", "1024G"

static void begin(struct comparison *comparison, const struct settings *settings,
                  const char *const *flags)
{
    comparison->settings = settings;
    comparison->count = 1 + settings->peer_count;
    for (size_t i = 0; i < comparison->count; i++)
        side_start(&comparison->sides[i], settings, i > 0 ? settings->peers[i - 1] : NULL, flags);
}

void comparison_begin(struct comparison *comparison, const struct settings *settings)
{
    static const char *const flags[] = {NO_CHECKPOINTS, NULL};
    begin(comparison, settings, flags);
}

void comparison_begin_with_manual_clock(struct comparison *comparison,
                                        const struct settings *settings)
{
    static const char *const flags[] = {NO_CHECKPOINTS, "--clock", "manual", NULL};
    begin(comparison, settings, flags);
}

void comparison_end(struct comparison *comparison)
{
    EACH_SIDE (side, comparison)
        target_stop(&side->target);
}

struct side_step {
    struct side *side;
    void (*step)(struct side *side);
};

static void *take_step(void *argument)
{
    const struct side_step *own = argument;
    const struct target *target = &own->side->target;
    target_move_to(ANY_CORE);
    if (target->peer)
        target_move(target, ANY_CORE);
    own->step(own->side);
    if (target->peer)
        target_move(target, target->core);
    return NULL;
}

void comparison_each(struct comparison *comparison, void (*step)(struct side *side))
{
    struct side_step steps[SERVERS_MAX];
    GThread *threads[SERVERS_MAX];
    size_t count = comparison->count;
    for (size_t i = 0; i < count; i++) {
        steps[i] = (struct side_step){&comparison->sides[i], step};
        threads[i] = g_thread_new("side", take_step, &steps[i]);
    }
    for (size_t i = 0; i < count; i++)
        g_thread_join(threads[i]);
}

struct figure comparison_figure(const struct comparison *comparison, const char *work,
                                const char *unit, double goal)
{
    return (struct figure){work, NULL, unit, goal, comparison->count, comparison->settings->rounds};
}

static void show_progress(const struct comparison *comparison, const char *work, size_t round,
                          size_t server)
{
    bench_progress("%s: round %zu, %s", work, round + 1,
                   comparison->settings->report->servers[server]);
}

void comparison_measure(struct comparison *comparison, struct figure *figure,
                        double (*measure)(struct side *side, const void *context),
                        const void *context)
{
    for (size_t round = 0; round < figure->rounds; round++) {
        for (size_t i = 0; i < figure->servers; i++) {
            struct side *side = &comparison->sides[i];
            struct target *target = &side->target;
            show_progress(comparison, figure->work, round, i);
            target_settle(target);
            pid_t pid = target->pid;
            side->load_ns = 0;
            int64_t used_ns = target_used_ns(target);
            int64_t start_ns = time_ns(CLOCK_MONOTONIC);
            figure->values[i][round] = measure(side, context);
            used_ns = target_used_ns(target) - (pid == target->pid ? used_ns : 0);
            double elapsed_ns = (double)(time_ns(CLOCK_MONOTONIC) - start_ns);
            figure->busy[i][round] = (double)used_ns / elapsed_ns;
            figure->load_busy[i][round] = (double)side->load_ns / elapsed_ns;
            target_settle(target);
        }
    }
    report_add(comparison->settings->report, figure);
}

void side_init(struct side *side, const struct settings *settings)
{
    *side = (struct side){
        settings, .random = {0, (uint16_t)settings->seed, (uint16_t)(settings->seed >> 16)}};
}

void side_start(struct side *side, const struct settings *settings, const char *peer,
                const char *const *flags)
{
    side_init(side, settings);
    target_start(&side->target, peer, settings, flags);
}

double side_run(struct side *side, struct load load, uint64_t count)
{
    load.context = side;
    double rate = load_run(&side->target, side->settings, &load, count);
    if (count)
        target_settle(&side->target);
    return rate;
}

double side_top_rate(struct side *side, const void *load)
{
    struct load polling = *(const struct load *)load;
    polling.polls = true;
    polling.busy_ns = &side->load_ns;
    return side_run(side, polling, 0);
}

double comparison_arrivals(const struct comparison *comparison, const struct figure *rates)
{
    uint32_t arrivals = comparison->settings->arrivals;
    return arrivals ? arrivals : rates->medians[rates->best_peer] / 2;
}

double comparison_rate(struct comparison *comparison, const struct work *work)
{
    struct figure figure = comparison_figure(comparison, work->title, PER_SECOND, work->goal);
    comparison_measure(comparison, &figure, side_top_rate, &work->load);
    return comparison_arrivals(comparison, &figure);
}

void comparison_latency(struct comparison *comparison, const struct work *work, double arrivals)
{
    struct settings settings = *comparison->settings;
    if (settings.brief)
        return;
    settings.round_ms /= work->goal > 0 ? 1 : 3;
    struct figure p999 = comparison_figure(comparison, work->title, "us", work->goal);
    struct figure p50 = comparison_figure(comparison, work->title, "us", 0);
    struct figure p99 = p50;
    for (size_t round = 0; round < settings.rounds; round++) {
        for (size_t i = 0; i < comparison->count; i++) {
            struct side *side = &comparison->sides[i];
            show_progress(comparison, "its latency", round, i);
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

double comparison_run(struct comparison *comparison, const struct work *work)
{
    double arrivals = comparison_rate(comparison, work);
    comparison_latency(comparison, &(struct work){work->title, 0, work->load}, arrivals);
    return arrivals;
}
