#include "engine/domains/coupon/storage/offers.h"

#include "engine/command/rights.h"

#include <stdlib.h>

#define SERVER_OFFERS_MAX 100000 /* an attached process delays nobody, and has no limit */
#define USUAL_DATA 15            /* bytes of a coupon's DATA that are prefetched */

static struct tree indexed_under(struct call *call, const struct index *stores, struct bytes name)
{
    struct store copy;
    shm_ref ref = index_find(call->view, stores, name);
    return ref ? ((const struct store *)view_fetch(call->view, ref, sizeof copy, &copy))->summaries
               : (struct tree){0};
}

static int compare_entries(struct view *view, struct tree_entry a, struct tree_entry b)
{
    if (a.score != b.score || a.item == b.item)
        return (a.score > b.score) - (a.score < b.score);
    struct name_copy copies[2];
    return bytes_compare(text_fetch_name(view, a.item, SUMMARY_NAME_OFFSET, &copies[0]),
                         text_fetch_name(view, b.item, SUMMARY_NAME_OFFSET, &copies[1]));
}

/* Merges two trees of summaries by name, without repeats. `entries` has room for both. */
static uint32_t merge(struct view *view, const struct tree trees[2], struct tree_entry *entries,
                      struct offer *offers)
{
    struct tree_entry *a = entries;
    struct tree_entry *b = a + tree_range(view, &trees[0], 0, trees[0].count, a);
    const struct tree_entry *a_end = b;
    const struct tree_entry *b_end = b + tree_range(view, &trees[1], 0, trees[1].count, b);
    for (const struct tree_entry *entry = a; entry < b_end; entry++)
        view_load(view, entry->item, SUMMARY_NAME_OFFSET);
    uint32_t count = 0;
    while (a < a_end || b < b_end) {
        int order = b == b_end ? -1 : a == a_end ? 1 : compare_entries(view, *a, *b);
        offers[count++].ref = order <= 0 ? a->item : b->item;
        a += order <= 0;
        b += order >= 0;
    }
    return count;
}

struct coverage offers_coverage(struct view *view, const struct coupon_summary *summary,
                                struct bytes store)
{
    shm_ref copy;
    const shm_ref *scope =
        view_fetch_at(view, summary->coupon, offsetof(struct coupon, scope), sizeof copy, &copy);
    return coverage_in(view, *scope, store);
}

static bool applies(struct view *view, const struct coupon_summary *summary, struct bytes store)
{
    if (summary->indexed_exactly)
        return true;
    struct coverage coverage = offers_coverage(view, summary, store);
    return coverage_has_any(view, &coverage);
}

/* A radix sort, which keeps equal priorities in order of name. It skips bytes that never differ. */
static struct offer *sort(struct offer *offers, struct offer *scratch, uint32_t count)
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
            scratch[starts[(uint8_t)(offers[i].precedence >> shift)]++] = offers[i];
        struct offer *sorted = scratch;
        scratch = offers;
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
    const struct tree trees[2] = {indexed_under(call, &lists->stores, store),
                                  indexed_under(call, &lists->stores, EVERY_STORE)};
    size_t most = (size_t)trees[0].count + trees[1].count;
    if (most > SERVER_OFFERS_MAX && coupon_read_is_limited(call))
        return REFUSE(call, HOTSHELF_TOO_LARGE,
                      "the store has %zu coupons, over the limit of %d; only an attached process "
                      "can read more",
                      most, SERVER_OFFERS_MAX);
    _Static_assert(sizeof(struct tree_entry) <= sizeof(struct offer), "both use the scratch array");
    struct offer *each = offers->memory =
        malloc(1 + most * (2 * sizeof *each + SUMMARY_USUAL_SIZE + extra_size));
    if (!each)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to sort the store's coupons in");
    struct offer *scratch = each + most;
    char(*copies)[SUMMARY_USUAL_SIZE] = (void *)(scratch + most);

    reply_pace_pass(call->reply, most);
    uint32_t indexed = merge(view, trees, (struct tree_entry *)scratch, each);
    reply_pace_pass(call->reply, most);
    struct bytes tenant = rights_confined_to(call->request, RIGHT_STOREFRONT);
    uint32_t count = 0;
    for (uint32_t i = 0; i < indexed; i++) {
        const struct coupon_summary *summary =
            view_fetch(view, each[i].ref, SUMMARY_USUAL_SIZE, copies[count]);
        if (limits_of_time(summary, call->now_ms) || summary->is_push ||
            (type != UNSET && type != summary->type) ||
            !coupon_is_visible(view, summary->coupon, tenant) || !applies(view, summary, store))
            continue;
        each[count++] = (struct offer){summary, each[i].ref,
                                       (uint32_t)((int64_t)INT32_MAX - summary->priority)};
    }
    reply_pace_pass(call->reply, most);
    for (uint32_t i = 0; i < count; i++)
        view_load(view, each[i].summary->data, USUAL_DATA);
    offers->each = sort(each, scratch, count);
    offers->count = count;
    reply_pace_pass(call->reply, most);
    offers->extra = memset(copies + most, 0, count * extra_size);
    return HOTSHELF_OK;
}

void offers_free(struct offers *offers)
{
    free(offers->memory);
}
