#include "engine/domains/coupon/model/offers.h"

#include "engine/command/rights.h"

#include <stdlib.h>

#define USUAL_DATA 15

static struct tree filed_under(struct call *call, const struct index *stores, struct bytes name)
{
    struct store copy;
    shm_ref ref = index_find(call->view, stores, name);
    return ref ? ((const struct store *)view_fetch(call->view, ref, sizeof copy, &copy))->cards
               : (struct tree){0};
}

static int compare_entries(struct view *view, struct tree_entry a, struct tree_entry b)
{
    if (a.score != b.score || a.item == b.item)
        return (a.score > b.score) - (a.score < b.score);
    struct name_copy copies[2];
    return bytes_compare(text_fetch_name(view, a.item, CARD_NAME_OFFSET, &copies[0]),
                         text_fetch_name(view, b.item, CARD_NAME_OFFSET, &copies[1]));
}

/* Gives the coupons of two trees by name, each once. `entries` has room for both. */
static uint32_t merge(struct view *view, const struct tree trees[2], struct tree_entry *entries,
                      struct offer *offers)
{
    struct tree_entry *a = entries;
    struct tree_entry *b = a + tree_range(view, &trees[0], 0, trees[0].count, a);
    const struct tree_entry *a_end = b;
    const struct tree_entry *b_end = b + tree_range(view, &trees[1], 0, trees[1].count, b);
    for (const struct tree_entry *entry = a; entry < b_end; entry++)
        view_load(view, entry->item, CARD_NAME_OFFSET);
    uint32_t count = 0;
    while (a < a_end || b < b_end) {
        int order = b == b_end ? -1 : a == a_end ? 1 : compare_entries(view, *a, *b);
        offers[count++].ref = order <= 0 ? a->item : b->item;
        a += order <= 0;
        b += order >= 0;
    }
    return count;
}

struct reach offers_reach(struct view *view, const struct card *card, struct bytes store)
{
    shm_ref copy;
    const shm_ref *scope =
        view_fetch_at(view, card->coupon, offsetof(struct coupon, scope), sizeof copy, &copy);
    return reach_in(view, *scope, store);
}

static bool applies(struct view *view, const struct card *card, struct bytes store)
{
    if (card->filed_exactly)
        return true;
    struct reach reach = offers_reach(view, card, store);
    return reach_covers_any(view, &reach);
}

/* A radix sort, which is stable, and passes over the bytes in which all agree. */
static struct offer *sort(struct offer *offers, struct offer *spare, uint32_t count)
{
    uint32_t differing = 0;
    for (uint32_t i = 1; i < count; i++)
        differing |= offers[i].precedence ^ offers[0].precedence;
    for (uint32_t shift = 0; shift < 32; shift += 8) {
        if ((uint8_t)(differing >> shift) == 0)
            continue;
        uint32_t starts[UINT8_MAX + 2] = {0};
        for (uint32_t i = 0; i < count; i++)
            starts[(uint8_t)(offers[i].precedence >> shift) + 1]++;
        for (size_t digit = 1; digit <= UINT8_MAX; digit++)
            starts[digit] += starts[digit - 1];
        for (uint32_t i = 0; i < count; i++)
            spare[starts[(uint8_t)(offers[i].precedence >> shift)]++] = offers[i];
        struct offer *sorted = spare;
        spare = offers;
        offers = sorted;
    }
    return offers;
}

hotshelf_status offers_find(struct call *call, struct bytes store, int64_t type, size_t extra_size,
                            struct offers *offers)
{
    struct view *view = call->view;
    struct coupon_lists copy;
    const struct coupon_lists *lists =
        view_fetch(view, call->root->coupon_lists, sizeof copy, &copy);
    const struct tree trees[2] = {filed_under(call, &lists->stores, store),
                                  filed_under(call, &lists->stores, EVERY_STORE)};
    size_t most = (size_t)trees[0].count + trees[1].count;
    _Static_assert(sizeof(struct tree_entry) <= sizeof(struct offer), "they share the spare room");
    struct offer *each = offers->memory =
        malloc(1 + most * (2 * sizeof *each + CARD_USUAL_SIZE + extra_size));
    if (!each)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to sort the store's coupons in");
    struct offer *spare = each + most;
    char(*copies)[CARD_USUAL_SIZE] = (void *)(spare + most);

    uint32_t filed = merge(view, trees, (struct tree_entry *)spare, each);
    struct bytes tenant = rights_confined_to(call->request, RIGHT_STOREFRONT);
    uint32_t count = 0;
    for (uint32_t i = 0; i < filed; i++) {
        const struct card *card = view_fetch(view, each[i].ref, CARD_USUAL_SIZE, copies[count]);
        if (limits_of_time(card, call->now_ms) || (type != UNSET && type != card->type) ||
            !coupon_is_visible(view, card->coupon, tenant) || !applies(view, card, store))
            continue;
        each[count++] =
            (struct offer){card, each[i].ref, (uint32_t)((int64_t)INT32_MAX - card->priority)};
    }
    for (uint32_t i = 0; i < count; i++)
        view_load(view, each[i].card->data, USUAL_DATA);
    offers->each = sort(each, spare, count);
    offers->count = count;
    offers->extra = memset(copies + most, 0, count * extra_size);
    return HOTSHELF_OK;
}

void offers_free(struct offers *offers)
{
    free(offers->memory);
}
