#include "engine/core/fact.h"

#include "engine/core/fact_codec.h"

#include <errno.h>

#define HEADER_SIZE 2

__attribute__((noinline)) static uint8_t *put_fields(const struct fact_type *type, const void *fact,
                                                     uint8_t *out)
{
    for (size_t i = 0; i < type->field_count; i++)
        out = fact_put_field(&type->fields[i], fact, out);
    return out;
}

size_t fact_encode(const struct fact_type *type, const void *fact, uint8_t *out)
{
    out[0] = type->code;
    out[1] = type->field_count;
    uint8_t *end = type->codec ? type->codec->put(fact, out + HEADER_SIZE)
                               : put_fields(type, fact, out + HEADER_SIZE);
    return (size_t)(end - out);
}

__attribute__((noinline)) static bool take_fields(const struct fact_type *type, size_t stored,
                                                  struct bytes *input, void *fact)
{
    struct bytes rest = *input;
    for (size_t i = 0; i < type->field_count; i++)
        if (!fact_take_field(&type->fields[i], i < stored, &rest, fact))
            return false;
    *input = rest;
    return true;
}

int fact_decode(const struct fact_type *type, struct bytes *input, void *fact)
{
    if (input->size < HEADER_SIZE)
        return -EBADMSG;
    size_t stored = (uint8_t)input->data[1];
    if (stored > type->field_count)
        return -ENOTSUP;
    struct bytes rest = {input->data + HEADER_SIZE, input->size - HEADER_SIZE};
    if (!(type->codec && stored == type->field_count ? type->codec->take(&rest, fact)
                                                     : take_fields(type, stored, &rest, fact)))
        return -EBADMSG;
    *input = rest;
    return 0;
}
