#include "net/server/commands/routing_commands.h"

#include "net/server/session.h"
#include "net/server/session_call.h"

hotshelf_status routing_refuse_lone(struct call *call)
{
    return REFUSE(call, HOTSHELF_ERR, "This instance has cluster support disabled");
}

static hotshelf_status choose_reads(struct call *call)
{
    if (!call_server(call)->options.shard)
        return routing_refuse_lone(call);
    call_session(call)->routing.reads_followers = call->request->command == &routing_readonly;
    return reply_ok(call->reply);
}

const struct command routing_readonly = {
    .name = "READONLY",
    .opcode = OPCODE_READONLY,
    .flags = CONNECTION_FLAGS | COMMAND_NO_MULTI,
    .route = ROUTE_LOCAL,
    .run = choose_reads,
    .help = "Lets a shard's follower answer this connection's reads, rather than reply MOVED.",
    .example = "READONLY",
};

const struct command routing_readwrite = {
    .name = "READWRITE",
    .opcode = OPCODE_READWRITE,
    .flags = CONNECTION_FLAGS | COMMAND_NO_MULTI,
    .route = ROUTE_LOCAL,
    .run = choose_reads,
    .help = "Undoes READONLY.",
    .example = "READWRITE",
};

enum { TENANT, RIGHTS };

static const struct param forward_params[] = {
    [TENANT] = {.name = "tenant",
                .type = PARAM_TEXT,
                .max = TENANT_NAME_MAX,
                .help = "Whose requests follow; empty without tenants."},
    [RIGHTS] = {.name = "rights",
                .type = PARAM_INTEGER,
                .max = UINT32_MAX,
                .help = "Its rights, a bit for each."},
};

static hotshelf_status forward(struct call *call)
{
    if (!call_server(call)->options.shard)
        return routing_refuse_lone(call);
    const union arg *args = call->request->args;
    struct session_routing *routing = &call_session(call)->routing;
    bytes_copy(routing->tenant_name, args[TENANT].text);
    routing->tenant = (struct tenant){{routing->tenant_name, args[TENANT].text.size},
                                      (uint32_t)args[RIGHTS].number};
    routing->is_forwarding = true;
    return reply_ok(call->reply);
}

const struct command routing_forward = {
    .name = "SHARD.FORWARD",
    .opcode = OPCODE_SHARD_FORWARD,
    .flags = COMMAND_CONNECTION | COMMAND_NO_MULTI,
    .right = RIGHT_SHARD,
    .route = ROUTE_LOCAL,
    PARAMS(forward_params),
    .run = forward,
    .help =
        "For the server's own use. The writes for all shards that follow run here, as a tenant.",
    .example = "SHARD.FORWARD marketing 512",
};

static const struct param drain_params[] = {
    {.name = "state",
     .type = PARAM_CHOICE,
     .choices = (const char *const[]){"off", "on", NULL},
     .help = "Whether it is to take no more slots."},
};

/* On a shard it is an errand, and never gets here. */
const struct command routing_drain = {
    .name = "SHARD.DRAIN",
    .opcode = OPCODE_SHARD_DRAIN,
    .flags = COMMAND_CONNECTION | COMMAND_ADMIN | COMMAND_NO_MULTI,
    .route = ROUTE_LOCAL,
    PARAMS(drain_params),
    .run = routing_refuse_lone,
    .help = "Marks this shard as drained in the map. Once it has no slots, nothing waits for it.",
    .example = "SHARD.DRAIN on",
};
