/*
 * MULTI and WATCH on a routing handle. A transaction goes to the shard of its first key, or to the
 * catalog's. Its requests are kept, so that it can start over on another node for as long as it
 * cannot have run. Watches cannot go along, so with those its EXEC replies null instead.
 */
#pragma once

#include "net/client/shards/routed_request.h"

struct routed_transaction {
    struct router *router;
    enum destination destination;
    uint16_t slot;

    bool is_watching, has_lost_watches;
    size_t watching_member;
    uint64_t watching_link; /* that member's `links_closed` */

    struct buffer queued; /* pointers to the requests after MULTI, of which it is a holder */
    bool is_open;         /* `member` has had MULTI, and `sent` of those */
    size_t member, sent;
    int error; /* once it is set, the fate of each request up to the transaction's end */
    struct failure failure;
};

bool routed_transaction_takes(const struct routed_request *request);

/*
 * Answers a request that it takes, and those after it that are of the same transaction. No member
 * may owe a reply. `has_failed` is the pipeline's. Returns the first request that it has left.
 */
struct routed_request *routed_transaction_run(struct routed_transaction *transaction,
                                              struct routed_request *first, bool *has_failed);

void routed_transaction_free(struct routed_transaction *transaction);
