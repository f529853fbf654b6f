#include "perf/workloads/formula_board.h"

#include <glib.h>
#include <math.h>
#include <stdio.h>

#define PREFIX "courier:"
#define PAGE 5000
#define DEFINITION                                                                                 \
    "BOARD.DEFINE riders PERIOD day ZONE Asia/Shanghai KEEP 0 METRIC orders sum METRIC on_time "   \
    "sum METRIC metres sum METRIC complaints sum METRIC rating last METRIC streak max METRIC "     \
    "fastest min SCORE min(orders,50)*2+max(0,orders-50)*1.5+on_time/orders*70+metres*0.001+"      \
    "rating*4+streak-fastest/60-complaints*%d"

struct courier_metrics {
    uint32_t orders, on_time, metres, complaints, streak, fastest;
};

struct formula_board {
    struct courier_metrics *each;
    int penalty; /* for a complaint */
};

static uint32_t rating_of(uint32_t member)
{
    return 1 + member % 5;
}

static double score_of(const struct side *side, uint32_t member)
{
    const struct courier_metrics *courier = &side->formula_board->each[member];
    return MIN(courier->orders, 50) * 2 + MAX(0, courier->orders - 50.0) * 1.5 +
           70.0 * courier->on_time / courier->orders + courier->metres * 0.001 +
           rating_of(member) * 4 + courier->streak - courier->fastest / 60.0 -
           (double)courier->complaints * side->formula_board->penalty;
}

static void make_members_record(void *context, uint64_t serial, struct load_request *request)
{
    struct side *side = context;
    uint32_t member = (uint32_t)serial;
    uint32_t luck = bench_random(side->random, 1U << 30);
    struct courier_metrics event = {1,         luck % 10 > 0,    luck % 4999, luck % 47 == 0,
                                    luck % 23, 300 + luck % 1801};
    struct courier_metrics *courier = &side->formula_board->each[member];
    *courier = (struct courier_metrics){courier->orders + 1,
                                        courier->on_time + event.on_time,
                                        courier->metres + event.metres,
                                        courier->complaints + event.complaints,
                                        MAX(courier->streak, event.streak),
                                        courier->orders ? MIN(courier->fastest, event.fastest)
                                                        : event.fastest};
    LOAD_SET(
        request, "BOARD.RECORD", WORD("riders"), bench_name(request->names[0], PREFIX, member),
        WORD("GROUP"), bench_name(request->names[1], "city:", member % FORMULA_BOARD_CITIES),
        WORD("METRICS"), WORD("orders"), hotshelf_arg_integer(1), WORD("on_time"),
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

const struct load formula_board_records = {.make = make_record, .check = check_record};

void formula_board_record_each(struct side *side)
{
    side_run(side, (struct load){.make = make_members_record, .check = check_record},
             side->settings->members);
}

void formula_board_fill(struct side *side)
{
    bench_progress("loading %u couriers in %d cities", side->settings->members,
                   FORMULA_BOARD_CITIES);
    side->formula_board = g_new(struct formula_board, 1);
    *side->formula_board = (struct formula_board){
        g_new0(struct courier_metrics, side->settings->members), .penalty = 10};
    target_call(&side->target, DEFINITION, side->formula_board->penalty);
    formula_board_record_each(side);
}

char *formula_board_change(struct side *side)
{
    side->formula_board->penalty = 25;
    return g_strdup_printf(DEFINITION, side->formula_board->penalty);
}

void formula_board_free(struct side *side)
{
    g_free(side->formula_board->each);
    g_free(side->formula_board);
}

/*
 * Reads a ranking back, and returns how many it has. `city` is FORMULA_BOARD_CITIES for the
 * nation's.
 */
static uint32_t verify_ranking(struct side *side, uint32_t city)
{
    char group[32] = "";
    if (city < FORMULA_BOARD_CITIES)
        snprintf(group, sizeof group, " GROUP city:%06u", city);
    int64_t last = INT64_MAX;
    for (uint32_t seen = 0;;) {
        hotshelf_items rows =
            target_call(&side->target, "BOARD.TOP riders %d OFFSET %u%s", PAGE, seen, group)->list;
        for (size_t i = 0; i < rows.count; i++) {
            const hotshelf_value *row = rows.items[i].list.items;
            uint32_t member = bench_number(row[1].bytes, PREFIX, side->settings->members);
            VERIFY(row[0].integer == ++seen && row[2].decimal.units <= last);
            VERIFY(city == FORMULA_BOARD_CITIES || member % FORMULA_BOARD_CITIES == city);
            last = row[2].decimal.units;
            VERIFY(fabs((double)last - score_of(side, member) * 1e4) < 0.51);
        }
        if (rows.count < PAGE)
            return seen;
    }
}

void formula_board_verify_empty(struct side *side)
{
    VERIFY(verify_ranking(side, FORMULA_BOARD_CITIES) == 0);
}

void formula_board_verify(struct side *side)
{
    uint32_t in_cities = 0;
    for (uint32_t city = 0; city < FORMULA_BOARD_CITIES; city++)
        in_cities += verify_ranking(side, city);
    VERIFY(in_cities == side->settings->members &&
           verify_ranking(side, FORMULA_BOARD_CITIES) == in_cities);
}
