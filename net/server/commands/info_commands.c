#include "net/server/commands/info_commands.h"

#include "engine/runtime/engine_image.h"
#include "net/protocol/opcodes.h"
#include "net/server/commands/config_set.h"
#include "net/server/commands/connection_commands.h"
#include "net/server/restart/image_process.h"
#include "net/server/session.h"
#include "net/server/session_call.h"
#include "net/server/shard/shard_health.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static void reply_lower_name(struct reply *reply, const struct command *command)
{
    char name[32];
    size_t size = MIN(strlen(command->name), sizeof name);
    for (size_t i = 0; i < size; i++)
        name[i] = (char)(command->name[i] | 0x20);
    reply_text(reply, (struct bytes){name, size});
}

/*
 * A stock cluster client sends a command to the shard of its first key, and may refuse one that has
 * none. So where any shard will do, a first argument is named as the key.
 */
static struct key_positions shown_keys(const struct command *command, bool is_shard)
{
    bool has_argument = command->param_count > 0 && !command->params[0].keyword &&
                        param_is_required(&command->params[0]);
    if (is_shard && has_argument && !(command->flags & COMMAND_CONNECTION) &&
        (command->route == ROUTE_CATALOG || command->route == ROUTE_BROADCAST))
        return (struct key_positions){1, 1};
    return command->keys.after ? (struct key_positions){0} : command->keys;
}

static void reply_command_info(struct reply *reply, const struct command *command, bool is_shard)
{
    struct key_positions keys = shown_keys(command, is_shard);
    bool keyed = keys.first > 0;
    reply_list(reply, 10);
    reply_lower_name(reply, command);
    reply_integer(reply, command_arity(command));
    reply_list(reply, 1);
    reply_status(reply, command->flags & COMMAND_CONNECTION ? "fast"
                        : command->flags & COMMAND_READ     ? "readonly"
                                                            : "write");
    reply_integer(reply, keyed ? keys.first : 0);
    reply_integer(reply, keyed ? keys.last : 0);
    reply_integer(reply, keyed);   /* the step between keys */
    for (size_t i = 0; i < 4; i++) /* ACL categories, tips, key specifications, subcommands */
        reply_list(reply, 0);
}

static const char *group_of(const struct command_table *table, const struct command *command)
{
    size_t i = 0;
    while (table->groups[i]->commands[0]->opcode >> 8 != command->opcode >> 8)
        i++;
    return table->groups[i]->name;
}

static void reply_command_docs(struct reply *reply, const struct command_table *table,
                               const struct command *command)
{
    struct buffer usage = {0};
    command_usage(command, &usage);
    reply_lower_name(reply, command);
    reply_map(reply, 4);
    reply_field_word(reply, "summary", command->help);
    reply_field_word(reply, "group", group_of(table, command));
    reply_field_text(reply, "syntax", buffer_from(&usage, 0));
    reply_field_integer(reply, "opcode", command->opcode);
    buffer_free(&usage);
}

/*
 * Walks the commands that the request names, or all if it names none. An unknown name gives null.
 * False once `position` is past the last.
 */
static bool pick_command(struct call *call, size_t position, const struct command **command)
{
    const struct command_table *table = &call_server(call)->table;
    if (call->request->item_count > 1) {
        bool more = position + 1 < call->request->item_count;
        *command = more ? command_table_find_name(table, call_word(call, position + 1)) : NULL;
        return more;
    }
    for (size_t i = 0; i < table->group_count; position -= table->groups[i++]->count) {
        if (position < table->groups[i]->count) {
            *command = table->groups[i]->commands[position];
            return true;
        }
    }
    return false;
}

static hotshelf_status describe_commands(struct call *call)
{
    struct bytes verb = call->request->item_count > 0 ? call_word(call, 0) : BYTES("INFO");
    const struct command *command;
    size_t picked = 0;
    size_t known = 0;
    for (; pick_command(call, picked, &command); picked++)
        known += command != NULL;

    if (is_word(verb, "COUNT") && call->request->item_count == 1) {
        reply_integer(call->reply, (int64_t)known);
    } else if (is_word(verb, "INFO")) {
        reply_list(call->reply, picked);
        for (size_t i = 0; reply_pace(call->reply, i) && pick_command(call, i, &command); i++)
            if (command)
                reply_command_info(call->reply, command, call_server(call)->options.shard != NULL);
            else
                reply_null(call->reply);
    } else if (is_word(verb, "DOCS")) {
        reply_map(call->reply, known);
        for (size_t i = 0; reply_yield(call->reply) && pick_command(call, i, &command); i++)
            if (command)
                reply_command_docs(call->reply, &call_server(call)->table, command);
    } else {
        return call_refuse_subcommand(call);
    }
    return HOTSHELF_OK;
}

static const struct param command_params[] = {
    {WORDS(0),
     .help = "`COUNT` replies how many commands there are. `INFO [name]...` replies the "
             "arity, flags and key positions of those commands, or of all, and `DOCS "
             "[name]...` their summary, group, syntax and opcode.",
     .if_omitted = "as `INFO`"},
};

const struct command info_command = {
    .name = "COMMAND",
    .opcode = OPCODE_COMMAND,
    .flags = CONNECTION_FLAGS,
    .route = ROUTE_LOCAL,
    PARAMS(command_params),
    .run = describe_commands,
    .help = "Describes the commands: alone, or with COUNT, INFO or DOCS.",
    .example = "COMMAND DOCS TODO.GET",
};

static bool is_asked_for(struct call *call, const char *setting)
{
    for (size_t i = 1; i < call->request->item_count; i++) {
        reply_pace(call->reply, i);
        struct bytes word = call_word(call, i);
        char pattern[64] = "";
        if (word.size < sizeof pattern)
            bytes_copy(pattern, word);
        if (fnmatch(pattern, setting, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

static uint32_t count_blocked(const struct server *server)
{
    uint32_t count = server->key_waiters.count;
    struct queue_link *link;
    TAILQ_FOREACH (link, &server->blocked, entry)
        count += !SESSION_OF(link, in_blocked)->waiter_ticket;
    return count;
}

static const char *ack_word(const struct server *server)
{
    return server_ack_words[engine_ack(server->engine)];
}

static hotshelf_status reply_settings(struct call *call)
{
    const struct server *server = call_server(call);
    const struct server_options *options = &server->options;
    struct number_text memory =
        decimal_text((hotshelf_decimal){(int64_t)options->engine.state.memory_bytes, 0});
    struct number_text events =
        decimal_text((hotshelf_decimal){(int64_t)options->engine.state.events_kept, 0});
    struct number_text port = decimal_text((hotshelf_decimal){server->port, 0});
    const struct slowlog_controls *slowlog = &server->slowlog.controls;
    struct number_text slower_than = decimal_text((hotshelf_decimal){slowlog->slower_than_us, 0});
    struct number_text max_length = decimal_text((hotshelf_decimal){slowlog->max_length, 0});
    const char *const settings[][2] = {
        {"ack", ack_word(server)},
        {"appendfsync", engine_ack(server->engine) == HOTSHELF_ACK_MEMORY ? "everysec" : "always"},
        {"appendonly", "yes"},
        {"bind", options->bind ? options->bind : ""},
        {"clock", options->engine.state.manual_clock ? "manual" : "real"},
        {"databases", "1"},
        {"dir", options->dir},
        {"events", events.text},
        {MEMORY_SETTING, memory.text},
        {"maxmemory-policy", "noeviction"},
        {"port", port.text},
        {"save", ""},
        {SLOWLOG_THRESHOLD_SETTING, slower_than.text},
        {SLOWLOG_LENGTH_SETTING, max_length.text},
        {"tenants", options->tenants ? options->tenants : ""},
    };
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        count += is_asked_for(call, settings[i][0]);
    reply_map(call->reply, count);
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (is_asked_for(call, settings[i][0]))
            reply_field_word(call->reply, settings[i][0], settings[i][1]);
    return HOTSHELF_OK;
}

static hotshelf_status config(struct call *call)
{
    size_t count = call->request->item_count;
    if (count >= 2 && is_word(call_word(call, 0), "GET"))
        return reply_settings(call);
    if (count >= 3 && count % 2 == 1 && is_word(call_word(call, 0), "SET"))
        return config_set(call);
    return call_refuse_subcommand(call);
}

static const struct param config_params[] = {
    {WORDS(1), .help = "`GET`, and then one or more glob patterns for the names of settings. Or "
                       "`SET`, and then pairs of a name and a value, which last until the server "
                       "stops. Only `maxmemory` (bytes, or a size such as `2gb`; it can only be "
                       "raised), `slowlog-log-slower-than` (microseconds, or -1 for never) and "
                       "`slowlog-max-len` (up to 10000) can be set."},
};

const struct command info_config = {
    .name = "CONFIG",
    .opcode = OPCODE_CONFIG,
    .flags = CONNECTION_FLAGS | COMMAND_ADMIN,
    .route = ROUTE_LOCAL,
    PARAMS(config_params),
    .run = config,
    .help =
        "GET replies the settings that match patterns. SET changes maxmemory or the slow log's.",
    .example = "CONFIG GET max*",
};

/* Begins a section of INFO, if it is wanted. */
static bool section(struct call *call, struct buffer *out, const char *title)
{
    bool wanted = call->request->item_count == 0;
    for (size_t i = 0; i < call->request->item_count; i++) {
        struct bytes word = call_word(call, i);
        wanted |= is_word(word, title) || is_word(word, "all") || is_word(word, "default") ||
                  is_word(word, "everything");
    }
    if (wanted)
        buffer_printf(out, "%s# %s\r\n", out->size > 0 ? "\r\n" : "", title);
    return wanted;
}

static void describe_memory(struct buffer *out, const struct server *server)
{
    struct engine_stats stats = engine_stats(server->engine);
    buffer_printf(out, "used_memory:%" PRIu64 "\r\nsegment_memory:%" PRIu64 "\r\nmaxmemory:%zu\r\n",
                  stats.used_bytes, stats.backed_bytes, stats.limit_bytes);
    buffer_printf(out,
                  "memory_capacity:%" PRIu64 "\r\nmemory_available:%" PRIu64
                  "\r\nmemory_fragmented:%" PRIu64 "\r\n",
                  stats.capacity_bytes, stats.available_bytes, stats.fragmented_bytes);
    buffer_printf(out,
                  "active_defrag_running:%d\r\nactive_defrag_passes:%" PRIu64
                  "\r\nactive_defrag_hits:%" PRIu64 "\r\n",
                  stats.is_defragmenting, stats.defrag_passes, stats.defrag_moves);
}

/* Tools for Redis follow a BGSAVE by the rdb_ fields. */
static void describe_persistence(struct buffer *out, const struct server *server)
{
    const struct engine *engine = server->engine;
    struct checkpoint_status checkpoints = engine_checkpoints(engine);
    buffer_printf(out,
                  "loading:0\r\nack:%s\r\nlog_epoch:%" PRIu64 "\r\nlog_batches:%" PRIu64
                  "\r\nlog_syncs:%" PRIu64 "\r\nlog_bytes_since_checkpoint:%" PRIu64 "\r\n",
                  ack_word(server), engine_epoch(engine), engine_log_end(engine)->last.number,
                  engine_syncs(engine), engine_stats(engine).log_bytes);
    buffer_printf(out, "disk_full:%d\r\n", engine_disk_is_full(engine));
    buffer_printf(out,
                  "checkpoint_bytes:%" PRIu64 "\r\nrdb_saves:%" PRIu64
                  "\r\nrdb_bgsave_in_progress:%d\r\nrdb_last_bgsave_status:%s\r\n"
                  "rdb_last_save_time:%" PRId64 "\r\n",
                  checkpoints.size, checkpoints.runs, checkpoints.is_busy,
                  checkpoints.last_good_run == checkpoints.runs ? "ok" : "err",
                  server->saved_ms / SECOND_MS);
    buffer_printf(out, "image_ready:%d\r\nimage_in_progress:%d\r\n", engine_has_image(engine),
                  image_process_is_pending(server));
    struct purge_status purge = engine_purge(engine);
    buffer_printf(out, "erasures_pending:%" PRIu64 "\r\npurge_in_progress:%d\r\n", purge.erasures,
                  purge.running_ms != UNSET);
    buffer_printf(out, "can_restart_in_place:%d\r\nrestarts_in_place:%" PRIu64 "\r\n",
                  segment_can_be_kept(engine_segment(engine)), server->restart.count);
}

static hotshelf_status info(struct call *call)
{
    struct server *server = call_server(call);
    struct buffer out = {0};
    server_collect_counts(server);
    if (section(call, &out, "Server"))
        buffer_printf(
            &out,
            "hotshelf_version:" HOTSHELF_VERSION_TEXT "\r\nredis_version:" REDIS_VERSION
            "\r\nredis_mode:%s\r\nmultiplexing_api:%s\r\nprocess_id:%d\r\n"
            "tcp_port:%u\r\nuptime_in_seconds:%" PRId64 "\r\nclock_step_ms:%" PRId64 "\r\n"
            "threads:%u\r\ntls:%d\r\n",
            server->options.shard ? "cluster" : "standalone", loop_name(server->loop), getpid(),
            server->port, (server->now_ms - server->metrics.started_ms) / SECOND_MS,
            server->clock.step_ms, server->options.front_threads + 1,
            server->certificate.for_clients != NULL);
    if (section(call, &out, "Clients"))
        buffer_printf(&out,
                      "connected_clients:%u\r\nmaxclients:%u\r\nclient_bytes:%zu\r\n"
                      "rejected_connections:%" PRIu64 "\r\nblocked_clients:%u\r\n",
                      server->connections, server->connections_max, server->client_bytes,
                      server->connections_refused, count_blocked(server));
    if (section(call, &out, "Memory"))
        describe_memory(&out, server);
    if (section(call, &out, "Persistence"))
        describe_persistence(&out, server);
    if (section(call, &out, "Stats"))
        buffer_printf(&out,
                      "total_connections_received:%" PRIu64 "\r\ntotal_commands_processed:%" PRIu64
                      "\r\ntotal_error_replies:%" PRIu64 "\r\ntotal_front_reads:%" PRIu64 "\r\n",
                      server->last_session_id, metrics_answered(&server->metrics),
                      metrics_refused(&server->metrics), server->front_reads);
    if (section(call, &out, "Replication"))
        server->replication.ops->describe(server->replication.self, &out);
    if (section(call, &out, "Cluster"))
        shard_health_describe(server, &out);
    reply_text(call->reply, buffer_from(&out, 0));
    buffer_free(&out);
    return HOTSHELF_OK;
}

static const struct param info_params[] = {
    {WORDS(0),
     .help = "The sections wanted: `server`, `clients`, `memory`, `persistence`, `stats`, "
             "`replication`, `cluster` or `all`.",
     .if_omitted = "all sections"},
};

const struct command info_info = {
    .name = "INFO",
    .opcode = OPCODE_INFO,
    .flags = CONNECTION_FLAGS,
    .route = ROUTE_LOCAL,
    PARAMS(info_params),
    .run = info,
    .help = "Replies figures about the server, by section.",
    .example = "INFO replication",
};
