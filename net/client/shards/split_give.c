#include "net/client/shards/split_give.h"

#include "engine/command/request_keys.h"
#include "net/client/calls.h"
#include "net/client/typed.h"

#include <errno.h>
#include <stdlib.h>

struct recipient {
    uint16_t slot;
    bool is_settled, is_in_part;
    hotshelf_status status;
    int64_t grant;
};

struct give {
    struct router *router;
    struct routed_request *request;
    size_t head, count; /* the arguments before the users, and the users */
    struct recipient *recipients;
    hotshelf_value *part;
    bool has_run; /* some part has */
    int refusal;  /* the last of a part */
    struct failure failure;
};

static size_t make_part(struct give *give, size_t member)
{
    size_t users = 0;
    for (size_t i = 0; i < give->count; i++) {
        struct recipient *recipient = &give->recipients[i];
        recipient->is_in_part =
            !recipient->is_settled && give->router->map.owners[recipient->slot] == member;
        if (recipient->is_in_part)
            give->part[give->head + users++] = give->request->args[give->head + i];
    }
    return users;
}

/* With null `outcomes`, the part was refused. */
static void note_part(struct give *give, const hotshelf_value *outcomes, int refusal, bool is_final)
{
    for (struct recipient *at = give->recipients; at < give->recipients + give->count; at++) {
        if (!at->is_in_part)
            continue;
        at->is_settled = is_final;
        at->status = (hotshelf_status)refusal;
        if (!outcomes)
            continue;
        struct bytes word = typed_text(hotshelf_field(outcomes, "status"));
        at->status = is_word(word, "ok") ? HOTSHELF_OK : status_of_error(word);
        at->grant = typed_integer(hotshelf_field(outcomes++, "grant"));
    }
}

/* Returns a negative errno if it is not known whether the part has run. */
static int give_part(struct give *give, size_t member)
{
    struct router *router = give->router;
    size_t users = make_part(give, member);
    if (users == 0)
        return 0;
    struct member_reply reply = {0};
    int result = router_send(router, member, give->request->name, give->part, give->head + users);
    if (result == 0 && (result = router_receive(router, member, &reply)) < 0)
        return result;
    if (result == 0 && typed_list(reply.value).count != users)
        return fail(&router->handle->failure, -EPROTO,
                    "COUPON.GIVE gave a reply of the wrong form");
    if (result == 0) {
        give->has_run = router->has_written[member] = true;
        note_part(give, reply.value->list.items, 0, true);
        return 0;
    }
    /* CROSSSLOT means that only some of these users are still on that shard. */
    bool is_misrouted = result == HOTSHELF_CROSSSLOT || result == HOTSHELF_MOVED;
    bool may_pass = is_misrouted || router_may_pass(result);
    give->refusal = is_misrouted ? handle_refuse(router->handle, HOTSHELF_TRYAGAIN,
                                                 "the slots of its users are being moved")
                                 : result;
    give->failure = router->handle->failure;
    note_part(give, NULL, result < 0 ? HOTSHELF_CLUSTERDOWN : give->refusal, !may_pass);
    return 0;
}

static bool is_settled(const struct give *give)
{
    for (size_t i = 0; i < give->count; i++)
        if (!give->recipients[i].is_settled)
            return false;
    return true;
}

static int give_parts(struct give *give)
{
    struct retries retries = {0};
    do {
        for (size_t member = 0; member < give->router->map.count; member++) {
            int error = give_part(give, member);
            if (error)
                return error;
        }
    } while (!is_settled(give) && router_try_again(give->router, &retries));
    if (give->has_run)
        return 0;
    give->router->handle->failure = give->failure;
    return give->refusal;
}

static void reply_outcomes(const struct give *give)
{
    struct reply reply = routed_request_reply(give->request);
    reply_list(&reply, give->count);
    for (size_t i = 0; i < give->count; i++) {
        hotshelf_status status = give->recipients[i].status;
        reply_map(&reply, 3);
        reply_field_text(&reply, "user", typed_text(&give->request->args[give->head + i]));
        reply_field_word(&reply, "status", status ? hotshelf_status_word(status) : "ok");
        reply_field_integer(&reply, "grant", status ? UNSET : give->recipients[i].grant);
    }
}

static int prepare(struct give *give)
{
    const struct routed_request *request = give->request;
    struct request bound;
    if (call_bind(give->router->handle, request->command, request->args, request->count, &bound,
                  &(struct refusal){0}))
        return -ENOMEM; /* it has been bound before */
    give->count = request_key_count(&bound);
    give->head = request->count - give->count;
    give->recipients = calloc(give->count, sizeof *give->recipients);
    give->part = calloc(request->count, sizeof *give->part);
    if (!give->recipients || !give->part)
        return -ENOMEM;
    memcpy(give->part, request->args, give->head * sizeof *give->part);
    for (size_t i = 0; i < give->count; i++)
        give->recipients[i] = (struct recipient){hash_slot_of(request_key(&bound, i)),
                                                 .status = HOTSHELF_CLUSTERDOWN};
    return 0;
}

void split_give_run(struct router *router, struct routed_request *request)
{
    struct give give = {router, request, .refusal = HOTSHELF_CLUSTERDOWN,
                        .failure = {"CLUSTERDOWN the map has no shard for its users"}};
    int result = prepare(&give);
    if (result)
        fail_errno(&router->handle->failure, result, "cannot split the request");
    else
        result = give_parts(&give);
    if (result)
        routed_request_fail(request, result, router->handle->failure.text);
    else
        reply_outcomes(&give);
    free(give.recipients);
    free(give.part);
}
