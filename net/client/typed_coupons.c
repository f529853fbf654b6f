/* The typed calls for coupons. */
#include "engine/domains/coupon/commands/coupon_commands.h"
#include "engine/domains/coupon/model/coupon_constants.h"
#include "net/client/typed.h"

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
