#include "net/server/commands/connection_commands.h"

#include "net/io/time.h"
#include "net/protocol/opcodes.h"
#include "net/server/access.h"
#include "net/server/pubsub.h"
#include "net/server/session_call.h"

#include <inttypes.h>
#include <stdlib.h>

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
        access_verify(session->server, count == 2 ? call_word(call, 0) : BYTES("default"),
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

/* CLIENT LIST prints labels, so a space or a line end in one could forge a field there. */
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
    struct session *session = call_session(call);
    if (!session->savepoint || session->labels[label] != session->savepoint->labels[label])
        free(session->labels[label]);
    session->labels[label] = copy;
    return HOTSHELF_OK;
}

static hotshelf_status take_hello_options(struct call *call)
{
    struct session *session = call_session(call);
    const struct credential *credential = session->credential;
    size_t count = call->request->item_count;
    struct bytes name = {0};
    for (size_t at = 1; at < count;) {
        struct bytes option = call_word(call, at);
        if (is_word(option, "AUTH") && at + 2 < count) {
            if (access_verify(session->server, call_word(call, at + 1), call_word(call, at + 2),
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
    hotshelf_status status = name.data ? set_label(call, LABEL_NAME, name) : HOTSHELF_OK;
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
    reply_field_word(reply, "mode", "standalone");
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

/* The fields that Redis clients expect about what a connection is doing. */
static void describe_activity(struct buffer *out, const struct session *session)
{
    const struct transaction *transaction = &session->transaction;
    bool is_in_multi = transaction->state != TRANSACTION_NONE;
    bool is_blocked = session->in_blocked.queued;
    char command[COMMAND_NAME_MAX + 1] = "NULL";
    for (size_t i = 0; session->last_command && i <= strlen(session->last_command->name); i++)
        command[i] = g_ascii_tolower(session->last_command->name[i]);
    buffer_printf(out,
                  " idle=%" PRId64 " flags=%s%s%s%s db=0 sub=%zu psub=%zu ssub=0 multi=%" PRId64
                  " watch=%zu qbuf-free=%zu argv-mem=0 multi-mem=%zu obl=0 oll=0 tot-mem=%zu"
                  " cmd=%s",
                  (time_ns(CLOCK_MONOTONIC) - session->timing.since_ns) / (SECOND_MS * MS_NS),
                  session->subscriptions ? "P" : "", is_in_multi ? "x" : "", is_blocked ? "b" : "",
                  session->subscriptions || is_in_multi || is_blocked ? "" : "N",
                  pubsub_count(session, SUBSCRIPTION_CHANNEL),
                  pubsub_count(session, SUBSCRIPTION_PATTERN),
                  is_in_multi ? (int64_t)transaction->commands : -1,
                  watches_count(&session->watches), session->in.capacity - session->in.size,
                  transaction->frames.size, sizeof *session + session->counted_bytes, command);
}

static void describe_session(struct buffer *out, const struct session *session)
{
    const char *way = session->rings.region                  ? "rings"
                      : session->protocol == PROTOCOL_BINARY ? "binary"
                                                             : "resp";
    struct bytes tenant = session->credential ? session->credential->tenant.name : BYTES("");
    buffer_printf(out, "id=%" PRIu64 " addr=%s laddr=%s fd=%d name=%s age=%" PRId64, session->id,
                  session_peer(session).text, session_own_end(session).text, session->fd,
                  session_label(session, LABEL_NAME),
                  (session->server->now_ms - session->opened_ms) / SECOND_MS);
    describe_activity(out, session);
    buffer_printf(
        out, " qbuf=%zu omem=%zu resp=%d way=%s lib-name=%s lib-ver=%s rights=%x user=%.*s\n",
        session->in.size - session->in_used, session_unsent_bytes(session),
        session->format == &resp2_format ? 2 : 3, way, session_label(session, LABEL_LIBRARY),
        session_label(session, LABEL_LIBRARY_VERSION),
        session->credential ? session->credential->tenant.rights : 0, (int)tenant.size,
        tenant.data);
}

/* Sessions may end while a request yields, so the next is found again by its id. */
static struct queue_link *next_session(struct call *call, struct queue_link *link, size_t done)
{
    if ((done + 1) % PACER_STRIDE != 0)
        return TAILQ_NEXT(link, entry);
    uint64_t id = SESSION_OF(link, in_sessions)->id;
    link = reply_yield(call->reply) ? TAILQ_FIRST(&call_server(call)->sessions) : NULL;
    while (link && SESSION_OF(link, in_sessions)->id <= id)
        link = TAILQ_NEXT(link, entry);
    return link;
}

/* A tenant that is not an administrator sees only its own sessions. */
static void reply_sessions(struct call *call)
{
    const struct tenant *tenant = call->request->tenant;
    struct buffer text = {0};
    struct queue_link *link = TAILQ_FIRST(&call_server(call)->sessions);
    for (size_t done = 0; link; link = next_session(call, link, done++)) {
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
    describe_session(&text, call_session(call));
    reply_text(call->reply, buffer_from(&text, 0));
    buffer_free(&text);
}

static hotshelf_status set_client_label(struct call *call, enum session_label label)
{
    hotshelf_status status = set_label(call, label, call_word(call, call->request->item_count - 1));
    return status ? status : reply_ok(call->reply);
}

static hotshelf_status client(struct call *call)
{
    struct session *session = call_session(call);
    struct bytes verb = call_word(call, 0);
    size_t count = call->request->item_count;
    if (count == 2 && is_word(verb, "SETNAME"))
        return set_client_label(call, LABEL_NAME);
    if (count == 3 && is_word(verb, "SETINFO") && is_word(call_word(call, 1), "LIB-NAME"))
        return set_client_label(call, LABEL_LIBRARY);
    if (count == 3 && is_word(verb, "SETINFO") && is_word(call_word(call, 1), "LIB-VER"))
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
        return call_refuse_subcommand(call);
    return HOTSHELF_OK;
}

static const struct param client_params[] = {
    {WORDS(1), .help =
                   "`SETNAME name` names this connection, and `GETNAME` replies its name. `SETINFO"
                   " LIB-NAME name` and `SETINFO LIB-VER version` say which library the client "
                   "uses. `ID` replies this connection's id, and `INFO` a line about it. `LIST` "
                   "replies such a line for each connection of the same tenant, or for all to an "
                   "administrator."},
};

const struct command connection_client = {
    .name = "CLIENT",
    .opcode = OPCODE_CLIENT,
    .flags = CONNECTION_FLAGS,
    .route = ROUTE_LOCAL,
    PARAMS(client_params),
    .run = client,
    .help = "SETNAME, GETNAME, SETINFO, ID, INFO or LIST.",
    .example = "CLIENT SETNAME checkout-1",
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
