/* A far region's copies of a cluster's shards: the best of each, and what it may lack. */
#pragma once

#include "net/cli/cluster/promotion_plan.h"
#include "net/client/shards/router.h"

struct region_shard {
    const char *name;
    struct address address;
    hotshelf *handle;

    /* As REGION.PROMOTE last replied. */
    bool is_promoted, is_settled, is_linked, must_report;
    int64_t complete_until_ms, last_batch, coupons_at_risk, stock_at_risk;
    int64_t number, catalog_number, catalog_version, borrowers;
    int64_t last_grant, last_ticket, time_ms;
};

struct region_survey {
    size_t count, catalog; /* the second is a place */
    struct region_shard shards[SHARDS_MAX];
    struct shard_copy copies[SHARDS_MAX];
};

/* Each returns an exit status, and has said what is wrong. */

/* Fails if a shard is missing, unless the promotion is past needing it. Close it in any case. */
int region_survey_open(struct region_survey *survey, struct router *router);
void region_survey_close(struct region_survey *survey);

/* Sends that shard REGION.PROMOTE, with an optional word, and takes in the reply. */
int region_survey_ask(struct region_survey *survey, size_t place, const char *word);

/* Whether any shard has been told that all agree. */
bool region_survey_is_settled(const struct region_survey *survey);

/* Prints what may be lost, and where the copies disagree. */
void region_survey_print(const struct region_survey *survey, const struct promotion_plan *plan);
