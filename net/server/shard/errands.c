#include "net/server/shard/errands.h"

#include "engine/runtime/engine_shard.h"
#include "net/protocol/binary.h"
#include "net/protocol/opcodes.h"
#include "net/server/blocking.h"
#include "net/server/server.h"

#define CONFIRM_MAX_MS 2000

static bool leads_catalog(const struct server *server)
{
    const struct shard_status *own = &server->shard.posted;
    return own->leads && own->has_joined && own->state.number == own->state.catalog_number;
}

bool errands_take(const struct session *session, const struct command *command)
{
    const struct shard_mailbox *mailbox = session->server->options.shard;
    if (!mailbox || mailbox->is_remote || session->routing.is_forwarding ||
        wait_has_begun(&session->wait))
        return false;
    return command->opcode == OPCODE_SHARD_DRAIN ||
           (command_is_for_all_shards(command) &&
            (command->route == ROUTE_BROADCAST || command->is_emergency ||
             !leads_catalog(session->server)));
}

static enum errand_kind kind_of(const struct request *request)
{
    const struct command *command = request->command;
    if (command->opcode == OPCODE_SHARD_DRAIN)
        return request->args[0].number ? ERRAND_DRAIN : ERRAND_UNDRAIN;
    return command->route == ROUTE_BROADCAST ? ERRAND_BROADCAST
           : command->is_emergency           ? ERRAND_EMERGENCY
                                             : ERRAND_CATALOG;
}

void errands_send(struct session *session, const struct request *request, const struct frame *frame)
{
    struct server *server = session->server;
    struct errand *errand = errand_create(kind_of(request), request->tenant, server->now_ms);
    binary_begin_request(&errand->request, 0, frame->opcode);
    for (size_t i = 0; i < frame->count; i++)
        binary_put_argument(&errand->request, &frame->values[i]);
    binary_end_frame(&errand->request, 0);
    session->routing.errand = errand;
    shard_mailbox_post_errand(server->options.shard, errand_ref(errand));
    blocking_stall(session);
}

bool errands_confirm(const struct session *session, const struct command *command)
{
    return leads_catalog(session->server) &&
           (command->opcode == OPCODE_EXEC
                ? session->transaction.route.writes_catalog
                : command->route == ROUTE_CATALOG && command->flags & COMMAND_WRITE);
}

void errands_await_shards(struct session *session, size_t start)
{
    struct engine *engine = session->server->engine;
    struct errand *errand = errand_create(ERRAND_CONFIRM, NULL, session->server->now_ms);
    struct bytes reply = buffer_from(&session->out, start);
    buffer_append(&errand->reply, reply.data, reply.size);
    errand->epoch = engine_epoch(engine);
    errand->late_pauses = engine_late_pauses(engine);
    errand->catalog_version = engine_shard(engine)->catalog_version;
    session->routing.errand = errand;
    blocking_stall(session);
    session->server->shard.wake_batch = errand->batch = engine_pending(engine);
}

static bool is_deposed(const struct server *server, const struct errand *errand)
{
    return !leads_catalog(server) || engine_epoch(server->engine) != errand->epoch;
}

/* The map may be old, but a shard that has slots has said so to the catalog. */
static uint64_t shards_behind(const struct server *server, const struct errand *errand)
{
    const struct shard_map *map = server_shard_map(server);
    uint64_t shards =
        (map ? shard_map_in_use(map) : 0) | (uint64_t)server->shard.posted.state.borrowers;
    return shards & engine_shards_behind(server->engine, errand->catalog_version);
}

/* By a map that is newer than the errand. Waiting for those would hold up the next pause. */
static uint64_t shards_without_leader(const struct server *server, const struct errand *errand)
{
    const struct shard_map *map = server_shard_map(server);
    uint64_t shards = 0;
    for (int number = 0; map && number < SHARDS_MAX; number++)
        if (map->shards[number].name[0] && !map->shards[number].is_led)
            shards |= UINT64_C(1) << number;
    if (!map || !(shards & shards_behind(server, errand)) || map->read_ms > errand->made_ms)
        return shards;
    shard_mailbox_want_map(server->options.shard);
    return 0;
}

bool errands_is_over(struct session *session)
{
    const struct errand *errand = session->routing.errand;
    const struct server *server = session->server;
    if (errand->kind != ERRAND_CONFIRM)
        return errand->is_done;
    return is_deposed(server, errand) || server->now_ms - errand->made_ms >= CONFIRM_MAX_MS ||
           (engine_published(server->engine) >= errand->batch &&
            !(shards_behind(server, errand) & ~shards_without_leader(server, errand)));
}

static hotshelf_status reply_confirmed(const struct server *server, const struct errand *errand,
                                       struct reply *reply)
{
    if (is_deposed(server, errand) || engine_published(server->engine) < errand->batch) {
        reply_error(reply, "INCOMPLETE it is safe to repeat this; the catalog's shard may not have "
                           "stored it, and then no shard has it");
        return HOTSHELF_INCOMPLETE;
    }
    uint64_t behind = shards_behind(server, errand);
    if (behind) {
        errand_reply_incomplete(reply, server->shard.map, behind);
        return HOTSHELF_INCOMPLETE;
    }
    if (engine_late_pauses(server->engine) != errand->late_pauses) {
        reply_error(reply, "INCOMPLETE it is safe to repeat this; a pause that a shard took while "
                           "the catalog was out of reach has come in meanwhile, and may undo it");
        return HOTSHELF_INCOMPLETE;
    }
    buffer_append(reply->out, errand->reply.data, errand->reply.size);
    reply->out->failed |= errand->reply.failed;
    return HOTSHELF_OK;
}

/* None of these commands replies a list, or text other than a word such as OK. */
static hotshelf_status reply_relayed(const struct errand *errand, struct reply *reply)
{
    struct buffer values = {0};
    hotshelf_status status = HOTSHELF_OK;
    if (errand->reply.failed ||
        binary_decode_reply(buffer_from(&errand->reply, 0), &(uint32_t){0}, &values)) {
        reply->out->failed = true;
    } else {
        const hotshelf_value *value = (const hotshelf_value *)values.data;
        bool is_line = value->type == HOTSHELF_ERROR || value->type == HOTSHELF_BYTES;
        g_autofree char *line = is_line ? g_strndup(value->bytes.data, value->bytes.size) : NULL;
        if (value->type == HOTSHELF_ERROR) {
            status = status_of_error(bytes_of(line));
            reply_error(reply, line);
        } else if (is_line) {
            reply_status(reply, line);
        } else {
            reply_value(reply, value);
        }
    }
    buffer_free(&values);
    return status;
}

hotshelf_status errands_reply(struct session *session, struct reply *reply)
{
    struct errand *errand = session->routing.errand;
    hotshelf_status status = errand->kind == ERRAND_CONFIRM
                                 ? reply_confirmed(session->server, errand, reply)
                                 : reply_relayed(errand, reply);
    errand_unref(errand);
    session->routing.errand = NULL;
    return status;
}
