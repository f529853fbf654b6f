#include "bench.h"

#include "engine/status.h"
#include "net/cli/cli.h"

#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>

static const struct {
    const char *name;
    void (*run)(const struct settings *settings);
} suites[] = {{"board", board_bench},       {"claim", claim_bench},   {"todo", todo_bench},
              {"riders", riders_bench},     {"window", window_bench}, {"ties", ties_bench},
              {"scale", scale_bench},       {"sets", sets_bench},     {"coupon", coupon_bench},
              {"recovery", recovery_bench}, {"crowd", crowd_bench}};

static const struct subcommand bench = {
    "hotshelf-bench",
    "Measures hotshelf beside a Redis, both started here on loopback with every write synced.",
    "hotshelf-bench [OPTION]... [SUITE]...\n"
    "  a suite is board, claim, todo, riders, window, ties, scale, sets, coupon, recovery or\n"
    "  crowd (all)\n"
    "  --members N      on the board (1200000)\n"
    "  --users N        who claim or have todos, with a coupon for every ten (1000000)\n"
    "  --connections N  (50)\n"
    "  --pipeline N     requests in flight on each (32)\n"
    "  --rounds N       of each work, alternating between the servers (3)\n"
    "  --round-ms N     (3000)\n"
    "  --seed N         (1)\n"
    "  --peer PATH      the Redis or Valkey to run (redis-server)\n"
    "  --dir DIR        where to put the servers' data; use a real disk (/var/tmp)\n",
};

void bench_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("hotshelf-bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(CLI_FAILED);
}

void bench_progress(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("  ... ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

uint32_t bench_random(unsigned short state[3], uint32_t bound)
{
    return (uint32_t)((uint64_t)nrand48(state) * bound >> 31);
}

hotshelf_value bench_name(char text[NAME_SIZE], const char *prefix, uint32_t number)
{
    char *first = text + NAME_SIZE;
    for (int digits = 0; digits < 6 || number > 0; digits++, number /= 10)
        *--first = (char)('0' + number % 10);
    first -= strlen(prefix);
    bytes_copy(first, bytes_of(prefix));
    return hotshelf_arg((hotshelf_bytes){first, (size_t)(text + NAME_SIZE - first)});
}

uint32_t bench_number(hotshelf_bytes name, const char *prefix, uint32_t bound)
{
    int64_t number = -1;
    size_t skipped = MIN(strlen(prefix), name.size);
    parse_integer((struct bytes){name.data + skipped, name.size - skipped}, &number);
    VERIFY(number >= 0 && number < bound);
    return (uint32_t)number;
}

static struct settings read_settings(int argc, char **argv)
{
    static const struct option flags[] = {
        {"members", required_argument, NULL, 'm'},     {"users", required_argument, NULL, 'u'},
        {"connections", required_argument, NULL, 'c'}, {"pipeline", required_argument, NULL, 'p'},
        {"rounds", required_argument, NULL, 'r'},      {"round-ms", required_argument, NULL, 't'},
        {"seed", required_argument, NULL, 's'},        {"peer", required_argument, NULL, 'P'},
        {"dir", required_argument, NULL, 'd'},         {0},
    };
    struct settings settings = {1200000, 1000000, 50, 32, 3, 3000, 1, "redis-server", "/var/tmp"};
    for (int flag; (flag = cli_next_option(&bench, argc, argv, flags)) >= 0;) {
        if (flag == 'm')
            settings.members = (uint32_t)cli_integer("--members", 1, 50000000);
        else if (flag == 'u')
            settings.users = (uint32_t)cli_integer("--users", 1000, 50000000);
        else if (flag == 'c')
            settings.connections = (uint32_t)cli_integer("--connections", 1, 900);
        else if (flag == 'p')
            settings.pipeline = (uint32_t)cli_integer("--pipeline", 1, 512);
        else if (flag == 'r')
            settings.rounds = (uint32_t)cli_integer("--rounds", 1, ROUNDS_MAX);
        else if (flag == 't')
            settings.round_ms = cli_integer("--round-ms", 10, 60000);
        else if (flag == 's')
            settings.seed = (uint32_t)cli_integer("--seed", 0, UINT32_MAX);
        else if (flag == 'P')
            settings.peer = optarg;
        else
            settings.dir = optarg;
    }
    return settings;
}

int main(int argc, char **argv)
{
    struct settings settings = read_settings(argc, argv);
    bool named[COUNT_OF(suites)] = {0};
    for (int word = optind; word < argc; word++) {
        size_t i = 0;
        while (i < COUNT_OF(suites) && strcmp(argv[word], suites[i].name) != 0)
            i++;
        if (i == COUNT_OF(suites))
            return cli_error(CLI_UNUSABLE, "there is no suite %s", QUOTE(bytes_of(argv[word])));
        named[i] = true;
    }
    signal(SIGPIPE, SIG_IGN);
    report_header(&settings);
    target_share_cores();
    for (size_t i = 0; i < COUNT_OF(suites); i++)
        if (named[i] || optind == argc)
            suites[i].run(&settings);
    return CLI_OK;
}
