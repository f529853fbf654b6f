#include "perf/workloads/formula_board.h"

#include "perf/workloads/scripts.h"

#include <glib.h>
#include <math.h>
#include <stdio.h>

#define PREFIX "courier:"
#define PAGE 5000
#define NUMBER hotshelf_arg_integer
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
    struct key_queue to_record;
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
    hotshelf_value name = bench_name(request->names[0], PREFIX, member);
    hotshelf_value city = bench_name(request->names[1], "city:", member % FORMULA_BOARD_CITIES);
    if (side->target.peer)
        LOAD_SET(request, "EVALSHA", WORD(side->script), WORD("3"), name, WORD("riders"), city,
                 NUMBER(1), NUMBER(event.on_time), NUMBER(event.metres), NUMBER(event.complaints),
                 NUMBER(rating_of(member)), NUMBER(event.streak), NUMBER(event.fastest));
    else
        LOAD_SET(request, "BOARD.RECORD", WORD("riders"), name, WORD("GROUP"), city,
                 WORD("METRICS"), WORD("orders"), NUMBER(1), WORD("on_time"), NUMBER(event.on_time),
                 WORD("metres"), NUMBER(event.metres), WORD("complaints"), NUMBER(event.complaints),
                 WORD("rating"), NUMBER(rating_of(member)), WORD("streak"), NUMBER(event.streak),
                 WORD("fastest"), NUMBER(event.fastest));
}

static void make_record(void *context, uint64_t serial, struct load_request *request)
{
    (void)serial;
    struct side *side = context;
    uint32_t later = bench_random(side->random, side->settings->members);
    __builtin_prefetch(&side->formula_board->each[later]);
    make_members_record(side, key_queue_exchange(&side->formula_board->to_record, later), request);
}

/* Other records of the member may be in flight, so the exact check comes afterwards. */
static void check_record(void *context, uint32_t subject, const hotshelf_value *reply)
{
    (void)subject;
    const struct side *side = context;
    VERIFY(reply->type == (side->target.peer ? HOTSHELF_INTEGER : HOTSHELF_DECIMAL));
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
        bench_new_model(side->settings->members, sizeof(struct courier_metrics)), .penalty = 10};
    if (side->target.peer)
        side->script = target_load_script(&side->target, record_lua);
    else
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
    g_aligned_free(side->formula_board->each);
    g_free(side->formula_board);
}

/* A board's rows are [rank, member, score]. A peer lays members and scores end to end. */
static hotshelf_items read_page(struct side *side, uint32_t city, uint32_t skipped)
{
    struct target *target = &side->target;
    char key[32] = "riders";
    if (city < FORMULA_BOARD_CITIES)
        snprintf(key, sizeof key, "city:%06u", city);
    if (target->peer)
        return target_call(target, "ZREVRANGE %s %u %u WITHSCORES", key, skipped,
                           skipped + PAGE - 1)
            ->list;
    if (city < FORMULA_BOARD_CITIES)
        return target_call(target, "BOARD.TOP riders %d OFFSET %u GROUP %s", PAGE, skipped, key)
            ->list;
    return target_call(target, "BOARD.TOP riders %d OFFSET %u", PAGE, skipped)->list;
}

/*
 * Reads a ranking back, and returns how many it has. `city` is FORMULA_BOARD_CITIES for the
 * nation's.
 */
static uint32_t verify_ranking(struct side *side, uint32_t city)
{
    bool is_set = side->target.peer;
    int64_t last = INT64_MAX;
    for (uint32_t seen = 0;;) {
        hotshelf_items page = read_page(side, city, seen);
        size_t rows = is_set ? page.count / 2 : page.count;
        for (size_t i = 0; i < rows; i++, seen++) {
            const hotshelf_value *pair = is_set ? &page.items[2 * i] : page.items[i].list.items + 1;
            uint32_t member = bench_number(pair[0].bytes, PREFIX, side->settings->members);
            int64_t score = is_set ? value_whole(&pair[1]) : pair[1].decimal.units;
            VERIFY(is_set || page.items[i].list.items[0].integer == seen + 1);
            VERIFY(city == FORMULA_BOARD_CITIES || member % FORMULA_BOARD_CITIES == city);
            VERIFY(score <= last && fabs((double)score - score_of(side, member) * 1e4) < 0.51);
            last = score;
        }
        if (rows < PAGE)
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
