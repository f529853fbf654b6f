#include "shm/containers/text.h"

#define USUAL_TEXT 32 /* fetched on the chance that one copy will do */

void *text_alloc(struct heap *heap, size_t offset, struct bytes text, shm_ref *ref)
{
    INVARIANT(text.size <= TEXT_MAX);
    char *record = heap_alloc(heap, offset + TEXT_PREFIX + text.size, ref);
    text_store(record, offset, text);
    return record;
}

void text_replace(struct heap *heap, shm_ref *ref, struct bytes text)
{
    if (*ref)
        heap_free(heap, *ref);
    *ref = 0;
    if (text.data)
        text_alloc(heap, 0, text, ref);
}

struct bytes text_copy_out(struct view *view, shm_ref record, size_t offset, char *copy,
                           size_t room)
{
    struct bytes text = text_at(view_fetch_at(view, record, offset, USUAL_TEXT, copy), 0);
    size_t size = MIN(TEXT_PREFIX + text.size, room);
    if (size > USUAL_TEXT)
        view_fetch_at(view, record, offset, size, copy);
    return (struct bytes){text.data, size - TEXT_PREFIX};
}

const void *text_claim(struct audit *audit, shm_ref record, size_t offset)
{
    const void *start = audit_peek(audit, record, offset + TEXT_PREFIX);
    return start ? audit_claim(audit, record, offset + TEXT_PREFIX + text_at(start, offset).size)
                 : NULL;
}
