#include "engine/domains/coupon/sharding/wallet_move.h"

#include "engine/core/fact_codec.h"
#include "engine/domains/coupon/model/blocks.h"
#include "engine/domains/coupon/model/claim_limits.h"
#include "engine/domains/coupon/model/escrow.h"
#include "engine/domains/coupon/model/grant_facts.h"
#include "engine/domains/coupon/model/long_wallets.h"
#include "engine/domains/coupon/model/put_facts.h"
#include "engine/domains/coupon/model/wallet_facts.h"

struct moved_order {
    struct bytes name; /* none if there is no order */
    int64_t time_ms, refunded, refunds;
};

/* clang-format off */
// NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type
#define ORDER_FIELDS(type)                                                                         \
    FACT_OPTIONAL_NAME(type, order.name),                                                          \
    FACT_NUMBER(type, order.time_ms, 0, TIME_MAX_MS + 1),                                          \
    FACT_NUMBER(type, order.refunded, 0, 1),                                                       \
    FACT_NUMBER(type, order.refunds, 0, UINT16_MAX)
// NOLINTEND(bugprone-macro-parentheses)
/* clang-format on */

struct entry_arrived {
    struct bytes user, coupon;
    int64_t born, expired; /* the coupon's, at the source */
    int64_t state;
    int64_t day, day_end_ms; /* today, if the entry has a claim of today's; or UNSET */
    int64_t claims, claims_that_day;

    /* A grant's */
    struct bytes request_id;
    int64_t id, claimed_ms, expires_ms, ended_ms, is_imported, is_touched;
    struct moved_order order;
};

static void add_order(struct heap *heap, shm_ref *link, const struct moved_order *order)
{
    *(struct order *)text_alloc(heap, sizeof(struct order), order->name, link) =
        (struct order){order->time_ms, 0, (uint16_t)order->refunds, order->refunded};
}

static void fill_grant(struct heap *heap, struct grant *grant, const struct entry_arrived *fact)
{
    const struct coupon *coupon = heap_peek(heap, grant->entry.coupon);
    grant->entry.state = (uint8_t)fact->state;
    grant->entry.generation = coupon->expiry.generation % EXPIRY_GENERATIONS;
    grant->entry.is_imported = fact->is_imported == 1;
    grant->entry.is_touched = fact->is_touched == 1;
    grant->id = fact->id;
    grant->claimed = uint48_of(fact->claimed_ms);
    grant->expires = uint48_of(fact->expires_ms);
    grant->ended = uint48_of(fact->ended_ms);
    grant_set_day(grant, coupon, fact->day_end_ms == coupon->today.end_ms);
    grant_store_request_id(grant, fact->request_id);
    if (fact->order.name.data)
        add_order(heap, &grant->orders, &fact->order);
}

static bool is_sound(const struct entry_arrived *fact)
{
    bool is_taken = fact->state == HOTSHELF_GRANT_HELD || fact->state == HOTSHELF_GRANT_USED;
    return (fact->day == UNSET) == (fact->day_end_ms == UNSET) &&
           (!is_taken || (fact->order.name.data && !fact->order.refunded)) &&
           (fact->state < WALLET_FORGOTTEN || !fact->order.name.data);
}

static bool apply_entry(struct state *state, const void *data)
{
    const struct entry_arrived *fact = data;
    struct heap *heap = &state->heap;
    shm_ref ref = coupon_find(&heap->latest, state->root, fact->coupon);
    if (!ref || !is_sound(fact) || !escrow_edit(state, ref))
        return false;
    struct coupon *coupon = heap_edit(heap, ref);
    if (fact->day != UNSET && fact->day_end_ms > coupon->today.end_ms) {
        coupon_begin_day(coupon, fact->day, fact->day_end_ms);
        escrow_note_counts(state, coupon);
    }
    bool is_grant = fact->state != WALLET_CLAIM_COUNTS;
    size_t size =
        is_grant ? sizeof(struct grant) + fact->request_id.size : sizeof(struct claim_counts);
    struct packed_lists *wallets = &state_edit_root(state)->wallets;
    shm_ref wallet = wallet_of(state, fact->user);
    struct packed_list_place place;
    struct wallet_entry *entry =
        packed_list_append_at(heap, wallets, fact->user, &wallet, size, &place);
    entry->coupon = ref;
    if (is_grant)
        fill_grant(heap, (struct grant *)entry, fact);
    else
        claim_counts_add((struct claim_counts *)entry, ref, coupon, fact->claims,
                         fact->day_end_ms == coupon->today.end_ms ? fact->claims_that_day : 0);
    wallet_count_moved(state, entry, 1);
    packed_list_due_at_by(heap, wallets, wallet, wallet_entry_due_ms(heap, entry));
    if (state->long_wallets)
        long_wallets_add(state, wallet, place);
    return coupon->issued <= coupon->options.stock;
}

static const struct fact_field entry_fields[] = {
    FACT_NAME(struct entry_arrived, user),
    FACT_NAME(struct entry_arrived, coupon),
    ESCROW_STAMP(struct entry_arrived, born),
    ESCROW_STAMP(struct entry_arrived, expired),
    FACT_NUMBER(struct entry_arrived, state, 0, WALLET_CLAIM_COUNTS),
    FACT_OPTIONAL(struct entry_arrived, day, -1, INT32_MAX),
    FACT_OPTIONAL(struct entry_arrived, day_end_ms, 1, TIME_MAX_MS + 2 * DAY_MS),
    FACT_NUMBER(struct entry_arrived, claims, 1, UINT48_MAX),
    FACT_NUMBER(struct entry_arrived, claims_that_day, 0, UINT48_MAX),
    FACT_NAME(struct entry_arrived, request_id),
    FACT_NUMBER(struct entry_arrived, id, 1, INT64_MAX),
    FACT_NUMBER(struct entry_arrived, claimed_ms, 0, TIME_MAX_MS),
    FACT_OPTIONAL(struct entry_arrived, expires_ms, 0, TIME_MAX_MS),
    FACT_OPTIONAL(struct entry_arrived, ended_ms, 0, TIME_MAX_MS + 1),
    FACT_NUMBER(struct entry_arrived, is_imported, 0, 1),
    FACT_NUMBER(struct entry_arrived, is_touched, 0, 1),
    ORDER_FIELDS(struct entry_arrived),
};

FACT_CODEC(entry_fields);

const struct fact_type entry_arrived = {0x72, FIELDS_WITH_CODEC(entry_fields),
                                        .apply = apply_entry};

struct order_arrived {
    struct bytes user, coupon;
    int64_t born, id;
    struct moved_order order;
};

static bool apply_order(struct state *state, const void *data)
{
    const struct order_arrived *fact = data;
    struct heap *heap = &state->heap;
    struct packed_list_cursor cursor;
    const struct grant *grant = wallet_find(&cursor, state, wallet_of(state, fact->user), fact->id);
    if (!grant || !grant->orders || !fact->order.name.data || !fact->order.refunded)
        return false;
    shm_ref oldest = grant->orders;
    for (shm_ref before; (before = ((const struct order *)heap_peek(heap, oldest))->before);)
        oldest = before;
    add_order(heap, &((struct order *)heap_edit(heap, oldest))->before, &fact->order);
    return true;
}

static const struct fact_field order_fields[] = {
    FACT_NAME(struct order_arrived, user),    FACT_NAME(struct order_arrived, coupon),
    ESCROW_STAMP(struct order_arrived, born), FACT_NUMBER(struct order_arrived, id, 1, INT64_MAX),
    ORDER_FIELDS(struct order_arrived),
};

const struct fact_type order_arrived = {0x73, FIELDS(order_fields), apply_order};

size_t wallet_key_indexes(const struct state *state, const struct index **indexes)
{
    indexes[0] = &state->root->wallets.index;
    indexes[1] = &coupon_lists_of(state)->blocks.index;
    return 2;
}

/* None for a fact that changes nothing of a user's that a move carries. */
static struct bytes user_of(const struct fact_type *type, const void *fact)
{
    if (type == &coupon_claimed)
        return ((const struct coupon_claimed *)fact)->user;
    if (type == &grant_changed)
        return ((const struct grant_changed *)fact)->record.user;
    if (type == &grant_put)
        return ((const struct grant_put *)fact)->record.user;
    if (type == &claims_put)
        return ((const struct claims_put *)fact)->user;
    if (type == &refund_put || type == &wallet_pruned || type == &wallet_erased ||
        type == &user_blocked || type == &user_unblocked)
        return record_first_name(type, fact);
    return (struct bytes){0};
}

void wallet_note_fact(struct state *state, struct outflow *outflow, const struct fact_type *type,
                      const void *fact)
{
    (void)state;
    struct bytes user = user_of(type, fact);
    if (user.data)
        outflow_mark(outflow, (struct move_item){DOMAIN_COUPON, .key = user});
}

static struct moved_order describe_order(const struct order *order)
{
    return (struct moved_order){text_at(order, sizeof *order), order->time_ms, order->refunded,
                                order->refunds};
}

static void describe_grant(struct view *view, const struct grant *grant, struct entry_arrived *fact)
{
    fact->request_id = grant_request_id(grant);
    fact->id = grant->id;
    fact->claimed_ms = uint48_value(grant->claimed);
    fact->expires_ms = uint48_value(grant->expires);
    fact->ended_ms = uint48_value(grant->ended);
    fact->is_imported = grant->entry.is_imported;
    fact->is_touched = grant->entry.is_touched;
    if (grant->orders)
        fact->order = describe_order(view_peek(view, grant->orders));
}

static void put_entry(struct call *call, struct bytes user, const struct wallet_entry *entry,
                      struct message *page)
{
    struct view *view = call->view;
    const struct coupon *coupon = view_peek(view, entry->coupon);
    const struct escrow_state *escrow = view_peek(view, coupon->escrow);
    struct claims claims = {0};
    limits_count(view_peek(view, coupon->summary), entry, &claims);
    bool has_today = claims.that_day > 0 && limits_is_same_day(coupon->today.end_ms, call->now_ms);
    struct entry_arrived fact = {user,
                                 coupon_name(coupon),
                                 coupon->escrow ? escrow->born : 0,
                                 coupon->escrow ? escrow->expired : 0,
                                 entry->state,
                                 has_today ? coupon->today.number : UNSET,
                                 has_today ? coupon->today.end_ms : UNSET,
                                 claims.all,
                                 claims.that_day,
                                 BYTES(""),
                                 .id = 1};
    const struct grant *grant = entry->state == WALLET_CLAIM_COUNTS ? NULL : (const void *)entry;
    if (grant)
        describe_grant(view, grant, &fact);
    message_put(page, &entry_arrived, &fact);
    const struct order *order = grant && grant->orders ? view_peek(view, grant->orders) : NULL;
    while (order && order->before) {
        order = view_peek(view, order->before);
        message_put(
            page, &order_arrived,
            &(struct order_arrived){user, fact.coupon, fact.born, fact.id, describe_order(order)});
    }
}

/* A wallet that has yet to take in a COUPON.EXPIRE waits for the sweep, which sends its events. */
enum item_outcome wallet_put_user(struct call *call, struct move_item *item, struct message *page)
{
    message_put(page, &wallet_left, &(struct wallet_erased){item->key, 1});
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, call->view, &call->root->wallets, item->key);
    for (const struct wallet_entry *entry; (entry = packed_list_next(&cursor));) {
        const struct coupon *coupon = view_peek(call->view, entry->coupon);
        if (coupon->dropped)
            continue;
        if (coupon->expiry.pending && grant_changes_behind(entry, &coupon->expiry))
            return ITEM_BUSY;
        put_entry(call, item->key, entry, page);
        reply_pace(call->reply, page->records);
    }
    const struct packed_lists *blocks = &coupon_lists_of(&call->writer->state)->blocks;
    int64_t until_ms = blocks_stored_until_ms(call->view, blocks, item->key);
    if (until_ms)
        message_put(page, &user_blocked, &(struct user_blocked){item->key, until_ms});
    return ITEM_SENT;
}

hotshelf_status wallet_drop_user(struct call *call, struct bytes user)
{
    struct state *state = &call->writer->state;
    hotshelf_status status = HOTSHELF_OK;
    for (shm_ref wallet; !status && (wallet = wallet_of(state, user));)
        status =
            writer_emit(call, HEAP_DELETE, &wallet_left,
                        &(struct wallet_erased){user, wallet_count_erasable(&state->heap, wallet)});
    if (status || !index_find(call->view, &coupon_lists_of(state)->blocks.index, user))
        return status;
    return writer_emit(call, HEAP_DELETE, &user_unblocked,
                       &(struct user_blocked){user, .is_erased = 1});
}

hotshelf_status wallet_take_left(struct call *call, const void *data)
{
    return wallet_drop_user(call, ((const struct wallet_erased *)data)->user);
}

/* Null if the coupon has been dropped since: the catalog here is no older than the source's. */
static const struct escrow_state *find_escrow(struct call *call, struct bytes name, int64_t born)
{
    static const struct escrow_state unopened;
    shm_ref ref = coupon_find(call->view, call->root, name);
    const struct coupon *coupon = view_peek(call->view, ref);
    const struct escrow_state *escrow =
        ref && coupon->escrow ? escrow_of(&call->writer->state.heap, coupon) : &unopened;
    return ref && escrow->born == born ? escrow : NULL;
}

hotshelf_status wallet_take_entry(struct call *call, const void *data)
{
    const struct entry_arrived *fact = data;
    const struct escrow_state *escrow = find_escrow(call, fact->coupon, fact->born);
    if (!escrow && fact->born == BORN_ORPHANED)
        return REFUSE(call, HOTSHELF_CONFLICT, "the catalog has lost coupon %s; define it again",
                      QUOTE(fact->coupon));
    if (!escrow)
        return HOTSHELF_OK;
    if (escrow->expired != fact->expired && grant_follows_expiry(fact->state))
        return REFUSE(call, HOTSHELF_CONFLICT, "COUPON.EXPIRE of %s has overtaken the move",
                      QUOTE(fact->coupon));
    return writer_emit_foreign(call, HEAP_GROW, &entry_arrived, fact);
}

hotshelf_status wallet_take_order(struct call *call, const void *data)
{
    const struct order_arrived *fact = data;
    return find_escrow(call, fact->coupon, fact->born)
               ? writer_emit_foreign(call, HEAP_GROW, &order_arrived, fact)
               : HOTSHELF_OK;
}
