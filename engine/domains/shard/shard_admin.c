/* SHARD.JOIN, SHARD.MOVE, SHARD.INFO and SHARD.ARRIVALS. */
#include "engine/command/rights.h"
#include "engine/domains/shard/mirror_handover.h"
#include "engine/domains/shard/move_source.h"
#include "engine/domains/shard/reports.h"
#include "engine/domains/shard/shard_commands.h"
#include "engine/sharding/shard_facts.h"
#include "engine/values/topic.h"

#define SHARD_NUMBER(title) .name = (title), .type = PARAM_INTEGER, .max = SHARDS_MAX - 1
#define SLOT(title) .name = (title), .type = PARAM_INTEGER, .max = HASH_SLOTS - 1

enum { CLUSTER, NUMBER, CATALOG };

static const struct param join_params[] = {
    [CLUSTER] = {.name = "cluster",
                 .type = PARAM_INTEGER,
                 .min = 1,
                 .max = INT64_MAX - 1,
                 .help = "The cluster's id in the map."},
    [NUMBER] = {SHARD_NUMBER("number"), .help = "This shard's number there."},
    [CATALOG] = {SHARD_NUMBER("catalog"),
                 .help = "That of the catalog's shard, which starts with all slots."},
};

static hotshelf_status join(struct call *call)
{
    const union arg *args = call->request->args;
    struct shard_state next = {args[CLUSTER].number, args[NUMBER].number, args[CATALOG].number};
    bool is_first = next.number == next.catalog_number;
    if (call->root->shard)
        return REFUSE(call, HOTSHELF_CONFLICT, "this node is a shard already");
    if (!is_first && !sharding_has_no_data(&call->writer->state))
        return REFUSE(call, HOTSHELF_CONFLICT, "only a cluster's first shard may bring data");
    next.catalog_version = next.catalog_heard = next.catalog_newest = is_first;
    hotshelf_status status = shard_store(call, &next);
    if (status)
        return status;
    writer_add(call, &slots_changed, &(struct slots_changed){0, HASH_SLOTS - 1, is_first});
    return reply_ok(call->reply);
}

const struct command shard_join = {
    .name = "SHARD.JOIN",
    .opcode = 0x0803,
    .flags = COMMAND_WRITE | COMMAND_NO_MULTI,
    .is_audited = true,
    .right = RIGHT_SHARD,
    .route = ROUTE_LOCAL,
    PARAMS(join_params),
    .run = WRITER_ONLY(join),
    .help = "For the server's own use. Makes this node's data that of a shard, for good.",
    .example = "SHARD.JOIN 8214 1 0",
};

enum { FIRST, LAST, TARGET = SHARD_MOVE_TARGET };

static const struct param move_params[] = {
    [FIRST] = {SLOT("first"), .help = "The first of the slots, all of which this shard must have."},
    [LAST] = {SLOT("last"), .help = "The last of them."},
    [TARGET] = {.name = "target", .type = PARAM_ANY, .help = "The shard that is to have them."},
};

/* The host has put the target's number in place of its name. */
static hotshelf_status move(struct call *call)
{
    const union arg *args = call->request->args;
    const hotshelf_value *target = args[TARGET].any;
    if (!call->root->shard)
        return REFUSE(call, HOTSHELF_CLUSTERDOWN, "this node is no shard of a cluster");
    if (target->type != HOTSHELF_INTEGER || target->integer < 0 || target->integer >= SHARDS_MAX)
        return REFUSE(call, HOTSHELF_NOT_FOUND, "there is no such shard");
    hotshelf_status status = move_begin(
        call, (struct slot_range){(uint16_t)args[FIRST].number, (uint16_t)args[LAST].number},
        target->integer);
    return status ? status : reply_ok(call->reply);
}

const struct command shard_move = {
    .name = "SHARD.MOVE",
    .opcode = 0x0804,
    .flags = COMMAND_WRITE | COMMAND_ADMIN | COMMAND_NO_MULTI,
    .route = ROUTE_LOCAL,
    PARAMS(move_params),
    .run = WRITER_ONLY(move),
    .help =
        "Begins to move a range of this shard's slots to another. SHARD.INFO shows how it goes.",
    .example = "SHARD.MOVE 0 1023 b",
};

static void reply_move(struct reply *reply, const struct move *move, size_t more_fields)
{
    reply_map(reply, 4 + more_fields);
    reply_field_integer(reply, "id", move->id);
    reply_field_integer(reply, "peer", move->peer);
    reply_field_integer(reply, "first", move->first);
    reply_field_integer(reply, "last", move->last);
}

static void reply_moves(struct reply *reply, const struct move *move, const struct sharding *own)
{
    reply_word(reply, "move");
    if (move->stage == MOVE_NONE) {
        reply_null(reply);
    } else {
        reply_move(reply, move, 2);
        reply_field_word(reply, "stage", move_stage_word(move->stage));
        reply_field_integer(reply, "records",
                            own && own->progress.move.id == move->id ? own->progress.records : 0);
    }
    reply_word(reply, "last_move");
    const struct move_result *last = own ? &own->last_move : NULL;
    if (!last || last->move.stage == MOVE_NONE) {
        reply_null(reply);
        return;
    }
    bool has_moved = last->move.stage == MOVE_DELETING;
    reply_move(reply, &last->move, 4);
    reply_field_integer(reply, "moved", has_moved);
    reply_field_integer(reply, "records", last->records);
    reply_field_integer(reply, "pause_ms", last->pause_ms);
    reply_field_word(reply, "error", has_moved ? NULL : last->error);
}

/* It is a write only so that the writer runs it, on a leader. */
static hotshelf_status info(struct call *call)
{
    const struct state *state = &call->writer->state;
    const struct shard_state *shard = shard_of(state);
    if (!shard)
        return REFUSE(call, HOTSHELF_CLUSTERDOWN, "this node is no shard of a cluster");
    reply_map(call->reply, 8);
    reply_field_integer(call->reply, "number", shard->number);
    reply_field_integer(call->reply, "slots",
                        slot_set_count(&shard_tables_of(state)->slots, ALL_SLOTS));
    reply_field_integer(call->reply, "is_catalog", shard_owns_catalog(state));
    reply_field_integer(call->reply, "catalog_version", shard->catalog_version);
    reply_field_integer(call->reply, "unreported_ms", reports_lag_ms(call->writer));
    reply_field_integer(call->reply, "log", (int64_t)(call->writer->log.end.last.log_id >> 2));
    reply_moves(call->reply, &shard->move, state->sharding);
    return HOTSHELF_OK;
}

const struct command shard_info = {
    .name = "SHARD.INFO",
    .opcode = 0x0805,
    .flags = COMMAND_WRITE,
    .right = RIGHT_NONE,
    .route = ROUTE_LOCAL,
    .run = WRITER_ONLY(info),
    .help =
        "On a shard's leader, replies its count of slots, its move, and how its last one ended.",
    .example = "SHARD.INFO",
};

enum { TOPIC, AFTER };

static const struct param arrivals_params[] = {
    [TOPIC] = {.name = "topic",
               .type = PARAM_CHOICE,
               .choices = domain_topic_words,
               .help = "The topic whose ids are meant."},
    [AFTER] = {.keyword = "AFTER",
               .name = "id",
               .type = PARAM_INTEGER,
               .max = INT64_MAX,
               .help = "The last event that the caller has dealt with on this shard.",
               .if_omitted = "none"},
};

static bool fetch_arrival(struct view *view, const struct tree *all, uint32_t rank,
                          struct arrival *arrival)
{
    struct tree_entry entry;
    if (!tree_range(view, all, rank, 1, &entry))
        return false;
    *arrival = *(const struct arrival *)view_fetch(view, entry.item, sizeof *arrival, arrival);
    return true;
}

static hotshelf_status arrivals(struct call *call)
{
    const union arg *args = call->request->args;
    int64_t topic = args[TOPIC].number;
    struct shard shard = {0};
    if (call->root->shard)
        shard =
            *(const struct shard *)view_fetch(call->view, call->root->shard, sizeof shard, &shard);
    struct arrival arrival;
    uint32_t rank = shard.arrivals.count;
    while (rank > 0 && fetch_arrival(call->view, &shard.arrivals, rank - 1, &arrival) &&
           arrival.after[topic] >= args[AFTER].number)
        rank--;
    size_t start = call->reply->out->size;
    size_t count = 0;
    for (; fetch_arrival(call->view, &shard.arrivals, rank, &arrival); rank++, count++) {
        reply_map(call->reply, 3);
        reply_field_integer(call->reply, "after", arrival.after[topic]);
        reply_field_integer(call->reply, "shard", arrival.source);
        reply_field_integer(call->reply, "through", arrival.through[topic]);
    }
    reply_list_at(call->reply, start, count);
    return HOTSHELF_OK;
}

const struct command shard_arrivals = {
    .name = "SHARD.ARRIVALS",
    .opcode = 0x0806,
    .flags = COMMAND_READ | COMMAND_TOPIC,
    .right = RIGHT_READ(DOMAIN_EVENTS),
    .route = ROUTE_LOCAL,
    PARAMS(arrivals_params),
    .run = arrivals,
    .help = "Replies where slots have come from, by which a consumer keeps each user's events in "
            "order.",
    .example = "SHARD.ARRIVALS coupon AFTER 0",
};
