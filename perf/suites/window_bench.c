/*
 * How far a window of 30 steps lags under a load. Traffic is dated so that it leaves at the next
 * step, which makes each step as much work as it would be after a whole window at that rate.
 */
#include "net/io/time.h"
#include "perf/harness/caller.h"
#include "perf/harness/load.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

#define PREFIX "courier:"
#define STEPS 30
#define LASTING_STEPS 10 /* in which every member has a value that outlasts the measuring */
#define MARK                                                                                       \
    (INT64_C(1) << 32) /* on the values of the step that is timed, until the last has left */
#define POLL_US 2000

struct stream {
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

static int64_t lasting_ms(const struct stream *stream, int64_t step)
{
    return stream->began_ms + (step - LASTING_STEPS / 2) * MIN(stream->step_ms, 10000);
}

static void make(struct load_request *request, uint32_t member, int64_t at_ms, int64_t mark)
{
    LOAD_SET(request, "BOARD.RECORD", WORD("busy"), bench_name(request->names[0], PREFIX, member),
             WORD("AT"), hotshelf_arg_integer(at_ms), WORD("METRICS"), WORD("metres"),
             hotshelf_arg_integer(value_of(member) + mark));
}

static void make_lasting(void *context, uint64_t serial, struct load_request *request)
{
    const struct stream *stream = context;
    uint32_t members = stream->settings->members;
    make(request, (uint32_t)(serial % members), lasting_ms(stream, (int64_t)(serial / members)), 0);
}

static int64_t oldest_ms(const struct stream *stream)
{
    return time_wall_ms() - (STEPS - 1) * stream->step_ms;
}

static void make_passing(void *context, uint64_t serial, struct load_request *request)
{
    (void)serial;
    struct stream *stream = context;
    int64_t at_ms = oldest_ms(stream);
    make(request, bench_random(stream->random, stream->settings->members), at_ms,
         at_ms + (STEPS - 1) * stream->step_ms < stream->boundary_ms ? MARK : 0);
}

static void check_record(void *context, uint32_t subject, const hotshelf_value *reply)
{
    (void)context;
    (void)subject;
    VERIFY(reply->type == HOTSHELF_DECIMAL);
}

static void poll_top(void *context)
{
    struct stream *stream = context;
    g_usleep(POLL_US);
    hotshelf_row best = {0};
    int64_t asked_ms = time_wall_ms();
    VERIFY(hotshelf_board_top(stream->reader, hotshelf_str("busy"), &best, 1, NULL) == 0);
    if (!stream->swept_ms && asked_ms >= stream->boundary_ms && best.score.units < MARK)
        stream->swept_ms = asked_ms;
}

/* Returns the time at which the step after it begins. */
static int64_t await_step(const struct stream *stream)
{
    g_usleep((gulong)(stream->step_ms - time_wall_ms() % stream->step_ms + 1) * 1000);
    return (time_wall_ms() / stream->step_ms + 1) * stream->step_ms;
}

static void measure_lag(struct stream *stream, double rate)
{
    stream->boundary_ms = await_step(stream);
    stream->swept_ms = 0;
    struct caller poller;
    caller_start(&poller, poll_top, stream);
    struct settings settings = *stream->settings;
    settings.round_ms = stream->step_ms * 3 / 2;
    double reached = load_run(&stream->target, &settings,
                              &(struct load){stream, make_passing, check_record, .rate = rate}, 0);
    while (!stream->swept_ms)
        g_usleep(POLL_US);
    caller_stop(&poller);
    printf("  at %.0f records a second%s: %" PRId64 " ms behind\n", reached,
           rate > 0 ? "" : " (all that it takes)", stream->swept_ms - stream->boundary_ms);
    fflush(stdout);
}

/* Whether a member has only its lasting values. It must have those that are not yet too old. */
static bool has_settled(struct stream *stream, uint32_t member)
{
    char text[NAME_SIZE];
    hotshelf_standing standing = {0};
    hotshelf_board_rank(stream->reader, hotshelf_str("busy"),
                        bench_name(text, PREFIX, member).bytes, &standing);
    int64_t lasting = 0;
    for (int64_t step = 0; step < LASTING_STEPS; step++)
        lasting += lasting_ms(stream, step) > oldest_ms(stream);
    VERIFY(standing.score.units >= lasting * value_of(member));
    return standing.score.units <= LASTING_STEPS * value_of(member);
}

static void verify_scores(struct stream *stream)
{
    int64_t give_up_ms = time_wall_ms() + 2 * stream->step_ms + 30000;
    for (uint32_t member = 0; member < stream->settings->members; member++)
        for (; !has_settled(stream, member); g_usleep(POLL_US))
            VERIFY(time_wall_ms() < give_up_ms);
}

void window_bench(const struct settings *settings)
{
    bench_progress("loading %u members with values in %d steps", settings->members, LASTING_STEPS);
    struct stream stream = {settings, .random = {5, 6, (uint16_t)settings->seed},
                            .step_ms = settings->round_ms * 5};
    target_start(&stream.target, NULL, settings, NULL);
    target_call(&stream.target,
                "BOARD.DEFINE busy SCALE 0 METRIC metres sum WINDOW %" PRId64 "ms %" PRId64 "ms",
                STEPS * stream.step_ms, stream.step_ms);
    if (hotshelf_attach(&stream.reader, stream.target.dir, NULL))
        bench_fail("%s", hotshelf_message(stream.reader));
    stream.began_ms = time_wall_ms();
    load_run(&stream.target, settings, &(struct load){&stream, make_lasting, check_record},
             (uint64_t)LASTING_STEPS * settings->members);
    printf("\na window of %d steps of %" PRId64 " ms, over %u members:\n", STEPS, stream.step_ms,
           settings->members);
    const double rates[] = {50000, 100000, 150000, 0};
    for (size_t i = 0; i < COUNT_OF(rates); i++)
        measure_lag(&stream, rates[i]);
    verify_scores(&stream);
    hotshelf_close(stream.reader);
    target_stop(&stream.target);
}
