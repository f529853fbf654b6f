/*
 * A board's big jobs: replacing its day from a file while records keep coming, freezing it whole,
 * and a change of period in which every member carries a metric and a group.
 */
#include "net/io/time.h"
#include "perf/harness/comparison.h"
#include "perf/harness/stall_meter.h"
#include "perf/suites/suites.h"

#include <glib.h>
#include <glib/gstdio.h>
#include <inttypes.h>

#define PREFIX "courier:"
#define CITIES 200
#define PAGE 5000
#define GOAL_MS 10000
#define RECORDS_A_SECOND 20000
#define DEFINITION                                                                                 \
    "BOARD.DEFINE nightly SCALE 2 PERIOD day KEEP 0 METRIC orders sum METRIC on_time sum METRIC "  \
    "metres sum METRIC complaints last CARRY METRIC rating last METRIC streak max METRIC fastest " \
    "min SCORE orders*2+on_time+metres*0.01+rating*4+streak-fastest*0.01-complaints*10"

struct courier {
    int64_t orders, on_time, metres, complaints, rating, streak, fastest;
};

static struct courier courier_of(uint32_t member, uint32_t night)
{
    int64_t luck = (member + night) * INT64_C(2654435761) % 1000003;
    return (struct courier){1 + luck % 61,  luck % 53, luck % 90001,     luck % 7,
                            1 + member % 5, luck % 23, 300 + luck % 1801};
}

/* In hundredths. */
static int64_t score_of(struct courier of)
{
    return 100 * (of.orders * 2 + of.on_time + of.rating * 4 + of.streak - of.complaints * 10) +
           of.metres - of.fastest;
}

static void write_file(const char *path, uint32_t members, uint32_t night)
{
    FILE *file = fopen(path, "w");
    VERIFY(file);
    fputs("member,group,orders,on_time,metres,complaints,rating,streak,fastest\n", file);
    for (uint32_t member = 0; member < members; member++) {
        struct courier of = courier_of(member, night);
        fprintf(file, PREFIX "%06u,city:%06u", member, member % CITIES);
        const int64_t cells[] = {of.orders, of.on_time, of.metres, of.complaints,
                                 of.rating, of.streak,  of.fastest};
        for (size_t i = 0; i < COUNT_OF(cells); i++)
            fprintf(file, ",%" PRId64, cells[i]);
        fputc('\n', file);
    }
    VERIFY(fclose(file) == 0);
}

/* Each moves no score, so the file's scores can be checked whichever side of the swap they fall. */
static void make_record(void *context, uint64_t serial, struct load_request *request)
{
    struct side *side = context;
    uint32_t member = bench_random(side->random, side->settings->members);
    LOAD_SET(request, "BOARD.RECORD", WORD("nightly"),
             bench_name(request->names[0], PREFIX, member), WORD("METRICS"), WORD("orders"),
             hotshelf_arg_integer(1), WORD("on_time"), hotshelf_arg_integer(-2));
    (void)serial;
}

static void check_record(void *context, uint32_t subject, const hotshelf_value *reply)
{
    (void)context, (void)subject;
    VERIFY(reply->type == HOTSHELF_DECIMAL);
}

struct import_job {
    const char *const *words;
    _Atomic int64_t took_ms; /* zero until it has ended */
};

static void *run_import(void *context)
{
    struct import_job *job = context;
    int64_t start_ms = time_steady_ms();
    g_autofree char *said = NULL;
    int status;
    VERIFY(g_spawn_sync(NULL, (char **)job->words, NULL, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL,
                        NULL, &said, &status, NULL));
    if (status != 0)
        bench_fail("the import failed: %s", said);
    job->took_ms = MAX(time_steady_ms() - start_ms, 1);
    return NULL;
}

/* Returns how many milliseconds the import took. It shares the load generator's core. */
static int64_t replace(struct side *side, uint32_t night)
{
    const struct settings *settings = side->settings;
    g_autofree char *path = g_build_filename(side->target.dir, "night.csv", NULL);
    g_autofree char *program = g_build_filename(settings->build, "hotshelf", NULL);
    g_autofree char *port = g_strdup_printf("%u", side->target.port);
    write_file(path, settings->members, night);
    const char *words[] = {program,     "import", "board", "nightly", path,
                           "--replace", "--port", port,    NULL};
    struct import_job job = {words};
    GThread *thread = g_thread_new("import", run_import, &job);
    struct load records = {.make = make_record, .check = check_record, .rate = RECORDS_A_SECOND};
    uint64_t sent = 0;
    for (; job.took_ms == 0; sent += RECORDS_A_SECOND / 2)
        side_run(side, records, RECORDS_A_SECOND / 2);
    g_thread_join(thread);
    int64_t took_ms = job.took_ms;
    VERIFY(g_remove(path) == 0);
    printf("--replace of %u members with seven metrics, %s: %" PRId64 " ms, beside %" PRIu64
           " records; it %s the goal of %d ms\n",
           settings->members, night ? "over as many" : "on an empty board", took_ms, sent,
           took_ms < GOAL_MS ? "meets" : "MISSES", GOAL_MS);
    return took_ms;
}

static void verify_night(struct side *side, uint32_t night)
{
    uint32_t members = side->settings->members;
    int64_t last = INT64_MAX;
    for (uint32_t seen = 0; seen < members;) {
        hotshelf_items page =
            target_call(&side->target, "BOARD.TOP nightly %d OFFSET %u", PAGE, seen)->list;
        VERIFY(page.count == MIN(PAGE, members - seen));
        for (size_t i = 0; i < page.count; i++, seen++) {
            const hotshelf_value *row = page.items[i].list.items;
            int64_t score = row[2].decimal.units;
            VERIFY(score <= last &&
                   score ==
                       score_of(courier_of(bench_number(row[1].bytes, PREFIX, members), night)));
            last = score;
        }
    }
}

static void make_entry(void *context, uint64_t serial, struct load_request *request)
{
    (void)context;
    request->subject = (uint32_t)serial;
    LOAD_SET(request, "BOARD.RECORD", WORD("nightly"),
             bench_name(request->names[0], PREFIX, request->subject), WORD("METRICS"),
             WORD("orders"), hotshelf_arg_integer(1));
}

static void check_entry(void *context, uint32_t member, const hotshelf_value *reply)
{
    (void)context;
    struct courier entered = {.orders = 1, .complaints = courier_of(member, 1).complaints};
    VERIFY(reply->type == HOTSHELF_DECIMAL && reply->decimal.units == score_of(entered));
}

void nightly_bench(const struct settings *settings)
{
    struct side side = {settings, .random = {5, 6, (uint16_t)settings->seed}};
    struct target *target = &side.target;
    target_start(target, NULL, settings, (const char *[]){"--clock", "manual", NULL});
    target_call(target, DEFINITION);
    putchar('\n');
    replace(&side, 0);
    target_call(target, "CLOCK.SET 0");
    int64_t longest_ms = replace(&side, 1);
    stall_meter_run_command(target, "carrying the new values", "CLOCK.SET 0");
    verify_night(&side, 1);
    stall_meter_run_command(target, "a whole freeze", "BOARD.FREEZE nightly ALL");
    stall_meter_run_command(target, "a change of period, with every member carried",
                            "CLOCK.SET 1970-01-02T00:00:00Z");
    verify_night(&side, 1);
    target_call(target, "BOARD.THAW nightly");
    stall_meter_report_idle(target, longest_ms / 4);
    printf("what a member carries: %.0f bytes\n",
           (double)target_info(target, "used_memory") / settings->members);
    printf("members entering the new period: %.0f a second\n",
           side_run(&side, (struct load){.make = make_entry, .check = check_entry},
                    settings->members));
    VERIFY(target_call(target, "BOARD.GROUPS nightly")->list.count ==
           MIN(CITIES, settings->members));
    target_stop(target);
}
