/*
 * How far a window of 30 steps lags under a load. Traffic is dated so that it leaves at the next
 * step, which makes each step as much work as it would be after a whole window at that rate.
 */
#include "net/io/time.h"
#include "perf/harness/caller.h"
#include "perf/harness/load.h"
#include "perf/suites/suites.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

#define PREFIX "courier:"
#define STEPS 30
#define LASTING_STEPS 10 /* in which every member has a value that outlasts the measuring */
#define MARK                                                                                       \
    (INT64_C(1) << 32) /* on the values of the step that is timed, until the last has left */
#define POLL_US 2000

struct window_run {
    const struct settings *settings;
    struct target target;
    unsigned short random[3];
    int64_t step_ms, began_ms, boundary_ms;
    hotshelf *reader;
    _Atomic int64_t swept_ms;
};

static int64_t value_of(uint32_t member)
{
    return 1 + member % 4999;
}

static int64_t lasting_ms(const struct window_run *run, int64_t step)
{
    return run->began_ms + (step - LASTING_STEPS / 2) * MIN(run->step_ms, 10000);
}

static void make(struct load_request *request, uint32_t member, int64_t at_ms, int64_t mark)
{
    LOAD_SET(request, "BOARD.RECORD", WORD("busy"), bench_name(request->names[0], PREFIX, member),
             WORD("AT"), hotshelf_arg_integer(at_ms), WORD("METRICS"), WORD("metres"),
             hotshelf_arg_integer(value_of(member) + mark));
}

static void make_lasting(void *context, uint64_t serial, struct load_request *request)
{
    const struct window_run *run = context;
    uint32_t members = run->settings->members;
    make(request, (uint32_t)(serial % members), lasting_ms(run, (int64_t)(serial / members)), 0);
}

static int64_t oldest_ms(const struct window_run *run)
{
    return time_wall_ms() - (STEPS - 1) * run->step_ms;
}

static void make_passing(void *context, uint64_t serial, struct load_request *request)
{
    (void)serial;
    struct window_run *run = context;
    int64_t at_ms = oldest_ms(run);
    make(request, bench_random(run->random, run->settings->members), at_ms,
         at_ms + (STEPS - 1) * run->step_ms < run->boundary_ms ? MARK : 0);
}

static void check_record(void *context, uint32_t subject, const hotshelf_value *reply)
{
    (void)context;
    (void)subject;
    VERIFY(reply->type == HOTSHELF_DECIMAL);
}

static void poll_top(void *context)
{
    struct window_run *run = context;
    g_usleep(POLL_US);
    hotshelf_row best = {0};
    int64_t asked_ms = time_wall_ms();
    VERIFY(hotshelf_board_top(run->reader, hotshelf_str("busy"), &best, 1, NULL) == 0);
    if (!run->swept_ms && asked_ms >= run->boundary_ms && best.score.units < MARK)
        run->swept_ms = asked_ms;
}

/* Returns the time at which the step after it begins. */
static int64_t await_step(const struct window_run *run)
{
    g_usleep((gulong)(run->step_ms - time_wall_ms() % run->step_ms + 1) * 1000);
    return (time_wall_ms() / run->step_ms + 1) * run->step_ms;
}

static void measure_lag(struct window_run *run, double rate)
{
    run->boundary_ms = await_step(run);
    run->swept_ms = 0;
    struct caller poller;
    caller_start(&poller, poll_top, run);
    struct settings settings = *run->settings;
    settings.round_ms = run->step_ms * 3 / 2;
    double reached = load_run(&run->target, &settings,
                              &(struct load){run, make_passing, check_record, .rate = rate}, 0);
    while (!run->swept_ms)
        g_usleep(POLL_US);
    caller_stop(&poller);
    printf("  at %.0f records a second%s: %" PRId64 " ms behind\n", reached,
           rate > 0 ? "" : " (all that it takes)", run->swept_ms - run->boundary_ms);
    fflush(stdout);
}

/* Whether a member has only its lasting values. It must have those that are not yet too old. */
static bool has_settled(struct window_run *run, uint32_t member)
{
    char text[NAME_SIZE];
    hotshelf_standing standing = {0};
    hotshelf_board_rank(run->reader, hotshelf_str("busy"), bench_name(text, PREFIX, member).bytes,
                        &standing);
    int64_t lasting = 0;
    for (int64_t step = 0; step < LASTING_STEPS; step++)
        lasting += lasting_ms(run, step) > oldest_ms(run);
    VERIFY(standing.score.units >= lasting * value_of(member));
    return standing.score.units <= LASTING_STEPS * value_of(member);
}

static void verify_scores(struct window_run *run)
{
    int64_t give_up_ms = time_wall_ms() + 2 * run->step_ms + 30000;
    for (uint32_t member = 0; member < run->settings->members; member++)
        for (; !has_settled(run, member); g_usleep(POLL_US))
            VERIFY(time_wall_ms() < give_up_ms);
}

void window_bench(const struct settings *settings)
{
    bench_progress("loading %u members with values in %d steps", settings->members, LASTING_STEPS);
    struct window_run run = {settings, .random = {5, 6, (uint16_t)settings->seed},
                             .step_ms = settings->round_ms * 5};
    target_start(&run.target, NULL, settings, NULL);
    target_call(&run.target,
                "BOARD.DEFINE busy SCALE 0 METRIC metres sum WINDOW %" PRId64 "ms %" PRId64 "ms",
                STEPS * run.step_ms, run.step_ms);
    if (hotshelf_attach(&run.reader, run.target.dir, NULL))
        bench_fail("%s", hotshelf_message(run.reader));
    run.began_ms = time_wall_ms();
    load_run(&run.target, settings, &(struct load){&run, make_lasting, check_record},
             (uint64_t)LASTING_STEPS * settings->members);
    printf("\na window of %d steps of %" PRId64 " ms, over %u members:\n", STEPS, run.step_ms,
           settings->members);
    const double rates[] = {50000, 100000, 150000, 0};
    for (size_t i = 0; i < COUNT_OF(rates); i++)
        measure_lag(&run, rates[i]);
    verify_scores(&run);
    hotshelf_close(run.reader);
    target_stop(&run.target);
}
