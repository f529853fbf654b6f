/* SOURCE.OFFSET, SOURCE.RANGES, SOURCE.INFO and SOURCE.LIST. */
#include "engine/domains/source/commands/source_handlers.h"

#include <stdlib.h>

static const struct param offset_params[] = {SOURCE_PARAM, PARTITION_PARAM};

/* A walk over a partition's runs, among the slots that are here. It starts as zeros. */
struct walk {
    struct offset_run run;
    uint32_t next, end; /* what is left of an unbroken range of those slots */
    size_t count;       /* of runs so far */
};

static bool next_run(struct call *call, const struct partition *partition, struct walk *walk)
{
    struct slot_range left = {(uint16_t)walk->next, (uint16_t)(walk->end - 1)};
    if (walk->next == walk->end &&
        !slot_offsets_next_served(call->view, call->root, walk->next, &left))
        return false;
    walk->run = slot_offsets_run(call->view, partition, left);
    walk->next = walk->run.slots.last + 1U;
    walk->end = left.last + 1U;
    return reply_pace(call->reply, walk->count++);
}

static int64_t least_offset(struct call *call, const struct source *source, struct bytes name)
{
    struct partition partition = partition_fetch(call->view, source, name);
    int64_t least = UNSET;
    for (struct walk walk = {0}; next_run(call, &partition, &walk);)
        least = MIN(least, walk.run.offset);
    return least == UNSET ? 0 : least; /* a shard may have no slots */
}

static hotshelf_status get_offset(struct call *call)
{
    struct source copy;
    reply_integer(call->reply, least_offset(call, source_fetch(call, &copy),
                                            call->request->args[PARTITION].text));
    return HOTSHELF_OK;
}

const struct command source_get_offset = {
    .name = "SOURCE.OFFSET",
    .opcode = 0x0704,
    .flags = COMMAND_READ,
    .route = ROUTE_LOCAL,
    PARAMS(offset_params),
    .run = get_offset,
    .help = "Replies the offset from which a partition goes on, which is 0 if it is new.",
    .example = "SOURCE.OFFSET feed orders/0",
};

static hotshelf_status ranges(struct call *call)
{
    struct source copy;
    struct partition partition =
        partition_fetch(call->view, source_fetch(call, &copy), call->request->args[PARTITION].text);
    size_t count = 0;
    for (struct walk walk = {0}; next_run(call, &partition, &walk);)
        count++;
    reply_list(call->reply, count);
    for (struct walk walk = {0}; walk.count < count && next_run(call, &partition, &walk);) {
        reply_map(call->reply, 3);
        reply_field_integer(call->reply, "first", walk.run.slots.first);
        reply_field_integer(call->reply, "last", walk.run.slots.last);
        reply_field_integer(call->reply, "offset", walk.run.offset);
    }
    return HOTSHELF_OK;
}

const struct command source_ranges = {
    .name = "SOURCE.RANGES",
    .opcode = 0x070b,
    .flags = COMMAND_READ,
    .route = ROUTE_LOCAL,
    PARAMS(offset_params),
    .run = ranges,
    .help = "Replies a partition's offset for each range of the slots that this shard has.",
    .example = "SOURCE.RANGES feed orders/0",
};

/* The names in an index, which has no order of its own. */
struct names {
    struct view *view;
    const struct index *index;
    struct buffer text;  /* never grows once it has been reserved */
    struct buffer spans; /* of struct bytes */
};

static void gather_name(shm_ref record, void *context)
{
    struct names *names = context;
    struct name_copy copy;
    struct bytes name = text_fetch_name(names->view, record, names->index->name_offset, &copy);
    if (name.size > names->text.capacity - names->text.size)
        return;
    struct bytes kept = {names->text.data + names->text.size, name.size};
    buffer_append(&names->text, name.data, name.size);
    buffer_append(&names->spans, &kept, sizeof kept);
}

static int compare_names(const void *a, const void *b)
{
    return bytes_compare(*(const struct bytes *)a, *(const struct bytes *)b);
}

/* Replies the sorted names as a list or, with a `source`, as a map to its partitions' offsets. */
static void reply_names(struct call *call, const struct index *index, const struct source *source)
{
    struct names names = {call->view, index};
    uint32_t cursor = 0;
    if (index->count > 0 && buffer_reserve(&names.text, (size_t)index->count * SHM_NAME_MAX))
        while ((cursor = index_scan(call->view, index, cursor, gather_name, &names)) != 0)
            reply_yield(call->reply);
    struct bytes *sorted = (struct bytes *)names.spans.data;
    size_t count = names.spans.size / sizeof *sorted;
    if (count > 0)
        qsort(sorted, count, sizeof *sorted, compare_names);
    (source ? reply_map : reply_list)(call->reply, count);
    for (size_t i = 0;
         i < count && (source ? reply_yield(call->reply) : reply_pace(call->reply, i)); i++) {
        reply_text(call->reply, sorted[i]);
        if (source)
            reply_integer(call->reply, least_offset(call, source, sorted[i]));
    }
    call->reply->out->failed |= names.text.failed || names.spans.failed;
    buffer_free(&names.text);
    buffer_free(&names.spans);
}

static const struct param info_params[] = {SOURCE_PARAM};

static hotshelf_status info(struct call *call)
{
    struct source copy;
    const struct source *source = source_fetch(call, &copy);
    if (!source)
        return source_refuse_unknown(call);
    reply_map(call->reply, 3);
    reply_word(call->reply, "offsets");
    reply_names(call, &source->partitions, source);
    reply_field_integer(call->reply, "letters", source->letters.count);
    reply_field_integer(call->reply, "letter_bytes", (int64_t)source->letter_bytes);
    return HOTSHELF_OK;
}

const struct command source_info = {
    .name = "SOURCE.INFO",
    .opcode = 0x0705,
    .flags = COMMAND_READ,
    .route = ROUTE_LOCAL,
    PARAMS(info_params),
    .run = info,
    .help = "Replies each partition's offset, and how many dead letters the source has.",
    .example = "SOURCE.INFO feed",
};

static hotshelf_status list(struct call *call)
{
    reply_names(call, &call->root->sources, NULL);
    return HOTSHELF_OK;
}

const struct command source_list = {
    .name = "SOURCE.LIST",
    .opcode = 0x0706,
    .flags = COMMAND_READ,
    .route = ROUTE_LOCAL,
    .run = list,
    .help = "Replies the names of all sources, sorted.",
    .example = "SOURCE.LIST",
};
