#include "engine/command/rights.h"

#include "engine/core/domain.h"
#include "engine/values/topic.h"

/* A refusal names the first of these that would do. */
static const struct right rights[] = {
    {"todo:read", RIGHT_READ(DOMAIN_TODO), 0, "the todo commands that read"},
    {"todo:write", RIGHT_WRITE(DOMAIN_TODO), RIGHT_READ(DOMAIN_TODO), "all todo commands"},
    {"board:read", RIGHT_READ(DOMAIN_BOARD), 0, "the board commands that read"},
    {"board:write", RIGHT_WRITE(DOMAIN_BOARD), RIGHT_READ(DOMAIN_BOARD), "all board commands"},
    {"zset:read", RIGHT_READ(DOMAIN_ZSET), 0, "the sorted-set and key commands that read"},
    {"zset:write", RIGHT_WRITE(DOMAIN_ZSET), RIGHT_READ(DOMAIN_ZSET),
     "all sorted-set and key commands but FLUSHDB and FLUSHALL"},
    {"coupon:read", RIGHT_READ(DOMAIN_COUPON), 0,
     "reading the tenant's own coupons and their grants"},
    {"coupon:write", RIGHT_WRITE(DOMAIN_COUPON), RIGHT_READ(DOMAIN_COUPON),
     "defining coupons; reading, changing, claiming and giving its own"},
    {"events:read", RIGHT_READ(DOMAIN_EVENTS), 0,
     "reading the topics whose domain the tenant may read"},
    {"events:write", RIGHT_WRITE(DOMAIN_EVENTS), RIGHT_READ(DOMAIN_EVENTS),
     "the same, and ACK and FORGET of its own consumers"},
    {"source:read", RIGHT_READ(DOMAIN_SOURCE), 0, "reading sources' offsets and dead letters"},
    {"source:write", RIGHT_WRITE(DOMAIN_SOURCE), RIGHT_READ(DOMAIN_SOURCE),
     "all source commands; those in a message need their own rights"},
    {"checkout", RIGHT_CHECKOUT, 0,
     "HOLD, USE, RELEASE, REFUND, QUOTE, PRICE and WALLET, on all coupons"},
    {"storefront", RIGHT_STOREFRONT, 0, "PAGE, FOR, WALLET, QUOTE and PRICE, on all coupons"},
    {"risk", RIGHT_RISK, 0, "BLOCK and UNBLOCK, which bar a user from all coupons"},
    {"replicate", RIGHT_REPLICATE, 0, "following this server, and so receiving all its data"},
    {"shard", RIGHT_SHARD, RIGHT_REPLICATE,
     "being a node of a sharded cluster, and so reading and changing all its data"},
    {"admin", RIGHT_ADMIN, UINT32_MAX, "everything"},
};

const struct right *rights_describe(size_t index)
{
    return index < COUNT_OF(rights) ? &rights[index] : NULL;
}

const char rights_usage[] = "checkout, storefront, risk, replicate, shard, admin, or one of todo, "
                            "board, zset, coupon, events and source with :read or :write";

uint32_t rights_of_word(struct bytes word)
{
    for (size_t i = 0; i < COUNT_OF(rights); i++)
        if (is_word(word, rights[i].word))
            return rights[i].right | rights[i].implied;
    return 0;
}

/* Any one of these will do. Zero if every tenant may run it. */
static uint32_t needed_by(const struct command *command)
{
    uint32_t domain = command->opcode >> 8U;
    uint32_t checkout = command->flags & COMMAND_CHECKOUT ? RIGHT_CHECKOUT : 0;
    if (command->flags & COMMAND_ADMIN)
        return RIGHT_ADMIN;
    if (command->right)
        return command->right & ~RIGHT_NONE;
    if (domain == 0)
        return 0;
    if (command->flags & COMMAND_READ)
        return RIGHT_READ(domain) | checkout |
               (command->flags & COMMAND_STOREFRONT ? RIGHT_STOREFRONT : 0);
    return checkout ? checkout : RIGHT_WRITE(domain);
}

static hotshelf_status require(const struct request *request, uint32_t needed,
                               struct refusal *refusal)
{
    if (needed == 0 || request->tenant->rights & needed)
        return HOTSHELF_OK;
    size_t i = 0;
    while (i + 1 < COUNT_OF(rights) && !(rights[i].right & needed))
        i++;
    return refusal_set(refusal, HOTSHELF_NOPERM, "%s needs the right %s, which tenant %s lacks",
                       request->command->name, rights[i].word, QUOTE(request->tenant->name));
}

hotshelf_status rights_check(const struct request *request, struct refusal *refusal)
{
    static const uint32_t to_read_topic[TOPICS] = {[TOPIC_TODO] = RIGHT_READ(DOMAIN_TODO),
                                                   [TOPIC_COUPON] = RIGHT_READ(DOMAIN_COUPON),
                                                   [TOPIC_BOARD] = RIGHT_READ(DOMAIN_BOARD),
                                                   [TOPIC_CHANGE] = RIGHT_ADMIN};
    hotshelf_status status = require(request, needed_by(request->command), refusal);
    if (!status && request->command->flags & COMMAND_TOPIC)
        status = require(request, to_read_topic[request->args[0].number], refusal);
    return status;
}

hotshelf_status rights_require_sets(const struct request *request, struct refusal *refusal)
{
    return require(request, RIGHT_READ(DOMAIN_ZSET), refusal);
}
