#include "net/server/commands/connection_commands.h"

#include "net/protocol/opcodes.h"
#include "net/server/access.h"
#include "net/server/commands/client_command.h"
#include "net/server/session_call.h"

static hotshelf_status ping(struct call *call)
{
    if (call->request->item_count > 1)
        return REFUSE(call, HOTSHELF_ERR, "wrong number of arguments for 'ping' command");
    bool is_given = call->request->item_count == 1;
    bool is_subscribed = call_session(call)->subscriptions && call->reply->format == &resp2_format;
    if (is_subscribed) {
        reply_list(call->reply, 2);
        reply_word(call->reply, "pong");
    }
    if (is_given || is_subscribed)
        reply_text(call->reply, is_given ? call_word(call, 0) : BYTES(""));
    else
        reply_status(call->reply, "PONG");
    return HOTSHELF_OK;
}

static const struct param ping_params[] = {
    {WORDS(0), .help = "One message, to be sent back.", .if_omitted = "the reply is PONG"},
};

const struct command connection_ping = {
    .name = "PING",
    .opcode = OPCODE_PING,
    .flags = CONNECTION_FLAGS,
    .route = ROUTE_LOCAL,
    PARAMS(ping_params),
    .run = ping,
    .help = "Replies PONG, or its argument.",
    .example = "PING",
};

static hotshelf_status echo(struct call *call)
{
    reply_text(call->reply, call->request->args[0].text);
    return HOTSHELF_OK;
}

static const struct param echo_params[] = {
    {.name = "argument",
     .type = PARAM_TEXT,
     .max = REQUEST_BYTES_MAX,
     .help = "The message to be sent back."},
};

const struct command connection_echo = {
    .name = "ECHO",
    .opcode = OPCODE_ECHO,
    .flags = CONNECTION_FLAGS,
    .route = ROUTE_LOCAL,
    PARAMS(echo_params),
    .run = echo,
    .help = "Replies its argument.",
    .example = "ECHO hello",
};

static hotshelf_status quit(struct call *call)
{
    session_close(call_session(call));
    return reply_ok(call->reply);
}

static const struct param quit_params[] = {
    {WORDS(0), .help = "Any arguments are ignored, as in Redis.", .if_omitted = "no difference"},
};

const struct command connection_quit = {
    .name = "QUIT",
    .opcode = OPCODE_QUIT,
    .flags = CONNECTION_FLAGS | COMMAND_UNQUEUED | COMMAND_OPEN,
    .route = ROUTE_LOCAL,
    PARAMS(quit_params),
    .run = quit,
    .help = "Closes the connection.",
    .example = "QUIT",
};

static hotshelf_status select_database(struct call *call)
{
    if (call->request->args[0].number != 0)
        return REFUSE(call, HOTSHELF_ERR, "DB index is out of range");
    return reply_ok(call->reply);
}

static const struct param select_params[] = {
    {.name = "index",
     .type = PARAM_INTEGER,
     .min = INT64_MIN,
     .max = INT64_MAX,
     .help = "The number of the database, which must be 0."},
};

const struct command connection_select = {
    .name = "SELECT",
    .opcode = OPCODE_SELECT,
    .flags = CONNECTION_FLAGS,
    .route = ROUTE_LOCAL,
    PARAMS(select_params),
    .run = select_database,
    .help = "Accepts database 0, the only one.",
    .example = "SELECT 0",
};

static hotshelf_status auth(struct call *call)
{
    struct session *session = call_session(call);
    size_t count = call->request->item_count;
    if (count == 1 && !session->server->options.tenants)
        return REFUSE(
            call, HOTSHELF_ERR,
            "AUTH <password> called without any password configured for the default user.");
    if (count > 2)
        return REFUSE(call, HOTSHELF_ERR, "syntax error");
    const struct credential *credential;
    hotshelf_status status =
        access_verify(session, count == 2 ? call_word(call, 0) : BYTES("default"),
                      call_word(call, count - 1), &credential, call->refusal);
    if (status)
        return status;
    session->credential = credential;
    return reply_ok(call->reply);
}

static const struct param auth_params[] = {
    {WORDS(1),
     .help = "A tenant's name and then its token, or only the token of the tenant `default`."},
};

const struct command connection_auth = {
    .name = "AUTH",
    .opcode = OPCODE_AUTH,
    .flags = CONNECTION_FLAGS | COMMAND_OPEN,
    .route = ROUTE_LOCAL,
    PARAMS(auth_params),
    .run = auth,
    .help = "Takes a tenant and its token; a token alone is for 'default'.",
    .example = "AUTH shop hs_TOKEN",
};

static hotshelf_status take_hello_options(struct call *call)
{
    struct session *session = call_session(call);
    const struct credential *credential = session->credential;
    size_t count = call->request->item_count;
    struct bytes name = {0};
    for (size_t at = 1; at < count;) {
        struct bytes option = call_word(call, at);
        if (is_word(option, "AUTH") && at + 2 < count) {
            if (access_verify(session, call_word(call, at + 1), call_word(call, at + 2),
                              &credential, call->refusal))
                return HOTSHELF_WRONGPASS;
            at += 3;
        } else if (is_word(option, "SETNAME") && at + 1 < count) {
            name = call_word(call, at + 1);
            at += 2;
        } else {
            return REFUSE(call, HOTSHELF_ERR, "Syntax error in HELLO option %s", QUOTE(option));
        }
    }
    if (!credential && session_is_unauthenticated(session))
        return access_refuse_unauthenticated(call->refusal);
    hotshelf_status status = name.data ? client_set_label(call, LABEL_NAME, name) : HOTSHELF_OK;
    if (!status)
        session->credential = credential;
    return status;
}

static hotshelf_status hello(struct call *call)
{
    struct session *session = call_session(call);
    int64_t version = session->format == &resp2_format ? 2 : 3;
    if (call->request->item_count > 0 && !parse_integer(call_word(call, 0), &version))
        return REFUSE(call, HOTSHELF_ERR, "Protocol version is not an integer or out of range");
    if (version != 2 && version != 3)
        return REFUSE(call, HOTSHELF_NOPROTO, "unsupported protocol version");
    hotshelf_status status = take_hello_options(call);
    if (status)
        return status;
    struct reply *reply = call->reply;
    if (session->protocol == PROTOCOL_RESP)
        reply->format = session->format = version == 2 ? &resp2_format : &resp3_format;
    const struct replication_hooks *replication = &session->server->replication;
    reply_map(reply, 8);
    reply_field_word(reply, "server", "hotshelf");
    reply_field_word(reply, "version", REDIS_VERSION);
    reply_field_integer(reply, "proto", version);
    reply_field_integer(reply, "id", (int64_t)session->id);
    reply_field_word(reply, "mode", session->server->options.shard ? "cluster" : "standalone");
    reply_field_word(reply, "role",
                     replication->ops->leads(replication->self) ? "master" : "replica");
    reply_word(reply, "modules");
    reply_list(reply, 0);
    reply_field_word(reply, "hotshelf_version", HOTSHELF_VERSION_TEXT);
    return HOTSHELF_OK;
}

static const struct param hello_params[] = {
    {WORDS(0),
     .help = "The version of RESP, 2 or 3. After it, `AUTH tenant token` logs in, and "
             "`SETNAME name` names the connection.",
     .if_omitted = "the version stays as it is"},
};

const struct command connection_hello = {
    .name = "HELLO",
    .opcode = OPCODE_HELLO,
    .flags = CONNECTION_FLAGS | COMMAND_OPEN,
    .route = ROUTE_LOCAL,
    PARAMS(hello_params),
    .run = hello,
    .help = "Chooses RESP 2 or 3, and describes the server.",
    .example = "HELLO 3 SETNAME checkout-1",
};

static hotshelf_status set_max_staleness(struct call *call)
{
    struct bytes word = call->request->args[0].text;
    int64_t bound_ms = HOTSHELF_ANY_STALENESS;
    if (!is_word(word, "none") &&
        (!parse_duration(word, &bound_ms) || bound_ms < 1 || bound_ms >= HOTSHELF_ANY_STALENESS))
        return REFUSE(call, HOTSHELF_INVALID,
                      "the bound must be none, or a duration from 1ms to 49d, not %s", QUOTE(word));
    call_session(call)->max_staleness_ms = (uint32_t)bound_ms;
    return reply_ok(call->reply);
}

static const struct param maxstaleness_params[] = {
    {.name = "duration|none",
     .type = PARAM_NAME,
     .help = "How out of date a read may be before it is refused, from 1ms to 49d; `none` "
             "accepts any age."},
};

const struct command connection_maxstaleness = {
    .name = "MAXSTALENESS",
    .opcode = OPCODE_MAXSTALENESS,
    .flags = CONNECTION_FLAGS | COMMAND_NO_MULTI,
    .route = ROUTE_LOCAL,
    PARAMS(maxstaleness_params),
    .run = set_max_staleness,
    .help = "Sets how far behind the leader this connection's reads may be; 5s at first.",
    .example = "MAXSTALENESS 500ms",
};
