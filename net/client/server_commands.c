#include "net/client/server_commands.h"

#include "engine/domains/clock/clock_commands.h"
#include "net/protocol/opcodes.h"

/* clang-format off */
#define ROW(title, code) \
    &(const struct command){.name = (title), .opcode = (code), .route = ROUTE_LOCAL}
/* clang-format on */

static const struct command *const commands[] = {
    &clock_time, /* an attached client answers this one itself */
    ROW("PING", OPCODE_PING),
    ROW("ECHO", OPCODE_ECHO),
    ROW("QUIT", OPCODE_QUIT),
    ROW("HELLO", OPCODE_HELLO),
    ROW("AUTH", OPCODE_AUTH),
    ROW("SELECT", OPCODE_SELECT),
    ROW("CLIENT", OPCODE_CLIENT),
    ROW("COMMAND", OPCODE_COMMAND),
    ROW("CONFIG", OPCODE_CONFIG),
    ROW("INFO", OPCODE_INFO),
    ROW("ROLE", OPCODE_ROLE),
    ROW("MULTI", OPCODE_MULTI),
    ROW("EXEC", OPCODE_EXEC),
    ROW("DISCARD", OPCODE_DISCARD),
    ROW("SAVE", OPCODE_SAVE),
    ROW("BGSAVE", OPCODE_BGSAVE),
    ROW("LASTSAVE", OPCODE_LASTSAVE),
    ROW("REPLICAOF", OPCODE_REPLICAOF),
    ROW("FAILOVER", OPCODE_FAILOVER),
    ROW("SENTINEL", OPCODE_SENTINEL),
    ROW("SUBSCRIBE", OPCODE_SUBSCRIBE),
    ROW("PSUBSCRIBE", OPCODE_PSUBSCRIBE),
    ROW("UNSUBSCRIBE", OPCODE_UNSUBSCRIBE),
    ROW("PUNSUBSCRIBE", OPCODE_PUNSUBSCRIBE),
    ROW("MAXSTALENESS", OPCODE_MAXSTALENESS),
    ROW("CLOCK.ACCEPT", OPCODE_CLOCK_ACCEPT),
    ROW("SLOWLOG", OPCODE_SLOWLOG),
    ROW("WATCH", OPCODE_WATCH),
    ROW("UNWATCH", OPCODE_UNWATCH),
    ROW("WAIT", OPCODE_WAIT),
    ROW("CLUSTER", OPCODE_CLUSTER),
    ROW("READONLY", OPCODE_READONLY),
    ROW("READWRITE", OPCODE_READWRITE),
    ROW("SHARD.FORWARD", OPCODE_SHARD_FORWARD),
    ROW("REGION.PROMOTE", OPCODE_REGION_PROMOTE),
    ROW("SHARD.DRAIN", OPCODE_SHARD_DRAIN),
};

const struct command_group server_commands = {.name = "connection", COMMANDS(commands)};
