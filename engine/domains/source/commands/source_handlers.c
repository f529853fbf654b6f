#include "engine/domains/source/commands/source_handlers.h"

#include <inttypes.h>

const struct source *source_fetch(struct call *call, struct source *copy)
{
    shm_ref ref = index_find(call->view, &call->root->sources, call->request->args[SOURCE].text);
    return ref ? view_fetch(call->view, ref, sizeof *copy, copy) : NULL;
}

hotshelf_status source_refuse_unknown(struct call *call)
{
    return REFUSE(call, HOTSHELF_NOT_FOUND, "there is no source %s; see SOURCE.LIST",
                  QUOTE(call->request->args[SOURCE].text));
}

hotshelf_status source_expect_offset(struct call *call)
{
    const union arg *args = call->request->args;
    const struct source *source = source_named(&call->writer->state, args[SOURCE].text);
    int64_t offset = source ? source_offset(call->view, source, args[PARTITION].text) : 0;
    if (offset == args[FROM].number)
        return HOTSHELF_OK;
    return REFUSE(call, HOTSHELF_CONFLICT,
                  "partition %s is at %" PRId64 ", not %" PRId64 "; go on from there",
                  QUOTE(args[PARTITION].text), offset, args[FROM].number);
}

static hotshelf_status create(struct call *call, struct bytes name)
{
    if (call->root->sources.count >= SOURCES_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE,
                      "there are %d sources, which is the limit; see SOURCE.DROP", SOURCES_MAX);
    return writer_emit(call, HEAP_GROW, &source_created, &(struct source_created){name});
}

hotshelf_status source_move_offset(struct call *call, int64_t offset)
{
    const union arg *args = call->request->args;
    struct offset_moved fact = {args[SOURCE].text, args[PARTITION].text, offset};
    const struct source *source = source_named(&call->writer->state, fact.source);
    if (source && index_find(call->view, &source->partitions, fact.partition))
        return writer_emit(call, HEAP_FREE, &offset_moved, &fact);
    if (source && source->partitions.count >= SOURCE_PARTITIONS_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE, "source %s has %d partitions, which is the limit",
                      QUOTE(fact.source), SOURCE_PARTITIONS_MAX);
    hotshelf_status status = source ? HOTSHELF_OK : create(call, fact.source);
    return status ? status : writer_emit(call, HEAP_GROW, &offset_moved, &fact);
}
