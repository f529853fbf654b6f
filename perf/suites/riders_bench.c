/*
 * A board with a formula and groups: the rate of records, and how long a re-ranking, the end of a
 * period and a drop stall other clients.
 */
#include "perf/harness/stall_meter.h"
#include "perf/suites/suites.h"
#include "perf/workloads/formula_board.h"

static void measure_big_work(struct side *side)
{
    struct target *target = &side->target;
    char *definition = formula_board_change(side);
    int64_t longest_ms = stall_meter_run_command(target, "a re-ranking", definition);
    formula_board_verify(side);
    stall_meter_run_command(target, "a day's end, and forgetting it",
                            "CLOCK.SET 1970-01-02T00:00:00+08:00");
    formula_board_verify_empty(side);
    formula_board_record_each(side);
    stall_meter_run_command(target, "a drop", "BOARD.DROP riders");
    stall_meter_report_idle(target, longest_ms);
    g_free(definition);
}

void riders_bench(const struct settings *settings)
{
    struct side side = {settings, .random = {3, 4, (uint16_t)settings->seed}};
    target_start(&side.target, NULL, settings, (const char *[]){"--clock", "manual", NULL});
    formula_board_fill(&side);
    double rates[ROUNDS_MAX];
    for (size_t round = 0; round < settings->rounds; round++)
        rates[round] = side_run(&side, formula_board_records, 0);
    formula_board_verify(&side);
    printf("\nrecords of seven metrics, in %d groups: %.0f a second; %.0f bytes a member\n",
           FORMULA_BOARD_CITIES, bench_quantile(rates, settings->rounds, 0.5),
           (double)target_info(&side.target, "used_memory") / settings->members);
    measure_big_work(&side);
    target_stop(&side.target);
    formula_board_free(&side);
}

void record_bench(const struct settings *settings)
{
    struct comparison comparison;
    comparison_begin_with_manual_clock(&comparison, settings);
    comparison_each(&comparison, formula_board_fill);
    comparison_run(&comparison,
                   &(struct work){"record of seven metrics", 0, formula_board_records});
    comparison_each(&comparison, formula_board_verify);
    EACH_SIDE (side, &comparison)
        formula_board_free(side);
    comparison_end(&comparison);
}
