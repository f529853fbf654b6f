/* How kinds get from the catalog to each shard, and a shard's own pauses back. */
#pragma once

#include "engine/sharding/sharding.h"

extern const struct fact_type kind_stated, kind_gone, kind_pause_reported;

void kinds_list(struct state *state, struct change_log *log);
hotshelf_status kind_put_news(struct call *call, const struct change *change, struct news *news);
hotshelf_status kind_take_stated(struct call *call, const void *data);
hotshelf_status kind_take_gone(struct call *call, const void *data);
hotshelf_status kinds_drop_unlisted(struct call *call);

void kind_put_report(struct call *call, const struct change *change, struct message *report);
hotshelf_status kind_take_pause(struct call *call, const void *data);
