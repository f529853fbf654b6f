#include "perf/count/count.h"

#include "engine/values/status.h"
#include "net/toolkit/errors.h"
#include "net/toolkit/options.h"
#include "perf/count/count_figures.h"
#include "perf/workloads/formula_board.h"
#include "perf/workloads/hot_coupon.h"
#include "perf/workloads/leaderboard.h"
#include "perf/workloads/ping.h"
#include "perf/workloads/todo_lists.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* A wave is about one turn of the server's, and so one batch. */
#define CONNECTIONS 16
#define PIPELINE 32
#define WAVES 64
#define WARMING_WAVES 2
#define USERS 100000

static void fill_grants(struct side *side)
{
    hot_coupon_define(side);
    hot_coupon_fill(side);
}

static void fill_todo_lists(struct side *side)
{
    todo_lists_fill(side);
}

struct operation {
    const char *name, *title;
    const struct load *load;
    void (*prepare)(struct side *side); /* optional */
};

#define OPERATIONS(...) ((const struct operation[]){__VA_ARGS__, {0}})

/* Each has a server of its own. Reads come first, so that leaving out a write changes no count. */
static const struct data_set {
    void (*fill)(struct side *side), (*free)(struct side *side); /* both optional */
    const struct operation *operations;                          /* end with one that has no name */
    uint32_t members;
    bool by_resp, manual_clock;
} data_sets[] = {
    {NULL, NULL, OPERATIONS({"ping", "PING", &ping_load})},
    {leaderboard_fill_board, leaderboard_free,
     OPERATIONS({"rank", "rank of a member", &leaderboard_ranks, leaderboard_rank_model},
                {"top", "top 100 with scores", &leaderboard_tops, leaderboard_rank_model},
                {"update", "score update", &leaderboard_updates}),
     .members = 1200000},
    {leaderboard_fill_set, leaderboard_free,
     OPERATIONS({"zrevrank", "ZREVRANK by RESP", &leaderboard_ranks, leaderboard_rank_model},
                {"zincrby", "ZINCRBY by RESP", &leaderboard_updates}),
     .members = 1200000, .by_resp = true},
    {formula_board_fill, formula_board_free,
     OPERATIONS({"record", "record of seven metrics", &formula_board_records}), .members = 300000,
     .manual_clock = true},
    {fill_grants, hot_coupon_free,
     OPERATIONS({"claim", "claim on one hot coupon", &hot_coupon_claims})},
    {fill_todo_lists, NULL,
     OPERATIONS({"list", "a driver's todo list", &todo_lists_reads},
                {"add", "todo added", &todo_lists_newcomers})},
};

static const struct subcommand count = {
    "hotshelf-bench count",
    "Counts a server's instructions and bytes of before-images for each request, by callgrind.",
    "hotshelf-bench count [OPTION]... [NAME]...\n"
    "  Names: ping, rank, top, update, zrevrank, zincrby, record, claim, list, add. (all)\n"
    "  --figures FILE  the recorded counts. It exits 3 on a rise of over 10% from them\n"
    "  --record        writes the new counts to that file instead\n"
    "  --build DIR     where the hotshelf to count is (beside this program)\n"
    "  --output DIR    gets NAME.out, for callgrind_annotate (count, beside this program)\n"
    "  --dir DIR       where to put the servers' data (/var/tmp)\n",
};

struct count_run {
    struct settings settings;
    const char *const *names; /* end with null; none means all */
    const char *output, *figures_path;
    bool records;
    struct count_figures figures;
};

static struct counts count_one(struct callgrind *server, const struct data_set *data,
                               const struct operation *operation)
{
    struct side *side = &server->side;
    if (operation->prepare)
        operation->prepare(side);
    struct load load = *operation->load;
    load.context = side;
    load.by_resp = data->by_resp;
    load_run_in_waves(&side->target, side->settings, &load, WARMING_WAVES);
    callgrind_take(server, NULL);
    load_run_in_waves(&side->target, side->settings, &load, WAVES);
    struct counts all = callgrind_take(server, operation->name);
    uint64_t requests = (uint64_t)WAVES * CONNECTIONS * PIPELINE;
    return (struct counts){all.instructions / requests, all.undo_bytes / requests};
}

static void count_on(struct count_run *run, const struct data_set *data)
{
    struct callgrind server = {0};
    for (const struct operation *each = data->operations; each->name; each++) {
        if (run->names[0] && !g_strv_contains(run->names, each->name))
            continue;
        if (!server.header) {
            run->settings.members = data->members;
            callgrind_start(&server, &run->settings, run->output, data->manual_clock);
            if (data->fill)
                data->fill(&server.side);
        }
        count_figures_add(&run->figures, each->name, each->title, count_one(&server, data, each));
    }
    if (server.header && data->free)
        data->free(&server.side);
    if (server.header)
        callgrind_stop(&server);
}

static void expect_operation(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(data_sets); i++)
        for (const struct operation *each = data_sets[i].operations; each->name; each++)
            if (strcmp(each->name, name) == 0)
                return;
    exit(cli_error(CLI_UNUSABLE, "there is no operation %s", QUOTE(bytes_of(name))));
}

static void read_options(struct count_run *run, int argc, char **argv)
{
    static const struct option flags[] = {
        {"figures", required_argument, NULL, 'f'}, {"record", no_argument, NULL, 'r'},
        {"build", required_argument, NULL, 'b'},   {"output", required_argument, NULL, 'o'},
        {"dir", required_argument, NULL, 'd'},     {0},
    };
    for (int flag; (flag = cli_next_option(&count, argc, argv, flags)) >= 0;) {
        if (flag == 'f')
            run->figures_path = optarg;
        else if (flag == 'r')
            run->records = true;
        else if (flag == 'b')
            run->settings.build = optarg;
        else if (flag == 'o')
            run->output = optarg;
        else
            run->settings.dir = optarg;
    }
    run->names = (const char *const *)argv + optind;
    for (const char *const *name = run->names; *name; name++)
        expect_operation(*name);
    if (run->records && !run->figures_path)
        exit(cli_error(CLI_UNUSABLE, "--record goes with --figures"));
    g_autofree char *program = g_build_filename(run->settings.build, "hotshelf", NULL);
    if (access(program, X_OK) < 0)
        exit(cli_error(CLI_UNUSABLE, "cannot run %s: %s", program, strerror(errno)));
}

int count_main(int argc, char **argv)
{
    g_autofree char *output = g_build_filename(bench_own_build(), "count", NULL);
    struct count_run run = {{.users = USERS,
                             .connections = CONNECTIONS,
                             .pipeline = PIPELINE,
                             .seed = 1,
                             .dir = "/var/tmp",
                             .build = bench_own_build()},
                            .output = output};
    read_options(&run, argc, argv);
    if (g_mkdir_with_parents(run.output, 0777) < 0)
        bench_fail("cannot make %s: %s", run.output, strerror(errno));
    count_figures_begin(&run.figures, run.figures_path, run.records);
    for (size_t i = 0; i < COUNT_OF(data_sets); i++)
        count_on(&run, &data_sets[i]);
    bench_progress("the profiles are in %s", run.output);
    return count_figures_end(&run.figures) ? CLI_OK : COUNT_RISEN;
}
