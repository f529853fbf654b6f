/* SHARD.NEXT and SHARD.DELIVER. */
#include "engine/command/rights.h"
#include "engine/domains/shard/catalog_copy.h"
#include "engine/domains/shard/move_source.h"
#include "engine/domains/shard/move_target.h"
#include "engine/domains/shard/reports.h"
#include "engine/domains/shard/shard_commands.h"

#define COURIER_FLAGS (COMMAND_WRITE | COMMAND_NO_MULTI)
#define MESSAGE .type = PARAM_TEXT, .max = MESSAGE_SIZE_MAX + 4 * FACT_SIZE_MAX

const char *const shard_channel_words[] = {"news", "report", "move", NULL};

static hotshelf_status refuse_lone(struct call *call)
{
    return REFUSE(call, HOTSHELF_CLUSTERDOWN, "this node is no shard of a cluster");
}

enum { CHANNEL, ANSWER, FAILED, MOVED, MAP_VERSION, KEPT, NOMAP, RECOUNT };

#define MOVE_ID .name = "move", .type = PARAM_INTEGER, .min = 1, .max = INT64_MAX

static const struct param next_params[] = {
    [CHANNEL] = {.name = "channel",
                 .type = PARAM_CHOICE,
                 .choices = shard_channel_words,
                 .help = "Which of the shard's three conversations."},
    [ANSWER] = {.keyword = "ANSWER",
                .name = "bytes",
                MESSAGE,
                .help = "What SHARD.DELIVER replied to the last message.",
                .if_omitted = "none"},
    [FAILED] = {.keyword = "FAILED",
                .name = "cause",
                .type = PARAM_TEXT,
                .max = TEXT_MAX,
                .help = "Why the last message has no answer.",
                .if_omitted = "none"},
    [MOVED] = {.keyword = "MOVED",
               MOVE_ID,
               .help = "The map has given this move's slots to its target.",
               .if_omitted = "none"},
    [MAP_VERSION] = {.name = "version",
                     .type = PARAM_INTEGER,
                     .max = INT64_MAX - 1,
                     .follows = true,
                     .help = "The map's version."},
    [KEPT] = {.keyword = "KEPT",
              MOVE_ID,
              .help = "The map has decided against this move.",
              .if_omitted = "none"},
    [NOMAP] = {.keyword = "NOMAP",
               .type = PARAM_FLAG,
               .help = "The map cannot be reached, so no slots are to be frozen."},
    [RECOUNT] = {.keyword = "RECOUNT",
                 .type = PARAM_FLAG,
                 .help = "For `hotshelf cluster promote`: reports count each coupon's grants."},
};

static hotshelf_status next(struct call *call)
{
    const union arg *args = call->request->args;
    if (!call->root->shard)
        return refuse_lone(call);
    struct outcome outcome = {0};
    bool has_moved = request_has(call->request, MOVED);
    if (!courier_has_waited(call))
        outcome = (struct outcome){
            args[ANSWER].text,
            args[FAILED].text,
            {args[has_moved ? MOVED : KEPT].number, args[MAP_VERSION].number, has_moved}};
    if (outcome.answer.data && !message_unseal(&outcome.answer))
        return REFUSE(call, HOTSHELF_INVALID, "the answer is damaged");
    outcome.lacks_map = request_has(call->request, NOMAP);
    outcome.recounts = request_has(call->request, RECOUNT);
    return args[CHANNEL].number == CHANNEL_NEWS     ? catalog_copy_next(call, &outcome)
           : args[CHANNEL].number == CHANNEL_REPORT ? reports_next(call, &outcome)
                                                    : move_next(call, &outcome);
}

const struct command shard_next = {
    .name = "SHARD.NEXT",
    .opcode = 0x0801,
    .flags = COURIER_FLAGS,
    .right = RIGHT_SHARD,
    .route = ROUTE_LOCAL,
    PARAMS(next_params),
    .run = WRITER_ONLY(next),
    .help = "For the server's own use. Replies the shard's next message to another, or null.",
    .example = "SHARD.NEXT report",
};

static const struct param deliver_params[] = {
    {.name = "message", MESSAGE, .help = "What SHARD.NEXT replied on another shard."},
};

static hotshelf_status deliver(struct call *call)
{
    const struct shard_state *shard = shard_of(&call->writer->state);
    struct bytes input = call->request->args[0].text;
    struct envelope envelope;
    if (!shard)
        return refuse_lone(call);
    if (!message_unseal(&input) || !message_take(&input, &envelope_record, &envelope))
        return REFUSE(call, HOTSHELF_INVALID, "that is no message from a shard, or is damaged");
    if (envelope.cluster != shard->cluster || envelope.to != shard->number)
        return REFUSE(call, HOTSHELF_CLUSTERDOWN, "the message is for another %s",
                      envelope.cluster != shard->cluster ? "cluster" : "shard");
    union {
        struct news_asked ask;
        struct report_head report;
        struct page_head page;
        struct verdict verdict;
    } head;
    bool is_catalog = shard->number == shard->catalog_number;
    if (is_catalog && message_take(&input, &news_asked, &head))
        return catalog_answer(call, &envelope, &head.ask);
    if (is_catalog && message_take(&input, &report_head, &head))
        return reports_take(call, &envelope, &head.report, input);
    if (message_take(&input, &page_head, &head))
        return move_take_page(call, &envelope, &head.page, input);
    if (message_take(&input, &move_verdict, &head))
        return move_take_verdict(call, &envelope, &head.verdict, input);
    return REFUSE(call, HOTSHELF_INVALID, "the message is damaged, or is from a later release");
}

const struct command shard_deliver = {
    .name = "SHARD.DELIVER",
    .opcode = 0x0802,
    .flags = COURIER_FLAGS,
    .right = RIGHT_SHARD,
    .route = ROUTE_LOCAL,
    PARAMS(deliver_params),
    .run = WRITER_ONLY(deliver),
    .help = "For the server's own use. Takes a message from a shard, and replies the answer.",
    .example = "SHARD.DELIVER bytes",
};
