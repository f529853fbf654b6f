/* The typed calls for coupons. */
#include "engine/domains/coupon/commands/coupon_commands.h"
#include "engine/domains/coupon/model/coupon_constants.h"
#include "net/client/typed.h"

#include <errno.h>
#include <stdlib.h>

void hotshelf_grant_of(const hotshelf_value *value, hotshelf_grant *grant)
{
    struct fields fields = {value, 0};
    grant->id = typed_integer(FIELD("id"));
    grant->coupon = typed_bytes(FIELD("coupon"));
    grant->user = typed_bytes(FIELD("user"));
    grant->state = typed_choice(FIELD("state"), grant_state_words);
    grant->claimed = typed_integer(FIELD("claimed"));
    grant->expires = typed_integer(FIELD("expires"));
    grant->order = typed_bytes(FIELD("order"));
}

int64_t hotshelf_grant_ended(const hotshelf_value *value)
{
    struct fields fields = {value, 0};
    return typed_integer(FIELD("ended"));
}

int hotshelf_coupon_claim(hotshelf *handle, hotshelf_bytes coupon, hotshelf_bytes user,
                          hotshelf_bytes request_id, hotshelf_grant *grant)
{
    const hotshelf_value args[] = {hotshelf_arg(coupon), hotshelf_arg(user), typed_word("ID"),
                                   hotshelf_arg(request_id)};
    const hotshelf_value *reply;
    int result =
        typed_call(handle, HOTSHELF_MAP, &coupon_claim, args, request_id.data ? 4 : 2, &reply);
    if (result == 0 && grant)
        hotshelf_grant_of(reply, grant);
    return result;
}

static hotshelf_status status_of_word(const hotshelf_value *value)
{
    hotshelf_bytes word = typed_bytes(value);
    struct bytes text = {word.data ? word.data : "", word.size};
    return bytes_equal(text, BYTES("ok")) ? HOTSHELF_OK : status_of_error(text);
}

void hotshelf_offer_of(const hotshelf_value *value, hotshelf_offer *offer)
{
    struct fields fields = {value, 0};
    offer->coupon = typed_bytes(FIELD("coupon"));
    offer->type = typed_choice(FIELD("type"), coupon_type_words);
    offer->amount = typed_integer(FIELD("amount"));
    offer->percent = typed_decimal(FIELD("percent"));
    offer->cap = typed_integer(FIELD("cap"));
    offer->minspend = typed_integer(FIELD("minspend"));
    offer->end = typed_integer(FIELD("end"));
    offer->data = typed_bytes(FIELD("data"));
    offer->left = typed_integer(FIELD("left"));
    offer->status = status_of_word(FIELD("status"));
    offer->owned = typed_integer(FIELD("owned"));
}

static void take_struct(const hotshelf_value row[3], hotshelf_offer *offer)
{
    memcpy(offer, row[0].bytes.data, sizeof *offer);
    offer->coupon = typed_bytes(&row[1]);
    offer->data = typed_bytes(&row[2]);
}

int hotshelf_coupon_page(hotshelf *handle, hotshelf_bytes store, hotshelf_bytes user,
                         hotshelf_offer *offers, size_t capacity, size_t *count)
{
    const hotshelf_value args[] = {hotshelf_arg(store), hotshelf_arg(user)};
    const hotshelf_value *reply;
    uint64_t local_reads = hotshelf_count(handle, HOTSHELF_LOCAL_READS);
    int result =
        typed_call(handle, HOTSHELF_LIST, &coupon_page_of_structs, args, COUNT_OF(args), &reply);
    if (result)
        return result;
    bool of_structs = hotshelf_count(handle, HOTSHELF_LOCAL_READS) != local_reads &&
                      reply->list.count > 0 && reply->list.items[0].type == HOTSHELF_BYTES;
    size_t total = reply->list.count / (of_structs ? 3 : 1);
    for (size_t i = 0; offers && i < MIN(capacity, total); i++)
        if (of_structs)
            take_struct(&reply->list.items[3 * i], &offers[i]);
        else
            hotshelf_offer_of(&reply->list.items[i], &offers[i]);
    if (count)
        *count = total;
    return 0;
}

static hotshelf_value *add_option(hotshelf_value *end, bool is_given, const char *keyword,
                                  hotshelf_value value)
{
    if (!is_given)
        return end;
    end[0] = typed_word(keyword);
    end[1] = value;
    return end + 2;
}

static hotshelf_value *add_time(hotshelf_value *end, const char *keyword, int64_t time)
{
    return add_option(end, time != HOTSHELF_NO_TIME, keyword, hotshelf_arg_integer(time));
}

int hotshelf_coupon_put(hotshelf *handle, const hotshelf_grant *grant, int64_t ended,
                        hotshelf_bytes request_id, bool *stored)
{
    if ((uint32_t)grant->state > HOTSHELF_GRANT_REVOKED)
        return fail(&handle->failure, -EINVAL, "the grant's state is no hotshelf_grant_state");
    hotshelf_value args[16] = {hotshelf_arg(grant->coupon), hotshelf_arg(grant->user)};
    hotshelf_value *end =
        add_option(args + 2, grant->id != 0, "GRANT", hotshelf_arg_integer(grant->id));
    end = add_option(end, true, "STATE", typed_word(grant_state_words[grant->state]));
    end = add_time(add_time(end, "CLAIMED", grant->claimed), "EXPIRES", grant->expires);
    end = add_option(end, grant->order.data, "ORDER", hotshelf_arg(grant->order));
    end = add_time(end, grant->state == HOTSHELF_GRANT_HELD ? "UNTIL" : "ENDED", ended);
    end = add_option(end, request_id.data, "ID", hotshelf_arg(request_id));
    const hotshelf_value *reply;
    int result =
        typed_call(handle, HOTSHELF_INTEGER, &coupon_put, args, (size_t)(end - args), &reply);
    if (result == 0 && stored)
        *stored = reply->integer == PUT_STORED;
    return result;
}

int hotshelf_coupon_revoke(hotshelf *handle, hotshelf_bytes user, int64_t id, hotshelf_grant *grant)
{
    const hotshelf_value args[] = {hotshelf_arg(user), typed_word("GRANTS"),
                                   hotshelf_arg_integer(id)};
    const hotshelf_value *reply;
    int result = typed_call(handle, HOTSHELF_LIST, &coupon_revoke, args, COUNT_OF(args), &reply);
    if (result == 0 && grant && reply->list.count > 0)
        hotshelf_grant_of(reply->list.items, grant);
    return result;
}

int hotshelf_coupon_expire(hotshelf *handle, hotshelf_bytes coupon, int64_t time)
{
    const hotshelf_value args[] = {hotshelf_arg(coupon), hotshelf_arg_integer(time)};
    return typed_call_for_ok(handle, &coupon_expire, args, COUNT_OF(args));
}

int hotshelf_coupon_block(hotshelf *handle, hotshelf_bytes user, int64_t duration_ms)
{
    const hotshelf_value args[] = {hotshelf_arg(user), typed_word("FOR"),
                                   hotshelf_arg_integer(duration_ms)};
    return typed_call_for_ok(handle, &coupon_block, args, duration_ms != 0 ? 3 : 1);
}

int hotshelf_coupon_unblock(hotshelf *handle, hotshelf_bytes user)
{
    const hotshelf_value args[] = {hotshelf_arg(user)};
    return typed_call_for_ok(handle, &coupon_unblock, args, COUNT_OF(args));
}

static int call_on_cart(hotshelf *handle, const struct command *command, const hotshelf_cart *cart,
                        const hotshelf_value **reply)
{
    bool is_price = command == &coupon_price;
    size_t grants = is_price && cart->grants ? cart->grant_count : 0;
    hotshelf_value *args = calloc(9 + grants + 2 * cart->line_count, sizeof *args);
    if (!args)
        return fail_errno(&handle->failure, -ENOMEM, "cannot send the cart");
    args[0] = hotshelf_arg(cart->user);
    args[1] = hotshelf_arg(cart->store);
    hotshelf_value *end =
        add_option(args + 2, true, "SHIPPING", hotshelf_arg_integer(cart->shipping));
    end = add_option(end, cart->order.data, "ORDER", hotshelf_arg(cart->order));
    end = add_option(end, is_price && cart->grants, "USING", hotshelf_arg_integer((int64_t)grants));
    for (size_t i = 0; i < grants; i++)
        *end++ = hotshelf_arg_integer(cart->grants[i]);
    *end++ = typed_word("LINES");
    for (size_t i = 0; i < cart->line_count; i++) {
        *end++ = hotshelf_arg(cart->lines[i].product);
        *end++ = hotshelf_arg_integer(cart->lines[i].money);
    }
    int result = typed_call(handle, is_price ? HOTSHELF_MAP : HOTSHELF_LIST, command, args,
                            (size_t)(end - args), reply);
    free(args);
    return result;
}

static hotshelf_items items_of(const hotshelf_value *value)
{
    return value && value->type == HOTSHELF_LIST ? value->list : (hotshelf_items){0};
}

/* Fills in the discounts from number `first` on, as far as they fit. Returns the next number. */
static size_t take_discounts(hotshelf_items rows, hotshelf_discount *discounts, size_t first,
                             size_t capacity)
{
    for (size_t i = 0; discounts && i < rows.count && first + i < capacity; i++) {
        struct fields fields = {&rows.items[i], 0};
        hotshelf_discount *discount = &discounts[first + i];
        discount->grant = typed_integer(FIELD("grant"));
        discount->coupon = typed_bytes(FIELD("coupon"));
        int64_t money = typed_integer(FIELD("discount"));
        discount->discount = MAX(money, 0);
        discount->shares = items_of(FIELD("shares"));
        discount->why = typed_bytes(FIELD("why"));
    }
    return first + rows.count;
}

int hotshelf_coupon_quote(hotshelf *handle, const hotshelf_cart *cart, hotshelf_discount *discounts,
                          size_t capacity, size_t *count)
{
    const hotshelf_value *reply = NULL;
    int result = call_on_cart(handle, &coupon_quote, cart, &reply);
    if (result)
        return result;
    size_t rows = take_discounts(items_of(reply), discounts, 0, capacity);
    if (count)
        *count = rows;
    return 0;
}

int hotshelf_coupon_price(hotshelf *handle, const hotshelf_cart *cart, int64_t *total,
                          hotshelf_discount *discounts, size_t capacity, size_t *count)
{
    struct fields fields = {0};
    int result = call_on_cart(handle, &coupon_price, cart, &fields.map);
    if (result)
        return result;
    if (total)
        *total = typed_integer(FIELD("discount"));
    size_t rows = take_discounts(items_of(FIELD("grants")), discounts, 0, capacity);
    rows = take_discounts(items_of(FIELD("unused")), discounts, rows, capacity);
    if (count)
        *count = rows;
    return 0;
}

int hotshelf_coupon_scope_of(hotshelf *handle, hotshelf_bytes coupon, int64_t *cursor,
                             hotshelf_scope_page *page)
{
    const hotshelf_value args[] = {hotshelf_arg(coupon), typed_word("CURSOR"),
                                   hotshelf_arg_integer(cursor ? *cursor : 0)};
    struct fields fields = {0};
    int result =
        typed_call(handle, HOTSHELF_MAP, &coupon_scope_of, args, COUNT_OF(args), &fields.map);
    if (result == 0 && page) {
        page->stores = items_of(FIELD("stores"));
        page->products = items_of(FIELD("products"));
        page->included = items_of(FIELD("included"));
        page->excluded = items_of(FIELD("excluded"));
    }
    if (result == 0 && cursor)
        *cursor = typed_integer(FIELD("cursor"));
    return result;
}
