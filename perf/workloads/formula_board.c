#include "perf/workloads/formula_board.h"

#include "perf/harness/stall_meter.h"

#include <glib.h>
#include <math.h>
#include <stdio.h>

#define PREFIX "courier:"
#define CITIES 200
#define PAGE 5000
#define DEFINITION                                                                                 \
    "BOARD.DEFINE riders PERIOD day ZONE Asia/Shanghai KEEP 0 METRIC orders sum METRIC on_time "   \
    "sum METRIC metres sum METRIC complaints sum METRIC rating last METRIC streak max METRIC "     \
    "fastest min SCORE min(orders,50)*2+max(0,orders-50)*1.5+on_time/orders*70+metres*0.001+"      \
    "rating*4+streak-fastest/60-complaints*%d"

struct rider {
    uint32_t orders, on_time, metres, complaints, streak, fastest;
};

struct riders {
    struct rider *each;
    int penalty; /* for a complaint */
};

static uint32_t rating_of(uint32_t member)
{
    return 1 + member % 5;
}

static double score_of(const struct side *side, uint32_t member)
{
    const struct rider *rider = &side->riders->each[member];
    return MIN(rider->orders, 50) * 2 + MAX(0, rider->orders - 50.0) * 1.5 +
           70.0 * rider->on_time / rider->orders + rider->metres * 0.001 + rating_of(member) * 4 +
           rider->streak - rider->fastest / 60.0 -
           (double)rider->complaints * side->riders->penalty;
}

static void make_members_record(void *context, uint64_t serial, struct load_request *request)
{
    struct side *side = context;
    uint32_t member = (uint32_t)serial;
    uint32_t luck = bench_random(side->random, 1U << 30);
    struct rider event = {1,         luck % 10 > 0,    luck % 4999, luck % 47 == 0,
                          luck % 23, 300 + luck % 1801};
    struct rider *rider = &side->riders->each[member];
    *rider = (struct rider){rider->orders + 1,
                            rider->on_time + event.on_time,
                            rider->metres + event.metres,
                            rider->complaints + event.complaints,
                            MAX(rider->streak, event.streak),
                            rider->orders ? MIN(rider->fastest, event.fastest) : event.fastest};
    LOAD_SET(
        request, "BOARD.RECORD", WORD("riders"), bench_name(request->names[0], PREFIX, member),
        WORD("GROUP"), bench_name(request->names[1], "city:", member % CITIES), WORD("METRICS"),
        WORD("orders"), hotshelf_arg_integer(1), WORD("on_time"),
        hotshelf_arg_integer(event.on_time), WORD("metres"), hotshelf_arg_integer(event.metres),
        WORD("complaints"), hotshelf_arg_integer(event.complaints), WORD("rating"),
        hotshelf_arg_integer(rating_of(member)), WORD("streak"), hotshelf_arg_integer(event.streak),
        WORD("fastest"), hotshelf_arg_integer(event.fastest));
}

static void make_record(void *context, uint64_t serial, struct load_request *request)
{
    (void)serial;
    struct side *side = context;
    make_members_record(side, bench_random(side->random, side->settings->members), request);
}

/* Other records of the member may be in flight, so the exact check comes afterwards. */
static void check_record(void *context, uint32_t subject, const hotshelf_value *reply)
{
    (void)context;
    (void)subject;
    VERIFY(reply->type == HOTSHELF_DECIMAL);
}

const struct load riders_records = {.make = make_record, .check = check_record};

static void record_each(struct side *side)
{
    side_run(side, (struct load){.make = make_members_record, .check = check_record},
             side->settings->members);
}

void riders_fill(struct side *side)
{
    bench_progress("loading %u couriers in %d cities", side->settings->members, CITIES);
    side->riders = g_new(struct riders, 1);
    *side->riders = (struct riders){g_new0(struct rider, side->settings->members), .penalty = 10};
    target_call(&side->target, DEFINITION, side->riders->penalty);
    record_each(side);
}

void riders_free(struct side *side)
{
    g_free(side->riders->each);
    g_free(side->riders);
}

/* Reads a ranking back, and returns how many it has. `city` is CITIES for the nation's. */
static uint32_t verify_ranking(struct side *side, uint32_t city)
{
    char group[32] = "";
    if (city < CITIES)
        snprintf(group, sizeof group, " GROUP city:%06u", city);
    int64_t last = INT64_MAX;
    for (uint32_t seen = 0;;) {
        hotshelf_items rows =
            target_call(&side->target, "BOARD.TOP riders %d OFFSET %u%s", PAGE, seen, group)->list;
        for (size_t i = 0; i < rows.count; i++) {
            const hotshelf_value *row = rows.items[i].list.items;
            uint32_t member = bench_number(row[1].bytes, PREFIX, side->settings->members);
            VERIFY(row[0].integer == ++seen && row[2].decimal.units <= last);
            VERIFY(city == CITIES || member % CITIES == city);
            last = row[2].decimal.units;
            VERIFY(fabs((double)last - score_of(side, member) * 1e4) < 0.51);
        }
        if (rows.count < PAGE)
            return seen;
    }
}

void riders_verify(struct side *side)
{
    uint32_t in_cities = 0;
    for (uint32_t city = 0; city < CITIES; city++)
        in_cities += verify_ranking(side, city);
    VERIFY(in_cities == side->settings->members && verify_ranking(side, CITIES) == in_cities);
}

static void measure_big_work(struct side *side)
{
    struct target *target = &side->target;
    side->riders->penalty = 25;
    char *definition = g_strdup_printf(DEFINITION, side->riders->penalty);
    int64_t longest_ms = bystanders_watch(target, "a re-ranking", definition);
    riders_verify(side);
    bystanders_watch(target, "a day's end, and forgetting it",
                     "CLOCK.SET 1970-01-02T00:00:00+08:00");
    VERIFY(verify_ranking(side, CITIES) == 0);
    record_each(side);
    bystanders_watch(target, "a drop", "BOARD.DROP riders");
    bystanders_report_idle(target, longest_ms);
    g_free(definition);
}

void riders_bench(const struct settings *settings)
{
    struct side side = {settings, .random = {3, 4, (uint16_t)settings->seed}};
    target_start(&side.target, NULL, settings, (const char *[]){"--clock", "manual", NULL});
    riders_fill(&side);
    double rates[ROUNDS_MAX];
    for (size_t round = 0; round < settings->rounds; round++)
        rates[round] = side_run(&side, riders_records, 0);
    riders_verify(&side);
    printf("\nrecords of seven metrics, in %d groups: %.0f a second; %.0f bytes a member\n", CITIES,
           bench_quantile(rates, settings->rounds, 0.5),
           (double)target_info(&side.target, "used_memory") / settings->members);
    measure_big_work(&side);
    target_stop(&side.target);
    riders_free(&side);
}
