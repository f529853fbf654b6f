#include "engine/domains/board/model/metric_values.h"

void metric_values_from(struct metric_values *values, size_t count, const struct metric *metrics,
                        const struct member_metrics *stored)
{
    uint32_t recorded = values->recorded = stored ? stored->recorded : 0;
    for (size_t i = 0; i < count; i++)
        values->each[i] = stored && recorded >> i & 1 && !metrics[i].window_ms
                              ? stored->slots[metrics[i].slot]
                              : 0;
}
