/* The hotshelf program: its subcommands, and what they share. */
#pragma once

#include "hotshelf.h"

#include <getopt.h>
#include <signal.h>
#include <stdio.h>

#define CLI_DEFAULT_DIR "hotshelf-data"
#define CLI_DEFAULT_PORT 7400

enum cli_exit {
    CLI_OK = 0,
    CLI_FAILED = 1,   /* a refused command, damaged data, a server that cannot go on */
    CLI_UNUSABLE = 2, /* a wrong command line, or no server to talk to */
};

struct subcommand {
    const char *name;
    const char *summary;
    const char *usage;
    int (*run)(int argc, char **argv);
};

extern const struct subcommand cli_serve, cli_call, cli_help, cli_demo, cli_console, cli_events,
    cli_import, cli_export, cli_check, cli_backup, cli_tenant, cli_relay;

/* Prints "hotshelf: ..." on standard error, and returns `status`. */
__attribute__((format(printf, 2, 3))) int cli_error(int status, const char *format, ...);

/* The next option's `val`, or -1 at the first other word. Exits on --help, --version or a fault. */
int cli_next_option(const struct subcommand *subcommand, int argc, char **argv,
                    const struct option *options);

/* These read `optarg`, and exit if it is not what `flag` takes. */
int64_t cli_integer(const char *flag, int64_t min, int64_t max);
size_t cli_size(const char *flag, size_t min, size_t max);
size_t cli_memory(void);
int64_t cli_duration(const char *flag);
uint32_t cli_staleness(void);
size_t cli_choice(const char *flag, const char *const *choices);

/* From the environment, as any user can see a flag in the list of processes. Exits if unset. */
const char *cli_token(const char *flag);

/* Exits if any word is left after the options. */
void cli_expect_end(int argc, char **argv);

/* As far as an unprivileged process may. */
void cli_raise_descriptor_limit(void);

struct cli_target {
    const char *host, *nodes, *dir, *tenant;
    uint16_t port;
    uint32_t max_staleness_ms;
    bool require_live;
};

enum {
    CLI_FLAG_HOST = 256,
    CLI_FLAG_PORT,
    CLI_FLAG_ATTACH,
    CLI_FLAG_TENANT,
    CLI_FLAG_REQUIRE_LIVE,
    CLI_FLAG_NODES,
    CLI_FLAG_MAX_STALENESS,
};

/* clang-format off */
#define CLI_TARGET_FLAGS                                                                           \
    {"host", required_argument, NULL, CLI_FLAG_HOST},                                              \
    {"port", required_argument, NULL, CLI_FLAG_PORT},                                              \
    {"attach", required_argument, NULL, CLI_FLAG_ATTACH},                                          \
    {"tenant", required_argument, NULL, CLI_FLAG_TENANT},                                          \
    {"nodes", required_argument, NULL, CLI_FLAG_NODES},                                            \
    {"max-staleness", required_argument, NULL, CLI_FLAG_MAX_STALENESS},                            \
    {"require-live", no_argument, NULL, CLI_FLAG_REQUIRE_LIVE}
/* clang-format on */

#define CLI_TARGET_USAGE                                                                           \
    "  --port PORT     over TCP, by the binary protocol (7400)\n"                                  \
    "  --host HOST     (127.0.0.1)\n"                                                              \
    "  --nodes LIST    to whichever leads of HOST:PORT,HOST:PORT,...\n"                            \
    "  --attach DIR    through the shared memory of the server on that data directory\n"           \
    "  --tenant NAME   log in, with the token in the environment's HOTSHELF_TOKEN\n"               \
    "  --require-live  attached reads fail, rather than answer, if it is stopped or gone\n"        \
    "  --max-staleness DURATION|none\n"                                                            \
    "                  with replication, reads fail if they might miss a write that old (5s)\n"

/* Takes one of those flags. False for any other. */
bool cli_target_option(struct cli_target *target, int flag);

/* Connects or attaches, or exits saying why it cannot. */
hotshelf *cli_target_open(const struct cli_target *target);

/* Set by the first SIGINT or SIGTERM after this call. A second one ends the process. */
const volatile sig_atomic_t *cli_catch_stop(void);
