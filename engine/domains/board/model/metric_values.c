#include "engine/domains/board/model/metric_values.h"

void tally_of_sheet(struct tally *tally, const struct board *board, const struct metric *metrics,
                    const struct sheet *sheet)
{
    tally->recorded = sheet ? sheet->recorded : 0;
    for (size_t i = 0; i < board->metric_count; i++)
        tally->values[i] = sheet && !metrics[i].window_ms ? sheet->values[metrics[i].slot] : 0;
}
