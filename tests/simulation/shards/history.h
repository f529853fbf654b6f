/* The requests that have run, in that order, but for those that a crash has undone. */
#pragma once

#include "simulation/shards/run.h"

struct step {
    char *text;
    struct answer answer;
    hotshelf_status status;
    enum judge judge;
    uint32_t node;
    uint64_t batch; /* of that node's log */
    bool is_acknowledged;
    uint64_t serial;
    int64_t time_ms;

    /* As that node had them afterwards. The last three are of the coupon that the request names. */
    int64_t catalog_version, catalog_heard;
    int64_t born, stock, day_stock;
};

GArray *history_create(void);

/* For a request that has just run. Returns its step's serial. */
uint64_t history_add(struct run *run, const struct exchange *exchange, enum judge judge);
void history_acknowledge(struct run *run, uint64_t serial);

/* After that node has recovered the batches up to this one. */
void history_strike_lost(struct run *run, const struct node *node, uint64_t batch);

static inline struct step *history_at(const struct run *run, size_t index)
{
    return &g_array_index(run->history, struct step, index);
}

/* A reply as text, for g_free(). Fields with the names in `skipped`, which may be null, are cut. */
char *history_describe(const hotshelf_value *value, const char *const *skipped);
