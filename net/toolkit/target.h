/* The options that say which server to talk to, such as --port and --attach. */
#pragma once

#include "hotshelf.h"

#include <getopt.h>
#include <stdbool.h>

#define CLI_DEFAULT_HOST "127.0.0.1"
#define CLI_DEFAULT_PORT 7400

struct cli_target {
    const char *host, *nodes, *dir, *tenant;
    uint16_t port;
    uint32_t max_staleness_ms;
    bool require_live;
    bool tls;
    const char *ca_file, *cert_file, *key_file;
};

enum {
    CLI_FLAG_HOST = 256,
    CLI_FLAG_PORT,
    CLI_FLAG_ATTACH,
    CLI_FLAG_TENANT,
    CLI_FLAG_REQUIRE_LIVE,
    CLI_FLAG_NODES,
    CLI_FLAG_MAX_STALENESS,
    CLI_FLAG_TLS,
    CLI_FLAG_CACERT,
    CLI_FLAG_CERT,
    CLI_FLAG_KEY,
};

/* clang-format off */
#define CLI_TLS_FLAGS                                                                              \
    {"tls", no_argument, NULL, CLI_FLAG_TLS},                                                      \
    {"cacert", required_argument, NULL, CLI_FLAG_CACERT},                                          \
    {"cert", required_argument, NULL, CLI_FLAG_CERT},                                              \
    {"key", required_argument, NULL, CLI_FLAG_KEY}

#define CLI_TARGET_FLAGS                                                                           \
    {"host", required_argument, NULL, CLI_FLAG_HOST},                                              \
    {"port", required_argument, NULL, CLI_FLAG_PORT},                                              \
    {"attach", required_argument, NULL, CLI_FLAG_ATTACH},                                          \
    {"tenant", required_argument, NULL, CLI_FLAG_TENANT},                                          \
    {"nodes", required_argument, NULL, CLI_FLAG_NODES},                                            \
    {"max-staleness", required_argument, NULL, CLI_FLAG_MAX_STALENESS},                            \
    CLI_TLS_FLAGS,                                                                                 \
    {"require-live", no_argument, NULL, CLI_FLAG_REQUIRE_LIVE}
/* clang-format on */

#define CLI_TARGET_USAGE                                                                           \
    "  --port PORT     over TCP, by the binary protocol (7400)\n"                                  \
    "  --host HOST     (127.0.0.1)\n"                                                              \
    "  --nodes LIST    to whichever leads of HOST:PORT,HOST:PORT,...\n"                            \
    "  --attach DIR    through the shared memory of the server on that data directory\n"           \
    "  --tenant NAME   log in, with the token in the environment's HOTSHELF_TOKEN\n"               \
    "  --tls           connect by TLS, and verify the server's certificate and name\n"             \
    "  --cacert FILE   the same, trusting those authorities in place of the system's\n"            \
    "  --cert FILE --key FILE\n"                                                                   \
    "                  the same, showing that certificate, which may name a tenant\n"              \
    "  --require-live  attached reads fail, rather than answer, if it is stopped or gone\n"        \
    "  --max-staleness DURATION|none\n"                                                            \
    "                  with replication, reads fail if they might miss a write that old (5s)\n"

/* Stores one of CLI_TARGET_FLAGS. Returns false for any other flag. */
bool cli_target_option(struct cli_target *target, int flag);

/* Connects or attaches, or exits saying why it cannot. */
hotshelf *cli_target_open(const struct cli_target *target);

/*
 * The same, but --host and --port to a node of a sharded cluster give a handle that routes, as
 * --nodes does. With the optional `shard`, the handle is to that shard's leader instead.
 */
hotshelf *cli_target_route(const struct cli_target *target, const char *shard);

/* The same for work that needs all the data, which an attachment to a shard does not reach. */
hotshelf *cli_target_route_all(const struct cli_target *target, const char *shard);
