#include "net/server/connection_commands.h"

#include "net/failover/sentinel.h"
#include "net/server/pubsub.h"
#include "net/replication/replication_info.h"
#include "net/server/access.h"
#include "net/server/commands/admin_commands.h"

#include <inttypes.h>
#include <netdb.h>
#include <stdlib.h>

struct session_call {
    struct call call;
    struct session *session;
};

struct session *connection_session(struct call *call)
{
    return OWNER_OF(call, struct session_call, call)->session;
}

hotshelf_status connection_run(struct session *session, const struct request *request,
                               struct reply *reply)
{
    struct refusal refusal;
    struct session_call run = {{.request = request, .reply = reply, .refusal = &refusal}, session};
    return command_run(&run.call);
}

const struct param connection_words[1] = {
    {.name = "argument", .type = PARAM_TEXT, .max = REQUEST_BYTES_MAX},
};

hotshelf_status connection_refuse_subcommand(struct call *call)
{
    return REFUSE(call, HOTSHELF_ERR, "unknown subcommand or wrong number of arguments for %s %s",
                  call->request->command->name, QUOTE(connection_word(call, 0)));
}

static hotshelf_status ping(struct call *call)
{
    if (call->request->item_count > 1)
        return REFUSE(call, HOTSHELF_ERR, "wrong number of arguments for 'ping' command");
    bool is_given = call->request->item_count == 1;
    bool is_listening =
        connection_session(call)->subscriptions && call->reply->format == &resp2_format;
    if (is_listening) {
        reply_list(call->reply, 2);
        reply_word(call->reply, "pong");
    }
    if (is_given || is_listening)
        reply_text(call->reply, is_given ? connection_word(call, 0) : BYTES(""));
    else
        reply_status(call->reply, "PONG");
    return HOTSHELF_OK;
}

static hotshelf_status echo(struct call *call)
{
    reply_text(call->reply, call->request->args[0].text);
    return HOTSHELF_OK;
}

static hotshelf_status quit(struct call *call)
{
    connection_session(call)->closing = true;
    return reply_ok(call->reply);
}

static hotshelf_status select_database(struct call *call)
{
    if (call->request->args[0].number != 0)
        return REFUSE(call, HOTSHELF_ERR, "DB index is out of range");
    return reply_ok(call->reply);
}

static hotshelf_status auth(struct call *call)
{
    struct session *session = connection_session(call);
    size_t count = call->request->item_count;
    if (count == 1 && !session->server->options.tenants)
        return REFUSE(
            call, HOTSHELF_ERR,
            "AUTH <password> called without any password configured for the default user.");
    if (count > 2)
        return REFUSE(call, HOTSHELF_ERR, "syntax error");
    const struct credential *credential;
    hotshelf_status status =
        access_verify(session->server, count == 2 ? connection_word(call, 0) : BYTES("default"),
                      connection_word(call, count - 1), &credential, call->refusal);
    if (status)
        return status;
    session->credential = credential;
    return reply_ok(call->reply);
}

/* Labels are printed by CLIENT LIST, whose fields a space or a line end would forge. */
static hotshelf_status set_label(struct call *call, enum session_label label, struct bytes text)
{
    if (text.size > SESSION_LABEL_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE, "a client's name may have %d bytes",
                      SESSION_LABEL_MAX);
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] < '!' || text.data[i] > '~')
            return REFUSE(call, HOTSHELF_ERR,
                          "Client names cannot contain spaces, newlines or special characters.");
    char *copy = text.size > 0 ? strndup(text.data, text.size) : NULL;
    if (text.size > 0 && !copy)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory for the name");
    struct session *session = connection_session(call);
    if (session->labels[label] != session->transaction.labels[label])
        free(session->labels[label]);
    session->labels[label] = copy;
    return HOTSHELF_OK;
}

static hotshelf_status take_hello_options(struct call *call)
{
    struct session *session = connection_session(call);
    const struct credential *credential = session->credential;
    size_t count = call->request->item_count;
    struct bytes name = {0};
    for (size_t at = 1; at < count;) {
        struct bytes option = connection_word(call, at);
        if (is_word(option, "AUTH") && at + 2 < count) {
            if (access_verify(session->server, connection_word(call, at + 1),
                              connection_word(call, at + 2), &credential, call->refusal))
                return HOTSHELF_WRONGPASS;
            at += 3;
        } else if (is_word(option, "SETNAME") && at + 1 < count) {
            name = connection_word(call, at + 1);
            at += 2;
        } else {
            return REFUSE(call, HOTSHELF_ERR, "Syntax error in HELLO option %s", QUOTE(option));
        }
    }
    if (!credential && session_is_unauthenticated(session))
        return access_refuse_unauthenticated(call->refusal);
    hotshelf_status status = name.data ? set_label(call, LABEL_NAME, name) : HOTSHELF_OK;
    if (!status)
        session->credential = credential;
    return status;
}

static hotshelf_status hello(struct call *call)
{
    struct session *session = connection_session(call);
    int64_t version = session->format == &resp2_format ? 2 : 3;
    if (call->request->item_count > 0 && !parse_integer(connection_word(call, 0), &version))
        return REFUSE(call, HOTSHELF_ERR, "Protocol version is not an integer or out of range");
    if (version != 2 && version != 3)
        return REFUSE(call, HOTSHELF_NOPROTO, "unsupported protocol version");
    hotshelf_status status = take_hello_options(call);
    if (status)
        return status;
    struct reply *reply = call->reply;
    if (session->protocol == PROTOCOL_RESP)
        reply->format = session->format = version == 2 ? &resp2_format : &resp3_format;
    reply_map(reply, 8);
    reply_field_word(reply, "server", "hotshelf");
    reply_field_word(reply, "version", REDIS_VERSION);
    reply_field_integer(reply, "proto", version);
    reply_field_integer(reply, "id", (int64_t)session->id);
    reply_field_word(reply, "mode", "standalone");
    reply_field_word(reply, "role", replication_leads(session->server) ? "master" : "replica");
    reply_word(reply, "modules");
    reply_list(reply, 0);
    reply_field_word(reply, "hotshelf_version", HOTSHELF_VERSION_TEXT);
    return HOTSHELF_OK;
}

static const char *label_of(const struct session *session, enum session_label label)
{
    return session->labels[label] ? session->labels[label] : "";
}

static void describe_session(struct buffer *out, const struct session *session)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "local";
    char port[NI_MAXSERV] = "0";
    if (!session->local && getpeername(session->fd, (struct sockaddr *)&address, &size) == 0)
        getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    const char *way = session->rings.region                  ? "rings"
                      : session->protocol == PROTOCOL_BINARY ? "binary"
                                                             : "resp";
    struct bytes tenant = session->credential ? session->credential->tenant.name : BYTES("");
    buffer_printf(
        out,
        "id=%" PRIu64 " addr=%s:%s fd=%d name=%s age=%" PRId64
        " db=0 qbuf=%zu omem=%zu resp=%d way=%s lib-name=%s lib-ver=%s rights=%x user=%.*s\n",
        session->id, host, port, session->fd, label_of(session, LABEL_NAME),
        (session->server->now_ms - session->opened_ms) / SECOND_MS,
        session->in.size - session->in_used, session->out.size - session->out_sent,
        session->format == &resp2_format ? 2 : 3, way, label_of(session, LABEL_LIBRARY),
        label_of(session, LABEL_LIBRARY_VERSION),
        session->credential ? session->credential->tenant.rights : 0, (int)tenant.size,
        tenant.data);
}

/* A tenant that is no administrator sees only its own. */
static void reply_sessions(struct call *call)
{
    const struct tenant *tenant = call->request->tenant;
    struct buffer text = {0};
    struct queue_link *link;
    TAILQ_FOREACH (link, &connection_session(call)->server->sessions, entry) {
        const struct session *session = SESSION_OF(link, in_sessions);
        if (!tenant || tenant->rights & RIGHT_ADMIN ||
            (session->credential && bytes_equal(session->credential->tenant.name, tenant->name)))
            describe_session(&text, session);
    }
    reply_text(call->reply, buffer_from(&text, 0));
    buffer_free(&text);
}

static void reply_own_session(struct call *call)
{
    struct buffer text = {0};
    describe_session(&text, connection_session(call));
    reply_text(call->reply, buffer_from(&text, 0));
    buffer_free(&text);
}

static hotshelf_status set_client_label(struct call *call, enum session_label label)
{
    hotshelf_status status =
        set_label(call, label, connection_word(call, call->request->item_count - 1));
    return status ? status : reply_ok(call->reply);
}

static hotshelf_status client(struct call *call)
{
    struct session *session = connection_session(call);
    struct bytes verb = connection_word(call, 0);
    size_t count = call->request->item_count;
    if (count == 2 && is_word(verb, "SETNAME"))
        return set_client_label(call, LABEL_NAME);
    if (count == 3 && is_word(verb, "SETINFO") && is_word(connection_word(call, 1), "LIB-NAME"))
        return set_client_label(call, LABEL_LIBRARY);
    if (count == 3 && is_word(verb, "SETINFO") && is_word(connection_word(call, 1), "LIB-VER"))
        return set_client_label(call, LABEL_LIBRARY_VERSION);

    if (count == 1 && is_word(verb, "ID"))
        reply_integer(call->reply, (int64_t)session->id);
    else if (count == 1 && is_word(verb, "LIST"))
        reply_sessions(call);
    else if (count == 1 && is_word(verb, "INFO"))
        reply_own_session(call);
    else if (count == 1 && is_word(verb, "GETNAME") && session->labels[LABEL_NAME])
        reply_word(call->reply, session->labels[LABEL_NAME]);
    else if (count == 1 && is_word(verb, "GETNAME"))
        reply_null(call->reply);
    else
        return connection_refuse_subcommand(call);
    return HOTSHELF_OK;
}

static const struct param any_words[] = {{WORDS(0)}};
static const struct param some_words[] = {{WORDS(1)}};
static const struct param select_params[] = {
    {.name = "index", .type = PARAM_INTEGER, .min = INT64_MIN, .max = INT64_MAX},
};

static const struct command *const commands[] = {
    &(const struct command){
        .name = "PING",
        .opcode = 0x0001,
        .flags = CONNECTION_FLAGS,
        .route = ROUTE_LOCAL,
        PARAMS(any_words),
        .run = ping,
        .help = "Replies PONG, or its argument.",
    },
    &(const struct command){
        .name = "ECHO",
        .opcode = 0x0002,
        .flags = CONNECTION_FLAGS,
        .route = ROUTE_LOCAL,
        PARAMS(connection_words),
        .run = echo,
        .help = "Replies its argument.",
    },
    &(const struct command){
        .name = "QUIT",
        .opcode = 0x0003,
        .flags = CONNECTION_FLAGS | COMMAND_UNQUEUED | COMMAND_OPEN,
        .route = ROUTE_LOCAL,
        PARAMS(any_words),
        .run = quit,
        .help = "Closes the connection.",
    },
    &(const struct command){
        .name = "HELLO",
        .opcode = 0x0004,
        .flags = CONNECTION_FLAGS | COMMAND_OPEN,
        .route = ROUTE_LOCAL,
        PARAMS(any_words),
        .run = hello,
        .help = "Chooses RESP 2 or 3, and describes the server.",
    },
    &(const struct command){
        .name = "AUTH",
        .opcode = 0x0005,
        .flags = CONNECTION_FLAGS | COMMAND_OPEN,
        .route = ROUTE_LOCAL,
        PARAMS(some_words),
        .run = auth,
        .help = "Takes a tenant and its token; a token alone is for 'default'.",
    },
    &(const struct command){
        .name = "SELECT",
        .opcode = 0x0006,
        .flags = CONNECTION_FLAGS,
        .route = ROUTE_LOCAL,
        PARAMS(select_params),
        .run = select_database,
        .help = "Accepts database 0, the only one.",
    },
    &(const struct command){
        .name = "CLIENT",
        .opcode = 0x0007,
        .flags = CONNECTION_FLAGS,
        .route = ROUTE_LOCAL,
        PARAMS(some_words),
        .run = client,
        .help = "SETNAME, GETNAME, SETINFO, ID, INFO or LIST.",
    },
    &about_command,
    &about_config,
    &about_info,
    &about_time,
    &roles_role,
    &transaction_multi,
    &transaction_exec,
    &transaction_discard,
    &saving_save,
    &saving_bgsave,
    &saving_lastsave,
    &roles_replicaof,
    &switchover_failover,
    &sentinel_command,
    &subscriptions_subscribe,
    &subscriptions_psubscribe,
    &subscriptions_unsubscribe,
    &subscriptions_punsubscribe,
    &staleness_command,
    &wall_clock_accept,
};

void connection_table_init(struct command_table *table)
{
    static const struct command_group group = {"connection", commands, COUNT_OF(commands)};
    command_table_init(table);
    command_table_add(table, &group);
}
