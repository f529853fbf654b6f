/* Finds the keys of some slots. No index goes by slot, so it looks at every key of the shard. */
#pragma once

#include "engine/sharding/sharding.h"

/* The key is a copy, so the visitor may remove it. A refusal has the bucket visited again. */
typedef hotshelf_status key_visitor(struct call *call, size_t domain, struct bytes key,
                                    void *context);

/* A scan starts as zeros. It meets each key that is there all along, and mostly only once. */
static inline bool key_scan_is_over(const struct key_scan *scan)
{
    return scan->domain == DOMAINS;
}

/* Visits those of one bucket. */
hotshelf_status key_scan_step(struct call *call, struct key_scan *scan, struct slot_range slots,
                              key_visitor *visit, void *context);
