#include "engine/command/request_keys.h"

/* Where a request's keys are: so many arguments from the first, and then a run of its items. */
struct key_spans {
    size_t first_arg, args;
    size_t first_item, items;
};

static size_t count_leading_params(const struct command *command)
{
    size_t count = 0;
    while (count < command->param_count && !command->params[count].keyword &&
           command->params[count].type != PARAM_LIST)
        count++;
    return count;
}

static struct key_spans find_after_keyword(const struct request *request)
{
    const struct param *params = request->command->params;
    size_t at = 0;
    while (!params[at].keyword || strcmp(params[at].keyword, request->command->keys.after) != 0)
        at++;
    if (params[at].type == PARAM_LIST)
        return (struct key_spans){.items = request->item_count};
    return (struct key_spans){at, request_has(request, at)};
}

static size_t counted_keys(const struct request *request)
{
    size_t at = (size_t)request->command->keys.count_at - 1;
    int64_t count = request->args[at].number;
    if (request->command->params[at].type == PARAM_ANY &&
        !value_integer(request->args[at].any, &count))
        return 0;
    return count < 0 ? 0 : MIN((size_t)count, request->item_count);
}

static struct key_spans find_keys(const struct request *request)
{
    struct key_positions keys = request->command->keys;
    if (keys.after)
        return find_after_keyword(request);
    struct key_spans spans = {0};
    if (keys.last > 0) {
        spans.first_arg = (size_t)keys.first - 1;
        spans.args = (size_t)(keys.last - keys.first) + 1;
    }
    if (keys.last < 0) {
        spans.first_item = (size_t)keys.first - 1 - count_leading_params(request->command);
        spans.items = request->item_count - spans.first_item + 1 - (size_t)-keys.last;
    }
    if (keys.count_at)
        spans.items = counted_keys(request);
    return spans;
}

/* An item that is no text will be refused, whichever slot it is given. */
static struct bytes key_at(const struct request *request, const struct key_spans *spans,
                           size_t index)
{
    if (index < spans->args)
        return request->args[spans->first_arg + index].text;
    const hotshelf_value *item = &request->items[spans->first_item + index - spans->args];
    return item->type == HOTSHELF_BYTES ? (struct bytes){item->bytes.data, item->bytes.size}
                                        : BYTES("");
}

size_t request_key_count(const struct request *request)
{
    struct key_spans spans = find_keys(request);
    return spans.args + spans.items;
}

struct bytes request_key(const struct request *request, size_t index)
{
    struct key_spans spans = find_keys(request);
    return key_at(request, &spans, index);
}

int32_t request_slot(const struct request *request)
{
    const struct key_positions *keys = &request->command->keys;
    if (keys->last > 0 && keys->last == keys->first && !keys->after && !keys->count_at)
        return hash_slot_of(request->args[keys->first - 1].text); /* as most commands have */
    struct key_spans spans = find_keys(request);
    int32_t slot = REQUEST_KEYLESS;
    for (size_t i = 0; i < spans.args + spans.items; i++) {
        int32_t own = hash_slot_of(key_at(request, &spans, i));
        if (slot != REQUEST_KEYLESS && own != slot)
            return REQUEST_CROSSES_SLOTS;
        slot = own;
    }
    return slot;
}
