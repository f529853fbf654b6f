/* How scopes get from the catalog to each shard: the lists, which are staged, and then the rules.
 */
#pragma once

#include "engine/domains/coupon/model/escrow.h"

/* The names between a scope's beginning and its swap are scope_listed facts. */
extern const struct fact_type scope_marked, rule_stated;

/* For a CHANGE_SCOPE or a CHANGE_RULE. */
hotshelf_status scope_put_news(struct call *call, shm_ref ref, const struct change *change,
                               struct news *news);

hotshelf_status scope_take_mark(struct call *call, const void *data);
hotshelf_status scope_take_name(struct call *call, const void *data);
hotshelf_status scope_take_rule(struct call *call, const void *data);
