/*
 * A board's metrics, with the time zone of its windows and periods. While a board has members,
 * metrics are only ever added at the end, so a position and a slot keep their meaning.
 */
#pragma once

#include "engine/core/fact.h"
#include "shm/heap/defrag_walk.h"

#define METRICS_MAX FACT_NUMBERS_MAX
#define METRIC_NAME_MAX 64
#define SLOTS_MAX (2 * METRICS_MAX)

enum metric_fold { METRIC_SUM, METRIC_LAST, METRIC_MAX, METRIC_MIN };

struct metric {
    int64_t window_ms, step_ms; /* zero without a window */
    uint8_t fold;
    /*
     * Where a member's record has its value; the next slot has a `last` value's time. For a
     * windowed metric, it is the place in a window's row instead.
     */
    uint8_t slot;
    uint8_t name_size;
    char name[METRIC_NAME_MAX];
};

static inline struct bytes metric_name(const struct metric *metric)
{
    return (struct bytes){metric->name, metric->name_size};
}

struct schema {
    shm_ref metrics, zone;
    uint16_t carried; /* a bit for each CARRY metric */
    uint8_t metric_count, windowed_count, slot_count;
    bool is_zoned; /* its zone is not UTC */
};

_Static_assert(sizeof(struct metric) == 88 && sizeof(struct schema) == 16, "shared layout");

/* `copies` has room for METRICS_MAX. */
static inline const struct metric *schema_metrics(struct view *view, const struct schema *schema,
                                                  struct metric *copies)
{
    return view_fetch(view, schema->metrics,
                      MIN(schema->metric_count, METRICS_MAX) * sizeof *copies, copies);
}

/* The rest is for the writer's thread. */

/* A schema as a fact carries it. */
struct schema_given {
    struct bytes names; /* with commas between */
    struct fact_numbers folds, windows_ms, steps_ms;
    int64_t carried; /* UNSET is none */
    struct bytes zone;
};

#define SCHEMA_METRIC_FIELDS(type)                                                                 \
    FACT_TEXT(type, schema.names), FACT_NUMBERS(type, schema.folds, 0, METRIC_MIN),                \
        FACT_NUMBERS(type, schema.windows_ms, 1, DURATION_MAX_MS),                                 \
        FACT_NUMBERS(type, schema.steps_ms, 1, DURATION_MAX_MS)

#define SCHEMA_CARRIED_FIELD(type) FACT_OPTIONAL(type, schema.carried, 0, UINT16_MAX)

/* For a fact in which the schema is optional. Its `names` are then null. */
#define SCHEMA_FIELDS(type)                                                                        \
    SCHEMA_METRIC_FIELDS(type), SCHEMA_CARRIED_FIELD(type), FACT_OPTIONAL_NAME(type, schema.zone)

struct metric_names {
    char text[METRICS_MAX * (METRIC_NAME_MAX + 1)];
};

/* With commas between. */
struct bytes schema_names(const struct view *view, const struct schema *schema,
                          struct metric_names *names);

/* The result's names lie in `names`. */
void schema_describe(const struct view *view, const struct schema *schema,
                     struct metric_names *names, struct schema_given *given);

/* Whether the given metrics begin with all of the schema's. */
bool schema_is_prefix(const struct view *view, const struct schema *schema,
                      const struct schema_given *given);

/* Replaces a schema that is open for writing, or is zeros. False if what is given is none. */
bool schema_set(struct heap *heap, struct schema *schema, const struct schema_given *given);

/* The same, with metrics that only hold a value each, in the slot of their position. */
bool schema_set_flat(struct heap *heap, struct schema *schema, struct bytes names);

void schema_free(struct heap *heap, const struct schema *schema);
void schema_defrag(struct defrag_walk *walk, const struct schema *schema);
void schema_check(struct audit *audit, const struct schema *schema);
