#include "net/client/resend.h"

/* A second run of each changes nothing, and is not refused because of the first. */
static const struct rule {
    const char *command;
    const char *with, *without[2]; /* keywords */
} rules[] = {
    {"TODO.ADD", .without = {"REOPEN", "IFVERSION"}},
    {"TODO.DONE", .without = {"IFVERSION"}},
    {"TODO.CLOSE", .without = {"IFVERSION"}},
    {"BOARD.RECORD", .with = "SEQ"},
    {"BOARD.BAN"},
    {"BOARD.UNBAN"},
    {"COUPON.CLAIM", .with = "ID"},
    {"COUPON.GIVE", .with = "ID"},
    {"COUPON.HOLD"},
    {"COUPON.USE"},
    {"COUPON.RELEASE"},
    {"COUPON.REFUND"},
    {"COUPON.REVOKE"},
    {"COUPON.BLOCK"},
    {"COUPON.UNBLOCK"},
    {"COUPON.PUT", .with = "GRANT"},
    {"COUPON.PUTCOUNT"},
    {"EVENTS.ACK"},
};

static bool has_keyword(const struct request *request, const char *keyword)
{
    for (size_t i = 0; keyword && i < request->command->param_count; i++) {
        const char *own = request->command->params[i].keyword;
        if (own && strcmp(own, keyword) == 0)
            return request_has(request, i);
    }
    return false;
}

bool resend_is_safe(const struct request *request)
{
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
        if (strcmp(rule->command, request->command->name) == 0)
            return (!rule->with || has_keyword(request, rule->with)) &&
                   !has_keyword(request, rule->without[0]) &&
                   !has_keyword(request, rule->without[1]);
    return request->command->flags & COMMAND_READ;
}
