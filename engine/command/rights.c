#include "engine/command/rights.h"

#include "engine/domains/coupon/commands/coupon_handlers.h"
#include "engine/domains/events/model/topics.h"

enum { TODOS = 2, BOARDS, ZSETS, COUPONS, EVENTS };

/* clang-format off */
#define DOMAIN_RIGHTS(word, domain)                                                                \
    {word ":read", RIGHT_READ(domain)}, {word ":write", RIGHT_WRITE(domain), RIGHT_READ(domain)}
/* clang-format on */

static const struct {
    const char *word;
    uint32_t right, implied;
} rights[] = {
    DOMAIN_RIGHTS("todo", TODOS),       DOMAIN_RIGHTS("board", BOARDS),
    DOMAIN_RIGHTS("zset", ZSETS),       DOMAIN_RIGHTS("coupon", COUPONS),
    DOMAIN_RIGHTS("events", EVENTS),    {"checkout", RIGHT_CHECKOUT},
    {"storefront", RIGHT_STOREFRONT},   {"replicate", RIGHT_REPLICATE},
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

static bool is_storefront(const struct command *command)
{
    return command->opcode == coupon_page.opcode || command == &coupon_for ||
           command == &coupon_wallet || command == &coupon_quote;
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
        return RIGHT_READ(domain) | checkout | (is_storefront(command) ? RIGHT_STOREFRONT : 0);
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
    static const uint32_t to_read_topic[TOPICS] = {[TOPIC_TODO] = RIGHT_READ(TODOS),
                                                   [TOPIC_COUPON] = RIGHT_READ(COUPONS),
                                                   [TOPIC_BOARD] = RIGHT_READ(BOARDS)};
    hotshelf_status status = require(request, needed_by(request->command), refusal);
    if (!status && request->command->flags & COMMAND_TOPIC)
        status = require(request, to_read_topic[request->args[0].number], refusal);
    return status;
}
