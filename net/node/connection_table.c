#include "net/node/connection_table.h"

#include "engine/domains/clock/clock_commands.h"
#include "net/failover/cluster_command.h"
#include "net/failover/sentinel_commands.h"
#include "net/replication/replication_commands.h"
#include "net/replication/replication_info.h"
#include "net/server/commands/admin_commands.h"
#include "net/server/commands/connection_commands.h"
#include "net/server/commands/info_commands.h"
#include "net/server/commands/routing_commands.h"
#include "net/server/commands/slowlog_commands.h"
#include "net/server/commands/transaction_commands.h"

/* In the order of their opcodes, which is also how COMMAND and help list them. */
static const struct command *const commands[] = {
    &connection_ping,
    &connection_echo,
    &connection_quit,
    &connection_hello,
    &connection_auth,
    &connection_select,
    &connection_client,
    &info_command,
    &info_config,
    &info_info,
    &clock_time,
    &replication_role,
    &transaction_multi,
    &transaction_exec,
    &transaction_discard,
    &admin_save,
    &admin_bgsave,
    &admin_lastsave,
    &replication_replicaof,
    &replication_failover,
    &sentinel_command,
    &sentinel_subscribe,
    &sentinel_psubscribe,
    &sentinel_unsubscribe,
    &sentinel_punsubscribe,
    &connection_maxstaleness,
    &admin_clock_accept,
    &slowlog_command,
    &transaction_watch,
    &transaction_unwatch,
    &replication_wait,
    &cluster_command,
    &routing_readonly,
    &routing_readwrite,
    &routing_forward,
    &replication_region_promote,
    &routing_drain,
};

void connection_table_init(struct command_table *table)
{
    static const struct command_group group = {"connection", COMMANDS(commands)};
    command_table_init(table);
    command_table_add(table, &group);
}
