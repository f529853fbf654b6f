/* The ranked tree under boards and sorted sets: ties, size, memory, and big work on a set. */
#include "net/io/time.h"
#include "perf/harness/comparison.h"
#include "perf/harness/stall_meter.h"
#include "perf/suites/suites.h"

#include <glib.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define PREFIX "courier:"   /* with six digits, 14 bytes */
#define SPREAD 1000000000   /* of distinct scores */
#define SCATTER 2654435761U /* a prime, to bring members in out of order */
#define SMALL_SET 5
#define SETTLED_US 20000

enum { ADD, UPDATE, RANK, WORKS };

struct tree_case {
    const struct settings *settings;
    struct target *target;
    const char *ties; /* a board's, or null for a sorted set */
    const char *name;
    uint32_t members;
    bool tied;
    unsigned short random[3];
    uint64_t updates;
    double rates[WORKS][ROUNDS_MAX];
};

static void make_put(struct tree_case *subject, uint32_t member, uint32_t score,
                     struct load_request *request)
{
    hotshelf_value key = hotshelf_arg(hotshelf_str(subject->name));
    hotshelf_value name = bench_name(request->names[0], PREFIX, member);
    if (subject->ties)
        LOAD_SET(request, "BOARD.SET", key, name, WORD("METRICS"), WORD("score"),
                 hotshelf_arg_integer(score));
    else
        LOAD_SET(request, "ZADD", key, hotshelf_arg_integer(score), name);
}

static void make_add(void *context, uint64_t serial, struct load_request *request)
{
    struct tree_case *subject = context;
    make_put(subject, (uint32_t)(serial * SCATTER % subject->members),
             subject->tied ? 0 : bench_random(subject->random, SPREAD), request);
}

/* With ties, each pass moves every member to the next shared score, so no write is a no-op. */
static void make_update(void *context, uint64_t serial, struct load_request *request)
{
    (void)serial;
    struct tree_case *subject = context;
    uint64_t turn = subject->updates++;
    make_put(subject, (uint32_t)(turn * SCATTER % subject->members),
             subject->tied ? 1 + (uint32_t)(turn / subject->members)
                           : bench_random(subject->random, SPREAD),
             request);
}

static void check_put(void *context, uint32_t member, const hotshelf_value *reply)
{
    (void)member;
    VERIFY(reply->type ==
           (((struct tree_case *)context)->ties ? HOTSHELF_DECIMAL : HOTSHELF_INTEGER));
}

static void make_rank(void *context, uint64_t serial, struct load_request *request)
{
    (void)serial;
    struct tree_case *subject = context;
    LOAD_SET(
        request, subject->ties ? "BOARD.RANK" : "ZRANK", hotshelf_arg(hotshelf_str(subject->name)),
        bench_name(request->names[0], PREFIX, bench_random(subject->random, subject->members)));
}

static void check_rank(void *context, uint32_t member, const hotshelf_value *reply)
{
    (void)member;
    const struct tree_case *subject = context;
    const hotshelf_value *rank = subject->ties ? hotshelf_field(reply, "rank") : reply;
    VERIFY(rank && rank->type == HOTSHELF_INTEGER && rank->integer <= subject->members);
}

static double run(struct tree_case *subject, int work)
{
    const struct load loads[] = {[ADD] = {subject, make_add, check_put},
                                 [UPDATE] = {subject, make_update, check_put},
                                 [RANK] = {subject, make_rank, check_rank}};
    return load_run(subject->target, subject->settings, &loads[work],
                    work == ADD ? subject->members : 0);
}

static void fill(struct tree_case *subject)
{
    subject->random[2] = (uint16_t)subject->settings->seed;
    if (subject->ties)
        target_call(subject->target, "BOARD.DEFINE %s SCALE 0 TIES %s", subject->name,
                    subject->ties);
    subject->rates[ADD][0] = run(subject, ADD);
}

/* Fills each, and alternates between them. Leaves the median rates in round 0. */
static void compare(struct tree_case *subjects, size_t count)
{
    size_t rounds = subjects->settings->rounds;
    for (size_t i = 0; i < count; i++)
        fill(&subjects[i]);
    for (int work = RANK; work >= UPDATE; work--) {
        for (size_t round = 0; round < rounds; round++)
            for (size_t i = 0; i < count; i++)
                subjects[i].rates[work][round] = run(&subjects[i], work);
        for (size_t i = 0; i < count; i++)
            subjects[i].rates[work][0] = bench_quantile(subjects[i].rates[work], rounds, 0.5);
    }
}

static double cost(const struct tree_case *subject, const struct tree_case *base, int work)
{
    return base->rates[work][0] / subject->rates[work][0];
}

void ties_bench(const struct settings *settings)
{
    const char *const kinds[] = {"first", "member", NULL};
    uint32_t members = MIN(settings->members, 1000000);
    printf("\nthe cost of %u tied scores, against distinct ones:\n", members);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct target target;
        target_start(&target, NULL, settings, NULL);
        struct tree_case both[] = {{settings, &target, kinds[i], "distinct", members},
                                   {settings, &target, kinds[i], "tied", members, .tied = true}};
        compare(both, COUNT_OF(both));
        printf("  %s%s: add %.2fx, update %.2fx, rank %.2fx\n", kinds[i] ? "TIES " : "a sorted set",
               kinds[i] ? kinds[i] : "", cost(&both[1], both, ADD), cost(&both[1], both, UPDATE),
               cost(&both[1], both, RANK));
        fflush(stdout);
        target_stop(&target);
    }
}

void scale_bench(const struct settings *settings)
{
    bench_progress("loading boards of up to %u members", 10 * settings->members);
    struct target target;
    target_start(&target, NULL, settings, NULL);
    struct tree_case sizes[] = {{settings, &target, "first", "usual", settings->members},
                                {settings, &target, "first", "huge", 10 * settings->members}};
    compare(sizes, COUNT_OF(sizes));
    printf("\n");
    for (const struct tree_case *each = sizes; each < sizes + COUNT_OF(sizes); each++)
        printf("%u members: %.0f updates and %.0f ranks a second\n", each->members,
               each->rates[UPDATE][0], each->rates[RANK][0]);
    printf("  an update costs %.2fx and a rank %.2fx; the logarithm is %.2fx\n",
           cost(&sizes[1], sizes, UPDATE), cost(&sizes[1], sizes, RANK),
           log(sizes[1].members) / log(MAX(sizes[0].members, 2)));
    target_stop(&target);
}

static void make_small(void *context, uint64_t serial, struct load_request *request)
{
    struct tree_case *subject = context;
    LOAD_SET(request, "ZADD",
             bench_name(request->names[1], "friends:", (uint32_t)(serial / SMALL_SET)),
             hotshelf_arg_integer(bench_random(subject->random, SPREAD)),
             bench_name(request->names[0], PREFIX, (uint32_t)(serial % SMALL_SET)));
}

static uint32_t source_size(const struct settings *settings)
{
    return MAX(MIN(settings->members, 1000000) / 2 * 2, 2);
}

/* Fills the sets a and b by turns. They share half of their members, and have other scores. */
static void make_source(void *context, uint64_t serial, struct load_request *request)
{
    struct side *side = context;
    uint32_t size = source_size(side->settings);
    uint32_t member = (uint32_t)(serial / 2 * SCATTER % size + serial % 2 * size / 2);
    LOAD_SET(request, "ZADD", WORD(serial % 2 ? "b" : "a"),
             hotshelf_arg_integer(bench_random(side->random, SPREAD)),
             bench_name(request->names[0], PREFIX, member));
}

static void check_source(void *context, uint32_t member, const hotshelf_value *reply)
{
    (void)context;
    (void)member;
    VERIFY(value_whole(reply) == 1);
}

static void fill_sources(struct side *side)
{
    side_run(side, (struct load){.make = make_source, .check = check_source},
             UINT64_C(2) * source_size(side->settings));
}

/* Both sets' members in the result have the sum of their scores, and it is in order. */
static void verify_result(struct side *side)
{
    struct target *target = &side->target;
    char text[NAME_SIZE];
    hotshelf_bytes member = bench_name(text, PREFIX, source_size(side->settings) / 2).bytes;
    g_autofree char *name = g_strndup(member.data, member.size);
    int64_t sum = value_whole(target_call(target, "ZSCORE a %s", name));
    sum += value_whole(target_call(target, "ZSCORE b %s", name));
    VERIFY(value_whole(target_call(target, "ZSCORE result %s", name)) == sum);
    int64_t rank = value_whole(target_call(target, "ZRANK result %s", name));
    VERIFY(value_whole(target_call(target, "ZCOUNT result -inf (%" PRId64, sum)) <= rank &&
           value_whole(target_call(target, "ZCOUNT result -inf %" PRId64, sum)) > rank);
}

/* Returns its milliseconds. The result is then deleted and freed, outside that time. */
static double time_store(struct side *side, const void *command)
{
    struct target *target = &side->target;
    int64_t start_ns = time_ns(CLOCK_MONOTONIC);
    int64_t members = value_whole(target_call(target, "%s result 2 a b", (const char *)command));
    int64_t elapsed_ns = time_ns(CLOCK_MONOTONIC) - start_ns;
    VERIFY(members == source_size(side->settings) / 2 * (strcmp(command, "ZUNIONSTORE") ? 1 : 3));
    verify_result(side);
    target_call(target, "DEL result");
    for (int64_t used = -1, before = 0; !target->peer && used != before; g_usleep(SETTLED_US)) {
        before = used;
        used = target_info(target, "used_memory");
    }
    return (double)elapsed_ns / MS_NS;
}

static void compare_stores(const struct settings *settings)
{
    struct comparison comparison;
    comparison_begin(&comparison, settings);
    comparison_each(&comparison, fill_sources);
    struct figure figure = comparison_figure(&comparison, "ZUNIONSTORE of two sets", "ms", 1);
    comparison_measure(&comparison, &figure, time_store, "ZUNIONSTORE");
    figure = comparison_figure(&comparison, "ZINTERSTORE of two sets", "ms", 1);
    comparison_measure(&comparison, &figure, time_store, "ZINTERSTORE");
    comparison_end(&comparison);
}

static void measure_alone(const struct settings *settings)
{
    struct target target;
    target_start(&target, NULL, settings, NULL);
    struct tree_case set = {settings, &target, NULL, "z", MIN(settings->members, 1000000)};
    int64_t empty = target_info(&target, "used_memory");
    fill(&set);
    int64_t filled = target_info(&target, "used_memory");
    while (set.updates < UINT64_C(3) * set.members)
        run(&set, UPDATE);
    int64_t updated = target_info(&target, "used_memory");
    printf("\na sorted set of %u: %.1f bytes a member, and %.1f after each has moved three times\n",
           set.members, (double)(filled - empty) / set.members,
           (double)(updated - empty) / set.members);
    uint32_t keys = MAX(set.members / SMALL_SET, 1);
    load_run(&target, settings, &(struct load){&set, make_small, check_put}, keys * SMALL_SET);
    printf("%u sets of %d: %.0f bytes a set\n", keys, SMALL_SET,
           (double)(target_info(&target, "used_memory") - updated) / keys);

    int64_t longest_ms =
        stall_meter_run_command(&target, "a union of it with itself", "ZUNIONSTORE sum 2 z z");
    VERIFY(target_call(&target, "ZCARD sum")->integer == set.members);
    stall_meter_run_command(&target, "removing all but its top 100", "ZREMRANGEBYRANK sum 0 -101");
    VERIFY(target_call(&target, "ZCARD sum")->integer == MIN(set.members, 100));
    stall_meter_run_command(&target, "deleting it", "DEL z");
    stall_meter_report_idle(&target, longest_ms);
    target_stop(&target);
}

void sets_bench(const struct settings *settings)
{
    compare_stores(settings);
    if (!settings->brief)
        measure_alone(settings);
}
