/*
 * The channel of reports. Each shard tells the catalog's shard which version of the catalog it has,
 * and what it has spent, handed back or paused.
 */
#pragma once

#include "engine/domains/shard/envelope.h"

struct report_head {
    int64_t epoch, batch; /* of the shard's log */
    int64_t log, through; /* its place in its change log, which the receipt repeats */
    int64_t catalog_version;
    int64_t last_grant;
};

extern const struct fact_type report_head;

hotshelf_status reports_next(struct call *call, const struct outcome *outcome);
hotshelf_status reports_take(struct call *call, const struct envelope *envelope,
                             const struct report_head *head, struct bytes records);

/* The catalog's shard has had reports of all the changes here that are older than this. */
int64_t reports_lag_ms(struct writer *writer);
