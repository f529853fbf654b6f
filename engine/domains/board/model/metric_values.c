#include "engine/domains/board/model/metric_values.h"

void metric_values_from(struct metric_values *values, const struct board *board,
                        const struct metric *metrics, const struct member_metrics *stored)
{
    values->recorded = stored ? stored->recorded : 0;
    for (size_t i = 0; i < board->metric_count; i++)
        values->each[i] = stored && !metrics[i].window_ms ? stored->values[metrics[i].slot] : 0;
}
