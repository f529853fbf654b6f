#include "engine/domains/board/definition/schema.h"

struct bytes schema_names(const struct view *view, const struct schema *schema,
                          struct metric_names *names)
{
    char *end = names->text;
    for (size_t i = 0; i < schema->metric_count; i++) {
        const struct metric *metric = (const struct metric *)view_peek(view, schema->metrics) + i;
        if (i > 0)
            *end++ = ',';
        end = mempcpy(end, metric->name, metric->name_size);
    }
    return (struct bytes){names->text, (size_t)(end - names->text)};
}

void schema_describe(const struct view *view, const struct schema *schema,
                     struct metric_names *names, struct schema_given *given)
{
    const struct metric *metrics = view_peek(view, schema->metrics);
    *given = (struct schema_given){.names = schema_names(view, schema, names),
                                   .carried = schema->carried,
                                   .zone = text_at(view_peek(view, schema->zone), 0)};
    for (size_t i = 0; i < schema->metric_count; i++) {
        given->folds.given |= 1U << i;
        given->folds.each[i] = metrics[i].fold;
        given->steps_ms.given = given->windows_ms.given |= metrics[i].window_ms ? 1U << i : 0;
        given->windows_ms.each[i] = metrics[i].window_ms;
        given->steps_ms.each[i] = metrics[i].step_ms;
    }
}

static uint16_t carried_of(const struct schema_given *given)
{
    return given->carried == UNSET ? 0 : (uint16_t)given->carried;
}

/* Leaves its slot at zero. */
static struct metric metric_of(const struct schema_given *given, size_t position, struct bytes name)
{
    struct metric metric = {.fold = (uint8_t)given->folds.each[position],
                            .name_size = (uint8_t)MIN(name.size, METRIC_NAME_MAX)};
    memcpy(metric.name, name.data, metric.name_size);
    if (given->windows_ms.given >> position & 1) {
        metric.window_ms = given->windows_ms.each[position];
        metric.step_ms = given->steps_ms.each[position];
    }
    return metric;
}

bool schema_is_prefix(const struct view *view, const struct schema *schema,
                      const struct schema_given *given)
{
    const struct metric *metrics = view_peek(view, schema->metrics);
    struct bytes names = given->names;
    for (size_t i = 0; i < schema->metric_count; i++) {
        struct bytes name;
        if (!(given->folds.given >> i & 1) || !next_in_commas(&names, &name))
            return false;
        struct metric other = metric_of(given, i, name);
        if (!bytes_equal(metric_name(&metrics[i]), name) || metrics[i].fold != other.fold ||
            metrics[i].window_ms != other.window_ms || metrics[i].step_ms != other.step_ms ||
            (schema->carried ^ carried_of(given)) >> i & 1)
            return false;
    }
    return true;
}

static bool add_metric(struct schema *schema, struct metric *metrics,
                       const struct schema_given *given, struct bytes name)
{
    size_t position = schema->metric_count++;
    struct metric *metric = &metrics[position];
    *metric = metric_of(given, position, name);
    if (metric->window_ms) {
        metric->slot = schema->windowed_count++;
    } else {
        metric->slot = schema->slot_count;
        schema->slot_count = (uint8_t)(metric->slot + 1 + (metric->fold == METRIC_LAST));
    }
    return name.size <= METRIC_NAME_MAX && (!metric->window_ms || metric->fold == METRIC_SUM);
}

bool schema_set(struct heap *heap, struct schema *schema, const struct schema_given *given)
{
    size_t count = (size_t)__builtin_popcount(given->folds.given);
    if (count == 0 || given->folds.given != (1U << count) - 1 || !given->zone.data ||
        given->steps_ms.given != given->windows_ms.given ||
        carried_of(given) & (given->windows_ms.given | ~given->folds.given))
        return false;
    schema_free(heap, schema);
    *schema = (struct schema){.carried = carried_of(given),
                              .is_zoned = !bytes_equal(given->zone, BYTES("UTC"))};
    text_alloc(heap, 0, given->zone, &schema->zone);
    struct metric *metrics = heap_alloc(heap, count * sizeof *metrics, &schema->metrics);
    struct bytes names = given->names;
    for (struct bytes name; schema->metric_count < count;)
        if (!next_in_commas(&names, &name) || !add_metric(schema, metrics, given, name))
            return false;
    return true;
}

bool schema_set_flat(struct heap *heap, struct schema *schema, struct bytes names)
{
    struct schema_given given = {.names = names, .zone = BYTES("UTC")};
    size_t count = 0;
    for (struct bytes name; count < METRICS_MAX && next_in_commas(&names, &name); count++)
        given.folds.given |= 1U << count;
    return schema_set(heap, schema, &given);
}

void schema_free(struct heap *heap, const struct schema *schema)
{
    if (schema->metrics) {
        heap_free(heap, schema->metrics);
        heap_free(heap, schema->zone);
    }
}

void schema_defrag(struct defrag_walk *walk, const struct schema *schema)
{
    defrag_move(walk, &schema->metrics);
    defrag_move(walk, &schema->zone);
}

void schema_check(struct audit *audit, const struct schema *schema)
{
    if (schema->metrics) {
        audit_claim(audit, schema->metrics, schema->metric_count * sizeof(struct metric));
        text_claim(audit, schema->zone, 0);
    }
}
