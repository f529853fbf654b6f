#include "engine/domains/coupon/commands/stacking.h"

#include <inttypes.h>
#include <stdlib.h>

/* A ready grant that the order is to take. */
struct stacked {
    struct bytes stack;
    int64_t id;
};

static struct bytes stack_of(const struct heap *heap, const struct grant *grant)
{
    return text_peek(heap, ((const struct coupon *)heap_peek(heap, grant->entry.coupon))->stack);
}

static int compare_stacks(const void *a, const void *b)
{
    return bytes_compare(((const struct stacked *)a)->stack, ((const struct stacked *)b)->stack);
}

static hotshelf_status refuse_pair(struct call *call, const struct stacked *wanted, int64_t other)
{
    return REFUSE(call, HOTSHELF_CONFLICT,
                  "grants %" PRId64 " and %" PRId64
                  " both have STACK %s, and one order may have only one of those",
                  MIN(wanted->id, other), MAX(wanted->id, other), QUOTE(wanted->stack));
}

/* Nothing leads from an order to its grants, so this walks the wallet. `wanted` is sorted. */
static hotshelf_status check_taken(struct call *call, struct bytes user, struct bytes order,
                                   const struct stacked *wanted, size_t count)
{
    const struct heap *heap = &call->writer->state.heap;
    struct packed_list_cursor cursor;
    packed_list_open(&cursor, call->view, &call->root->wallets, user);
    size_t passed = 0;
    for (const struct grant *grant; (grant = packed_list_next(&cursor));) {
        reply_pace(call->reply, passed++);
        if ((grant->entry.state != HOTSHELF_GRANT_HELD &&
             grant->entry.state != HOTSHELF_GRANT_USED) ||
            !bytes_equal(text_at(heap_peek(heap, grant->orders), sizeof(struct order)), order))
            continue;
        struct grant_life life = grant_at(call->view, grant, call->now_ms);
        struct stacked taken = {stack_of(heap, grant), grant->id};
        const struct stacked *rival =
            taken.stack.data && grant_is_taken(&life) && grant_is_in_wallet(call, grant)
                ? bsearch(&taken, wanted, count, sizeof *wanted, compare_stacks)
                : NULL;
        if (rival)
            return refuse_pair(call, rival, taken.id);
    }
    return HOTSHELF_OK;
}

hotshelf_status stacking_check(struct call *call, struct bytes user, struct bytes order,
                               const struct named_grant *named, size_t count)
{
    const struct heap *heap = &call->writer->state.heap;
    struct stacked *wanted = NULL;
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        const struct grant *grant = packed_list_peek(heap, named[i].place);
        struct stacked each = {stack_of(heap, grant), grant->id};
        if (!each.stack.data || !grant_is_ready(call->view, grant, call->now_ms, true))
            continue;
        if (!wanted && !(wanted = malloc(count * sizeof *wanted)))
            return REFUSE(call, HOTSHELF_OOM, "there is no memory to sort the list in");
        wanted[found++] = each;
    }
    if (!wanted)
        return HOTSHELF_OK;
    qsort(wanted, found, sizeof *wanted, compare_stacks);
    hotshelf_status status = HOTSHELF_OK;
    for (size_t i = 1; i < found && !status; i++)
        if (compare_stacks(&wanted[i - 1], &wanted[i]) == 0)
            status = refuse_pair(call, &wanted[i], wanted[i - 1].id);
    if (!status)
        status = check_taken(call, user, order, wanted, found);
    free(wanted);
    return status;
}
