#include "perf/paired/paired_rows.h"

#include "net/io/time.h"
#include "perf/harness/caller.h"
#include "perf/workloads/formula_board.h"
#include "perf/workloads/hot_coupon.h"
#include "perf/workloads/leaderboard.h"
#include "perf/workloads/ping.h"
#include "perf/workloads/store_pages.h"
#include "perf/workloads/todo_lists.h"

#define FALL_ASLEEP_US 2000 /* another process's processor time is exact only while it sleeps */

static int64_t server_used_ns(const struct paired_side *own)
{
    g_usleep(FALL_ASLEEP_US);
    return target_used_ns(&own->side.target);
}

static struct paired_cost cost_of(double rate, int64_t used_ns, uint64_t count)
{
    return (struct paired_cost){{1e9 / rate, (double)MAX(used_ns, 1) / (double)count}};
}

static struct paired_cost run_load(struct paired_side *own, const struct settings *settings,
                                   struct load load, uint64_t count)
{
    load.context = &own->side;
    load.polls = true;
    int64_t before_ns = server_used_ns(own);
    double rate = load_run(&own->side.target, settings, &load, count);
    return cost_of(rate, server_used_ns(own) - before_ns, count);
}

static struct paired_cost pipelined(struct paired_side *own, const struct paired_row *row,
                                    uint64_t count)
{
    return run_load(own, &own->settings, *row->load, count);
}

static struct paired_cost unpipelined(struct paired_side *own, const struct paired_row *row,
                                      uint64_t count)
{
    struct settings settings = own->settings;
    settings.pipeline = 1;
    return run_load(own, &settings, *row->load, count);
}

static struct paired_cost by_resp(struct paired_side *own, const struct paired_row *row,
                                  uint64_t count)
{
    struct load load = *row->load;
    load.by_resp = true;
    return run_load(own, &own->settings, load, count);
}

static struct paired_cost pages(struct paired_side *own, const struct paired_row *row,
                                uint64_t count)
{
    (void)row;
    return run_load(own, &own->settings, store_pages_load(&own->settings), count);
}

static struct paired_cost through_rings(struct paired_side *own, const struct paired_row *row,
                                        uint64_t count)
{
    struct load load = *row->load;
    load.context = &own->side;
    int64_t before_ns = server_used_ns(own);
    double rate = load_run_handle(&own->library, own->attached, &own->settings, &load, count);
    return cost_of(rate, server_used_ns(own) - before_ns, count);
}

static void ask_rank(struct paired_side *own, unsigned short random[3])
{
    const struct leaderboard *leaderboard = own->side.leaderboard;
    uint32_t members = own->settings.members;
    char text[NAME_SIZE];
    hotshelf_value name =
        bench_name(text, leaderboard->prefix, bench_key(&own->settings, random, members));
    hotshelf_standing standing;
    VERIFY(own->library.board_rank(own->attached, hotshelf_str(leaderboard->board), name.bytes,
                                   &standing) == 0);
    VERIFY(standing.total == members && standing.rank >= 1 && standing.rank <= members);
}

static void ask_gate(struct paired_side *own, unsigned short random[3])
{
    char text[NAME_SIZE];
    uint32_t driver = bench_key(&own->settings, random, own->settings.users);
    hotshelf_todo blocker;
    size_t count;
    VERIFY(own->library.todo_gate(own->attached, todo_lists_driver(&own->side, text, driver).bytes,
                                  hotshelf_str("grab"), &blocker, 1, &count) == 0);
    VERIFY(count == (driver % BLOCKED_ONE_IN == 0));
}

/* Checking every row would take as long as the page, and so hide half of a difference. */
static void ask_page(struct paired_side *own, unsigned short random[3])
{
    char text[2][NAME_SIZE];
    hotshelf_value names[2];
    uint32_t store = bench_key(&own->settings, random, store_pages_stores(&own->settings));
    store_pages_name(&own->settings, store, text, names);
    hotshelf_offer offers[PAGE_COUPONS];
    size_t count;
    VERIFY(own->library.coupon_page(own->attached, names[0].bytes, names[1].bytes, offers,
                                    PAGE_COUPONS, &count) == 0);
    VERIFY(count == PAGE_COUPONS);
    if (bench_random(random, 100) == 0)
        store_pages_check(&own->settings, store, offers);
}

static uint64_t local_reads(const struct paired_side *own)
{
    return own->library.count(own->attached, HOTSHELF_LOCAL_READS);
}

/* Checks that every read ran locally: a mismatched library would ask the server instead. */
static struct paired_cost read_in_place(struct paired_side *own, uint64_t count,
                                        void (*ask)(struct paired_side *, unsigned short[3]))
{
    uint64_t reads_before = local_reads(own);
    int64_t used_ns = time_ns(CLOCK_THREAD_CPUTIME_ID);
    int64_t start_ns = time_ns(CLOCK_MONOTONIC);
    for (uint64_t i = 0; i < count; i++)
        ask(own, own->side.random);
    double rate = (double)count * 1e9 / (double)(time_ns(CLOCK_MONOTONIC) - start_ns);
    used_ns = time_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns;
    VERIFY(local_reads(own) - reads_before == count);
    return cost_of(rate, used_ns, count);
}

static struct paired_cost attached_ranks(struct paired_side *own, const struct paired_row *row,
                                         uint64_t count)
{
    (void)row;
    return read_in_place(own, count, ask_rank);
}

static struct paired_cost attached_gates(struct paired_side *own, const struct paired_row *row,
                                         uint64_t count)
{
    (void)row;
    return read_in_place(own, count, ask_gate);
}

static struct paired_cost attached_pages(struct paired_side *own, const struct paired_row *row,
                                         uint64_t count)
{
    (void)row;
    return read_in_place(own, count, ask_page);
}

struct rank_reader {
    struct paired_side *own;
    unsigned short random[3];
};

static void ask_rank_on_thread(void *context)
{
    struct rank_reader *reader = context;
    ask_rank(reader->own, reader->random);
}

static void ask_ranks_on_thread(void *context)
{
    struct rank_reader *reader = context;
    leaderboard_ask_ranks(&reader->own->side, &reader->own->library, reader->own->attached,
                          reader->random);
}

/* It lasts a round's time. The updates come from the server's core. */
static struct paired_cost ask_beside_writer(struct paired_side *own, const struct paired_row *row,
                                            void (*ask)(void *context), uint32_t ranks_each)
{
    struct rank_reader reader = {own, {1, 2, (uint16_t)bench_random(own->side.random, UINT16_MAX)}};
    struct caller caller;
    caller_start(&caller, ask, &reader);
    target_move_to(SERVER_CORE);
    side_run(&own->side, *row->load, 0);
    double rate = caller_stop(&caller).rate;
    target_move_to(LOAD_CORE);
    return cost_of(rate * ranks_each, caller.used_ns, caller.calls * ranks_each);
}

static struct paired_cost ranks_beside_writer(struct paired_side *own, const struct paired_row *row,
                                              uint64_t count)
{
    (void)count;
    return ask_beside_writer(own, row, ask_rank_on_thread, 1);
}

static struct paired_cost batches_beside_writer(struct paired_side *own,
                                                const struct paired_row *row, uint64_t count)
{
    (void)count;
    return ask_beside_writer(own, row, ask_ranks_on_thread, RANKS_AT_ONCE);
}

static struct paired_cost restart(struct paired_side *own, const struct paired_row *row,
                                  uint64_t count)
{
    (void)row;
    int64_t taken_ms = target_restart(&own->side.target);
    return cost_of(1000 / (double)MAX(taken_ms, 1), server_used_ns(own), count);
}

static struct paired_cost checkpoint(struct paired_side *own, const struct paired_row *row,
                                     uint64_t count)
{
    target_restart(&own->side.target);
    side_run(&own->side, *row->load, 1); /* so that there is something new to save */
    int64_t before_ns = server_used_ns(own);
    int64_t start_ns = time_ns(CLOCK_MONOTONIC);
    target_call(&own->side.target, "SAVE");
    double rate = 1e9 / (double)(time_ns(CLOCK_MONOTONIC) - start_ns);
    struct paired_cost cost = cost_of(rate, server_used_ns(own) - before_ns, count);
    target_settle(&own->side.target); /* the next row's restart is to find the image */
    return cost;
}

static void fill_todo_lists(struct side *side)
{
    todo_lists_fill(side);
}

static void fill_board_and_grants(struct side *side)
{
    leaderboard_fill_board(side);
    hot_coupon_define(side);
    hot_coupon_fill(side);
}

static void finish_leaderboard(struct side *side)
{
    leaderboard_verify(side);
    leaderboard_free(side);
}

static void finish_formula_board(struct side *side)
{
    formula_board_verify(side);
    formula_board_free(side);
}

static void finish_claims(struct side *side)
{
    hot_coupon_verify(side);
    hot_coupon_free(side);
}

static void finish_board_and_grants(struct side *side)
{
    finish_leaderboard(side);
    finish_claims(side);
}

#define ROWS(...) ((const struct paired_row[]){__VA_ARGS__, {0}})

const struct paired_suite paired_suites[] = {
    {"board", leaderboard_fill_board, finish_leaderboard,
     ROWS({"score update", pipelined, &leaderboard_updates},
          {"synced update, not pipelined", unpipelined, &leaderboard_updates},
          {"score update through rings", through_rings, &leaderboard_updates},
          {"attached rank, writer saturated", ranks_beside_writer, &leaderboard_updates},
          {"attached ranks, 64 in a call", batches_beside_writer, &leaderboard_updates},
          {"attached rank, no writer", attached_ranks},
          {"rank of a member", pipelined, &leaderboard_ranks, leaderboard_rank_model},
          {"PING", pipelined, &ping_load}, {"top 100 with scores", pipelined, &leaderboard_tops})},
    {"riders", formula_board_fill, finish_formula_board,
     ROWS({"record of seven metrics", pipelined, &formula_board_records}), .manual_clock = true},
    {"claim", hot_coupon_define, finish_claims,
     ROWS({"claim on one hot coupon", pipelined, &hot_coupon_claims},
          {"claim by RESP", by_resp, &hot_coupon_claims})},
    {"page", store_pages_fill, NULL,
     ROWS({"store page of 200 coupons", pages}, {"attached store page", attached_pages})},
    {"list", fill_todo_lists, NULL,
     ROWS({"a driver's todo list", pipelined, &todo_lists_reads},
          {"attached gate check", attached_gates},
          {"todo added", pipelined, &todo_lists_newcomers})},
    {"resp", leaderboard_fill_set, finish_leaderboard,
     ROWS({"ZINCRBY by RESP", by_resp, &leaderboard_updates},
          {"ZREVRANK by RESP", by_resp, &leaderboard_ranks, leaderboard_rank_model})},
    {"restart", fill_board_and_grants, finish_board_and_grants,
     ROWS({"restart from the log alone", restart, .is_long = true}), .restarts_itself = true},
    {"restart", fill_board_and_grants, finish_board_and_grants,
     ROWS({"a checkpoint", checkpoint, &leaderboard_updates, .is_long = true},
          {"restart from a checkpoint", restart, .is_long = true}),
     .restarts_itself = true},
    {0},
};
