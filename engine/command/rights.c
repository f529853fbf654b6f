#include "engine/command/rights.h"

#include "engine/core/domain.h"
#include "engine/values/topic.h"

/* clang-format off */
#define DOMAIN_RIGHTS(word, domain)                                                                \
    {word ":read", RIGHT_READ(domain)}, {word ":write", RIGHT_WRITE(domain), RIGHT_READ(domain)}
/* clang-format on */

static const struct {
    const char *word;
    uint32_t right, implied;
} rights[] = {
    DOMAIN_RIGHTS("todo", DOMAIN_TODO),     DOMAIN_RIGHTS("board", DOMAIN_BOARD),
    DOMAIN_RIGHTS("zset", DOMAIN_ZSET),     DOMAIN_RIGHTS("coupon", DOMAIN_COUPON),
    DOMAIN_RIGHTS("events", DOMAIN_EVENTS), {"checkout", RIGHT_CHECKOUT},
    {"storefront", RIGHT_STOREFRONT},       {"replicate", RIGHT_REPLICATE},
    {"admin", RIGHT_ADMIN, UINT32_MAX},
};

const char rights_usage[] = "checkout, storefront, replicate, admin, or one of todo, board, zset, "
                            "coupon and events with :read or :write";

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
                                                   [TOPIC_BOARD] = RIGHT_READ(DOMAIN_BOARD)};
    hotshelf_status status = require(request, needed_by(request->command), refusal);
    if (!status && request->command->flags & COMMAND_TOPIC)
        status = require(request, to_read_topic[request->args[0].number], refusal);
    return status;
}
