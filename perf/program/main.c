/* hotshelf-bench: its command line, and the suites. */
#include "perf/paired/paired.h"

#include "engine/values/status.h"
#include "net/toolkit/errors.h"
#include "net/toolkit/options.h"
#include "perf/count/count.h"
#include "perf/harness/report.h"
#include "perf/harness/server_under_test.h"
#include "perf/java/java_bench.h"
#include "perf/kafka/kafka_bench.h"
#include "perf/shards/bench_cluster.h"
#include "perf/shards/keyed_bench.h"
#include "perf/shards/shards_bench.h"
#include "perf/sql/sql_bench.h"
#include "perf/suites/suites.h"
#include "perf/threads/threads_bench.h"

#include <signal.h>
#include <stdlib.h>

#define DEFAULT_PEER "redis-server"
#define VERSUS "versus" /* all the suites that have peers */

static const struct suite {
    const char *name;
    void (*run)(const struct settings *settings);
    bool has_peers;
    bool takes_running; /* it can use a server that it has not started */
    void (*run_on_shards)(const struct settings *settings); /* or null */
} suites[] = {
    {"board", board_bench, true, true, keyed_board_bench},
    {"record", record_bench, true},
    {"claim", claim_bench, true, true, keyed_claim_bench},
    {"page", page_bench, true, true, keyed_page_bench},
    {"price", price_bench, true},
    {"list", list_bench, true, true, keyed_list_bench},
    {"resp", resp_bench, true},
    {"restart", restart_bench, true},
    {"threads", threads_bench},
    {"local", local_bench},
    {"todo", todo_bench},
    {"riders", riders_bench},
    {"nightly", nightly_bench},
    {"window", window_bench},
    {"ties", ties_bench},
    {"scale", scale_bench},
    {"sets", sets_bench, true},
    {"coupon", coupon_bench},
    {"grants", grants_bench},
    {"recovery", recovery_bench},
    {"crowd", connections_bench},
    {"stalls", stalls_bench},
    {"replication", replication_bench},
    {"failover", failover_bench},
    {"shards", shards_bench},
    {"spread", spread_bench},
    {"kafka", kafka_bench},
    {"sql", sql_bench},
    {"java", java_bench},
};

static const struct subcommand bench = {
    "hotshelf-bench",
    "Measures hotshelf beside Redis and Valkey, all started here on loopback with every write "
    "synced.",
    "hotshelf-bench [OPTION]... [SUITE]...\n"
    "  With peers: board, record, claim, page, price, list, resp, restart, sets, or\n"
    "  " VERSUS " for all.\n"
    "  With peers, and not among those: threads, which also measures TLS; java.\n"
    "  Without: local, todo, riders, nightly, window, ties, scale, coupon, grants, recovery,\n"
    "  crowd, stalls, replication, failover, shards, spread, kafka, sql. (all)\n"
    "  --members N      on the board (1200000)\n"
    "  --users N        who claim or have todos, with a coupon for every ten (1000000)\n"
    "  --keys KIND      uniform, or skewed: the nth key is asked for in proportion to 1/n\n"
    "  --connections N  (50)\n"
    "  --pipeline N     requests in flight on each (32)\n"
    "  --cores N        for threads to act as if there were, with some shared\n"
    "  --shards N       runs board, claim, page and list on a cluster of so many, 1 to 8, with no\n"
    "                   peer and no latencies. So does --port, if that is a node of a cluster\n"
    "  --arrivals N     requests a second for latencies (half the best peer's top rate)\n"
    "  --rounds N       of each work, alternating between the servers (3)\n"
    "  --round-ms N     (2000)\n"
    "  --brief          leaves out latencies, the scripted todo list, the restart from a log,\n"
    "                   and the part of sets that has no peer\n"
    "  --seed N         (1)\n"
    "  --peer PATH      adds a Redis or Valkey to " DEFAULT_PEER "; `none` drops all so far\n"
    "  --brokers LIST   a Kafka for the suite kafka, which makes and deletes topics of its own\n"
    "  --db URL         an empty database for the suite sql; this may be repeated\n"
    "  --class-path CP  for the suite java, which ./dev bench java compiles\n"
    "  --dir DIR        where to put the servers' data; use a real disk (/var/tmp)\n"
    "  --report NAME    also writes the table to NAME.json, and as a chart to NAME.svg\n"
    "  --port PORT      loads a hotshelf that is running, with board, claim, page and list and no\n"
    "                   peer. Its todos, coupons and grants stay there, under names from bench-\n"
    "  --host HOST      (127.0.0.1)\n"
    "  --tenant NAME    logs in to that one, with the token in HOTSHELF_TOKEN\n"
    "  --tls, --cacert FILE, --cert FILE, --key FILE\n"
    "                   connect to it as `hotshelf call` does with those\n"
    "  --against BUILD  compares this build with the one in that directory, and with no peer, on\n"
    "                   board, riders, claim, page, list, resp and restart. It exits 3 if a row "
    "is\n"
    "                   over 5% slower. --rounds counts passes (5), --round-ms is 100, and there\n"
    "                   is no chart. ./dev bench takes a git revision here, and builds it\n"
    "  --pairs N        of rounds in each of those passes (14)\n"
    "To count instructions instead, see hotshelf-bench count --help.\n",
};

static void add_database(struct settings *settings, const char *url)
{
    if (settings->database_count == DATABASES_MAX)
        bench_fail("there may be %d databases", DATABASES_MAX);
    settings->databases[settings->database_count++] = url;
}

static void add_peer(struct settings *settings, const char *program)
{
    if (strcmp(program, "none") == 0) {
        settings->peer_count = 0;
        return;
    }
    for (size_t i = 0; i < settings->peer_count; i++)
        if (strcmp(settings->peers[i], program) == 0)
            return;
    if (settings->peer_count == PEERS_MAX)
        exit(cli_error(CLI_UNUSABLE, "there may be %d peers", PEERS_MAX));
    g_autofree char *usual = g_find_program_in_path(DEFAULT_PEER);
    if (!usual && settings->peer_count == 1 && strcmp(settings->peers[0], DEFAULT_PEER) == 0)
        settings->peer_count = 0; /* it is needed only if no other is given */
    settings->peers[settings->peer_count++] = program;
}

static void read_option(struct settings *settings, int flag)
{
    if (flag == 'm')
        settings->members = (uint32_t)cli_integer("--members", 1, 50000000);
    else if (flag == 'u')
        settings->users = (uint32_t)cli_integer("--users", 1000, 50000000);
    else if (flag == 'k')
        settings->skewed = cli_choice("--keys", (const char *[]){"uniform", "skewed", NULL});
    else if (flag == 'c')
        settings->connections = (uint32_t)cli_integer("--connections", 1, 900);
    else if (flag == 'p')
        settings->pipeline = (uint32_t)cli_integer("--pipeline", 1, 512);
    else if (flag == 'C')
        settings->cores = (uint32_t)cli_integer("--cores", 1, 1024);
    else if (flag == 'S')
        settings->shards = (uint32_t)cli_integer("--shards", 1, CLUSTER_SHARDS_MAX);
    else if (flag == 'a')
        settings->arrivals = (uint32_t)cli_integer("--arrivals", 1, 10000000);
    else if (flag == 'r')
        settings->rounds = (uint32_t)cli_integer("--rounds", 1, ROUNDS_MAX);
    else if (flag == 't')
        settings->round_ms = cli_integer("--round-ms", 10, 60000);
    else if (flag == 's')
        settings->seed = (uint32_t)cli_integer("--seed", 0, UINT32_MAX);
    else if (flag == 'b')
        settings->brief = true;
    else if (flag == 'P')
        add_peer(settings, optarg);
    else if (flag == 'd')
        settings->dir = optarg;
    else if (flag == 'B')
        settings->brokers = optarg;
    else if (flag == 'J')
        settings->class_path = optarg;
    else if (flag == 'Q')
        add_database(settings, optarg);
    else if (flag == 'A')
        settings->against = optarg;
    else if (flag == 'n')
        settings->pairs = (uint32_t)cli_integer("--pairs", 1, PAIRS_MAX);
    else
        cli_target_option(&settings->running, flag);
}

static bool has_chosen_peers(const struct settings *settings)
{
    return settings->peer_count > 1 ||
           (settings->peer_count == 1 && strcmp(settings->peers[0], DEFAULT_PEER) != 0);
}

static void complete(struct settings *settings)
{
    if (settings->shards && (settings->running.port || settings->against || settings->arrivals ||
                             has_chosen_peers(settings)))
        exit(cli_error(CLI_UNUSABLE,
                       "--shards cannot go with --port, --peer, --arrivals or --against"));
    if (settings->against &&
        (settings->running.port || settings->arrivals || has_chosen_peers(settings)))
        exit(cli_error(CLI_UNUSABLE, "--against cannot go with --port, --peer or --arrivals"));
    if (settings->pairs && !settings->against)
        exit(cli_error(CLI_UNUSABLE, "--pairs goes with --against"));
    if (!settings->rounds)
        settings->rounds = settings->against ? 5 : 3;
    if (!settings->round_ms)
        settings->round_ms = settings->against ? 100 : 2000;
    if (!settings->pairs)
        settings->pairs = 14;
    settings->build = bench_own_build();
}

static struct settings read_settings(int argc, char **argv, const char **report_path)
{
    static const struct option flags[] = {
        {"members", required_argument, NULL, 'm'},
        {"users", required_argument, NULL, 'u'},
        {"keys", required_argument, NULL, 'k'},
        {"connections", required_argument, NULL, 'c'},
        {"pipeline", required_argument, NULL, 'p'},
        {"arrivals", required_argument, NULL, 'a'},
        {"rounds", required_argument, NULL, 'r'},
        {"round-ms", required_argument, NULL, 't'},
        {"brief", no_argument, NULL, 'b'},
        {"seed", required_argument, NULL, 's'},
        {"peer", required_argument, NULL, 'P'},
        {"dir", required_argument, NULL, 'd'},
        {"brokers", required_argument, NULL, 'B'},
        {"db", required_argument, NULL, 'Q'},
        {"class-path", required_argument, NULL, 'J'},
        {"report", required_argument, NULL, 'R'},
        {"against", required_argument, NULL, 'A'},
        {"pairs", required_argument, NULL, 'n'},
        {"port", required_argument, NULL, CLI_FLAG_PORT},
        {"host", required_argument, NULL, CLI_FLAG_HOST},
        {"tenant", required_argument, NULL, CLI_FLAG_TENANT},
        {"cores", required_argument, NULL, 'C'},
        {"shards", required_argument, NULL, 'S'},
        CLI_TLS_FLAGS,
        {0},
    };
    struct settings settings = {
        1200000, 1000000, 50, 32, .seed = 1, .dir = "/var/tmp", .peers = {DEFAULT_PEER}, 1};
    for (int flag; (flag = cli_next_option(&bench, argc, argv, flags)) >= 0;)
        if (flag == 'R')
            *report_path = optarg;
        else
            read_option(&settings, flag);
    complete(&settings);
    if (!settings.running.port &&
        (settings.running.host || settings.running.tenant || settings.running.tls))
        exit(cli_error(CLI_UNUSABLE, "--host, --tls and --tenant go with --port"));
    if (settings.running.port || settings.shards)
        settings.peer_count = 0; /* it could not be given the same conditions */
    if (settings.running.port)
        snprintf(settings.tag, sizeof settings.tag, "bench-%08x:", g_random_int());
    return settings;
}

static void choose(const struct settings *settings, const char *word, bool *chosen)
{
    bool is_known = false;
    for (size_t i = 0; i < COUNT_OF(suites); i++) {
        bool is_named = word && strcmp(word, suites[i].name) == 0;
        bool can_run = suites[i].takes_running || !settings->running.port;
        if (settings->shards && !suites[i].run_on_shards) {
            if (is_named)
                exit(cli_error(
                    CLI_UNUSABLE,
                    "suite %s does not run on a given cluster; board, claim, page and list do",
                    word));
            continue;
        }
        if (is_named && !can_run)
            exit(cli_error(CLI_UNUSABLE, "suite %s starts its own servers, so not with --port",
                           word));
        if (can_run && (!word || is_named || (suites[i].has_peers && strcmp(word, VERSUS) == 0)))
            is_known = chosen[i] = true;
    }
    if (!is_known)
        exit(cli_error(CLI_UNUSABLE, "there is no suite %s", QUOTE(bytes_of(word ? word : ""))));
}

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    if (argc > 1 && strcmp(argv[1], "count") == 0)
        return count_main(argc - 1, argv + 1);
    const char *report_path = NULL;
    struct settings settings = read_settings(argc, argv, &report_path);
    target_move_to(LOAD_CORE);
    if (settings.against)
        return paired_bench(&settings, argv + optind, report_path);
    bool chosen[COUNT_OF(suites)] = {0};
    if (settings.running.port) {
        for (int word = optind; word < argc; word++) /* before anything connects */
            choose(&settings, argv[word], (bool[COUNT_OF(suites)]){0});
        settings.shards = keyed_count_running_shards(&settings);
    }
    for (int word = optind; word < MAX(argc, optind + 1); word++)
        choose(&settings, argv[word], chosen);
    struct report report;
    report_begin(settings.report = &report, &settings, report_path);
    for (size_t i = 0; i < COUNT_OF(suites); i++)
        if (chosen[i])
            (settings.shards ? suites[i].run_on_shards : suites[i].run)(&settings);
    report_end(&report);
    return CLI_OK;
}
