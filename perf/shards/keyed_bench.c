#include "perf/shards/keyed_bench.h"

#include "net/io/time.h"
#include "perf/shards/bench_cluster.h"
#include "perf/workloads/hot_coupon.h"
#include "perf/workloads/leaderboard.h"
#include "perf/workloads/store_pages.h"
#include "perf/workloads/todo_lists.h"

#define BOARDS 64 /* as each lives whole in one shard */
#define TOTALS_LAG_MAX_MS 60000
#define POLL_US 10000

struct keyed_run {
    struct bench_cluster cluster; /* unless it was running */
    struct comparison comparison; /* of one side, whose handle routes */
};

uint32_t keyed_count_running_shards(const struct settings *settings)
{
    hotshelf *handle = cli_target_route(&settings->running, NULL);
    size_t count;
    if (hotshelf_shards(handle, &(const char *const *){NULL}, &count))
        bench_fail("%s", hotshelf_message(handle));
    hotshelf_close(handle);
    return (uint32_t)count;
}

static struct side *begin(struct keyed_run *run, const struct settings *settings)
{
    *run = (struct keyed_run){.comparison = {settings, 1}};
    struct cli_target entry = settings->running;
    if (!entry.port) {
        cluster_start(&run->cluster, settings, settings->shards);
        cluster_balance(&run->cluster);
        cluster_spread_over_cores(&run->cluster);
        entry.port = run->cluster.shards[0].target.port;
    }
    struct side *side = &run->comparison.sides[0];
    side_init(side, settings);
    side->target =
        (struct target){settings, .handle = cli_target_route(&entry, NULL), .link.channel.fd = -1};
    return side;
}

static void end(struct keyed_run *run)
{
    comparison_end(&run->comparison);
    if (run->cluster.count > 0)
        cluster_stop(&run->cluster);
}

static void measure(struct keyed_run *run, const char *title, struct load load)
{
    comparison_rate(&run->comparison, &(struct work){title, 0, load});
}

void keyed_claim_bench(const struct settings *settings)
{
    struct keyed_run run;
    struct side *side = begin(&run, settings);
    hot_coupon_define(side);
    measure(&run, "claim on one hot coupon", hot_coupon_claims);
    /* A shard's count of the others' claims lags. */
    for (int64_t end_ms = time_steady_ms() + TOTALS_LAG_MAX_MS;
         hot_coupon_issued(side) < side->claims->ids->len && time_steady_ms() < end_ms;)
        g_usleep(POLL_US);
    hot_coupon_verify(side);
    hot_coupon_report_refusals(side, settings->report->servers[0]);
    hot_coupon_free(side);
    end(&run);
}

void keyed_page_bench(const struct settings *settings)
{
    struct keyed_run run;
    store_pages_fill(begin(&run, settings));
    measure(&run, "store page of 200 coupons", store_pages_load(settings));
    end(&run);
}

void keyed_list_bench(const struct settings *settings)
{
    struct keyed_run run;
    todo_lists_fill(begin(&run, settings));
    measure(&run, "a driver's todo list", todo_lists_reads);
    measure(&run, "a driver's gate", todo_lists_gates);
    end(&run);
}

/* Each has a side of its own for its model. They take turns, and a subject names its board too. */
struct boards {
    struct side each[BOARDS];
    const struct load *load;
};

static void make_for_board(void *context, uint64_t serial, struct load_request *request)
{
    struct boards *boards = context;
    boards->load->make(&boards->each[serial % BOARDS], serial / BOARDS, request);
    request->subject = request->subject * BOARDS + (uint32_t)(serial % BOARDS);
}

static void check_for_board(void *context, uint32_t subject, const hotshelf_value *reply)
{
    struct boards *boards = context;
    boards->load->check(&boards->each[subject % BOARDS], subject / BOARDS, reply);
}

static double run_boards(struct side *side, const void *load)
{
    return load_run(&side->target, side->settings, load, 0);
}

static void measure_boards(struct keyed_run *run, struct boards *boards, const char *work,
                           const struct load *load)
{
    g_autofree char *title = g_strdup_printf("%s, %d boards", work, BOARDS);
    struct figure figure = comparison_figure(&run->comparison, title, PER_SECOND, 0);
    boards->load = load;
    comparison_measure(&run->comparison, &figure, run_boards,
                       &(struct load){boards, make_for_board, check_for_board});
}

void keyed_board_bench(const struct settings *settings)
{
    struct keyed_run run;
    const struct side *shared = begin(&run, settings);
    struct settings share = *settings;
    share.members = MAX(settings->members / BOARDS, 1);
    g_autofree struct boards *boards = g_new(struct boards, 1);
    for (uint32_t i = 0; i < BOARDS; i++) {
        char name[NAME_SIZE];
        g_snprintf(name, sizeof name, "riders:%u", i);
        share.seed = settings->seed + i;
        side_init(&boards->each[i], &share);
        boards->each[i].target = shared->target;
        leaderboard_fill_named(&boards->each[i], name);
    }
    measure_boards(&run, boards, "score update", &leaderboard_updates);
    for (size_t i = 0; i < BOARDS; i++)
        leaderboard_verify(&boards->each[i]);
    measure_boards(&run, boards, "rank of a member", &leaderboard_ranks);
    measure_boards(&run, boards, "top 100 with scores", &leaderboard_tops);
    for (size_t i = 0; i < BOARDS; i++)
        leaderboard_free(&boards->each[i]);
    end(&run);
}
