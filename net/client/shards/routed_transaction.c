#include "net/client/shards/routed_transaction.h"

#include "engine/domains/board/commands/board_commands.h"
#include "net/protocol/opcodes.h"

#include <errno.h>

#define SPOILER "(refused)" /* any unknown command makes the server abort the transaction */

static bool is_watch(const struct routed_request *request)
{
    return request->command && request->command->opcode == OPCODE_WATCH;
}

static bool is_end(const struct routed_request *request)
{
    return routed_request_is(request, OPCODE_EXEC) || routed_request_is(request, OPCODE_DISCARD);
}

bool routed_transaction_takes(const struct routed_request *request)
{
    return request->is_after_multi || (is_watch(request) && request->destination == TO_SLOT) ||
           routed_request_is(request, OPCODE_MULTI) || routed_request_is(request, OPCODE_UNWATCH);
}

static size_t queued_count(const struct routed_transaction *transaction)
{
    return transaction->queued.size / sizeof(struct routed_request *);
}

static struct routed_request *queued_at(const struct routed_transaction *transaction, size_t index)
{
    return ((struct routed_request **)transaction->queued.data)[index];
}

static void reply_with(struct routed_request *request, const char *word)
{
    struct reply reply = routed_request_reply(request);
    reply_status(&reply, word);
}

/* The end of the connection makes the server drop what is queued. */
static void abandon(struct routed_transaction *transaction)
{
    if (!transaction->is_open)
        return;
    hotshelf *inner = transaction->router->members[transaction->member];
    link_close(&inner->link);
    inner->in_transaction = transaction->is_open = false;
}

static void end_watches(struct routed_transaction *transaction)
{
    struct router *router = transaction->router;
    hotshelf *inner = router->members[transaction->watching_member];
    if (transaction->is_watching && inner->links_closed == transaction->watching_link &&
        inner->link.channel.fd >= 0 &&
        router_call(router, transaction->watching_member, "UNWATCH", NULL, 0,
                    &(const hotshelf_value *){NULL}))
        link_close(&inner->link);
    transaction->is_watching = transaction->has_lost_watches = false;
}

static void release_queued(struct routed_transaction *transaction)
{
    for (size_t i = 0; i < queued_count(transaction); i++)
        routed_request_release(queued_at(transaction, i));
    buffer_rewind(&transaction->queued, 0);
}

static void end_transaction(struct routed_transaction *transaction)
{
    abandon(transaction);
    end_watches(transaction);
    release_queued(transaction);
    transaction->destination = TO_ANY_SHARD;
    transaction->error = 0;
}

static int try_to_watch(struct routed_transaction *transaction, struct routed_request *request)
{
    struct router *router = transaction->router;
    size_t member = router->map.owners[request->slot];
    transaction->has_lost_watches |=
        transaction->is_watching && member != transaction->watching_member;
    if (transaction->has_lost_watches) {
        reply_with(request, "OK");
        return 0;
    }
    int result = routed_request_send(router, request, member);
    if (result)
        return result;
    result = routed_request_receive(router, request);
    hotshelf *inner = router->members[member];
    inner->is_watching = false; /* its other requests may go on after a lost connection */
    if (result)
        return result;
    transaction->has_lost_watches =
        transaction->is_watching && inner->links_closed != transaction->watching_link;
    transaction->is_watching = true;
    transaction->watching_member = member;
    transaction->watching_link = inner->links_closed;
    transaction->destination = TO_SLOT;
    transaction->slot = request->slot;
    return 0;
}

static void watch(struct routed_transaction *transaction, struct routed_request *request)
{
    if (transaction->is_watching && request->slot != transaction->slot) {
        routed_request_refuse(request, HOTSHELF_CROSSSLOT,
                              "the keys that are watched must be in one slot");
        return;
    }
    struct retries retries = {0};
    while (router_may_pass(try_to_watch(transaction, request)) &&
           router_try_again(transaction->router, &retries))
        continue;
    routed_request_give_up(request);
}

static void fail_transaction(struct routed_transaction *transaction, int error, const char *message)
{
    if (!transaction->error)
        transaction->error = fail(&transaction->failure, error, "%s", message);
}

/* Binds the transaction to where the request goes, or refuses the request. */
static void check_destination(struct routed_transaction *transaction,
                              struct routed_request *request)
{
    enum destination own = request->destination;
    if (own == TO_ANY_SHARD || own == TO_NOWHERE || is_watch(request))
        return;
    bool fits = transaction->destination == TO_ANY_SHARD ||
                (transaction->destination == own && transaction->slot == request->slot);
    if (fits && own != TO_ALL_SHARDS && own != TO_USERS_SHARDS) {
        transaction->destination = own;
        transaction->slot = request->slot;
        return;
    }
    request->destination = TO_NOWHERE;
    if (own == TO_ALL_SHARDS)
        routed_request_refuse(request, HOTSHELF_CROSSSLOT,
                              "this command is about all shards, and a transaction runs on one");
    else
        routed_request_refuse(request, HOTSHELF_CROSSSLOT,
                              "a transaction may be about one slot, or the catalog, or one node");
}

static void enqueue(struct routed_transaction *transaction, struct routed_request *request)
{
    if (request->follows_failed_send)
        fail_transaction(transaction, -ECONNABORTED, "a command after MULTI could not be sent");
    check_destination(transaction, request);
    buffer_append(&transaction->queued, &request, sizeof(struct routed_request *));
    if (transaction->queued.failed)
        fail_transaction(transaction, -ENOMEM, "there is no memory for the transaction");
    else
        request->holders++;
}

static int open_on_member(struct routed_transaction *transaction)
{
    struct router *router = transaction->router;
    size_t member = transaction->is_watching
                        ? transaction->watching_member
                        : routed_member(router, transaction->destination, transaction->slot);
    if (transaction->is_open &&
        (member == transaction->member || transaction->destination == TO_ANY_SHARD))
        return 0;
    abandon(transaction);
    int result = router_send(router, member, "MULTI", NULL, 0);
    if (result)
        return result;
    transaction->is_open = true;
    transaction->member = member;
    transaction->sent = 0;
    /* Were MULTI refused, what follows would run at once. So nothing is sent before its reply. */
    result = router_receive(router, member, &(struct member_reply){0});
    if (result == 0 && transaction->is_watching &&
        router->members[member]->links_closed != transaction->watching_link)
        return fail(&router->handle->failure, -ECONNRESET, "the connection was lost after WATCH");
    return result;
}

static int send_queued(struct routed_transaction *transaction, struct routed_request *request)
{
    if (request->destination == TO_NOWHERE)
        return router_send(transaction->router, transaction->member, SPOILER, NULL, 0);
    return routed_request_send(transaction->router, request, transaction->member);
}

static int receive_queued(struct routed_transaction *transaction, struct routed_request *request)
{
    if (request->destination == TO_NOWHERE)
        return router_receive(transaction->router, transaction->member, &(struct member_reply){0});
    return routed_request_receive(transaction->router, request);
}

/*
 * Sends what the server lacks. Returns 0 if the answers stand. Otherwise the transaction has not
 * run, and its `failure` says why.
 */
static int attempt(struct routed_transaction *transaction)
{
    const struct failure *latest = &transaction->router->handle->failure;
    int result = open_on_member(transaction);
    size_t first = transaction->sent;
    size_t end = first;
    while (result == 0 && end < queued_count(transaction) &&
           (result = send_queued(transaction, queued_at(transaction, end))) == 0)
        end++;
    transaction->failure = *latest;
    transaction->sent = end;
    for (size_t i = first; i < end; i++) {
        struct routed_request *request = queued_at(transaction, i);
        int status = receive_queued(transaction, request);
        if (result == 0 && router_may_pass(status)) {
            result = status;
            transaction->failure = *latest;
        }
        if (!is_end(request))
            continue;
        if (result && (status == HOTSHELF_EXECABORT || router_is_bounce(status)))
            break;
        /* It may have run, and the server has ended it together with its watches. */
        transaction->is_open = transaction->is_watching = false;
        return 0;
    }
    return result;
}

static void send_until_taken(struct routed_transaction *transaction)
{
    struct retries retries = {0};
    for (int result; (result = attempt(transaction));) {
        abandon(transaction);
        if (router_may_pass(result) && transaction->is_watching) {
            transaction->has_lost_watches = true;
            return;
        }
        if (router_may_pass(result) && transaction->destination != TO_OWN_NODE &&
            router_try_again(transaction->router, &retries))
            continue;
        transaction->error = result;
        return;
    }
}

/* For a transaction that will not run. */
static void answer_here(const struct routed_transaction *transaction,
                        struct routed_request *request)
{
    if (request->destination == TO_NOWHERE)
        return;
    if (transaction->error) {
        routed_request_fail(request, transaction->error, transaction->failure.text);
    } else if (routed_request_is(request, OPCODE_EXEC)) {
        struct reply reply = routed_request_reply(request);
        reply_null_list(&reply);
    } else {
        reply_with(request, is_end(request) ? "OK" : "QUEUED");
    }
}

/* The server that refuses a record with SEQ awaits it, but no server has seen these. */
static bool has_records(const struct routed_transaction *transaction)
{
    for (size_t i = 0; i < queued_count(transaction); i++)
        if (queued_at(transaction, i)->command == &board_record)
            return true;
    return false;
}

static struct routed_request *run_queued(struct routed_transaction *transaction,
                                         struct routed_request *first, bool *has_failed)
{
    struct routed_request *end = first;
    const struct routed_request *last = NULL;
    for (; end && end->is_after_multi && !(last && is_end(last)); end = end->next) {
        enqueue(transaction, end);
        last = end;
    }
    if (*has_failed)
        fail_transaction(transaction, -ECONNABORTED,
                         "it was not sent, as an earlier command of the pipeline has failed");
    if (!transaction->error && !transaction->has_lost_watches)
        send_until_taken(transaction);
    bool will_not_run = transaction->error || transaction->has_lost_watches;
    for (struct routed_request *at = first; at != end; at = at->next) {
        if (will_not_run)
            answer_here(transaction, at);
        routed_request_give_up(at);
    }
    *has_failed |= transaction->error || (last && last->status < 0) ||
                   (will_not_run && has_records(transaction));
    if (last && is_end(last))
        end_transaction(transaction);
    return end;
}

struct routed_request *routed_transaction_run(struct routed_transaction *transaction,
                                              struct routed_request *first, bool *has_failed)
{
    if (first->is_after_multi)
        return run_queued(transaction, first, has_failed);
    if (is_watch(first)) {
        watch(transaction, first);
        return first->next;
    }
    if (routed_request_is(first, OPCODE_UNWATCH))
        end_transaction(transaction);
    reply_with(first, "OK"); /* which shard is to have a MULTI shows only later */
    return first->next;
}

void routed_transaction_free(struct routed_transaction *transaction)
{
    release_queued(transaction);
    buffer_free(&transaction->queued);
}
