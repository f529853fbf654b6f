/* Takes both builds through the suites, pass by pass and pair by pair. */
#include "perf/paired/paired.h"

#include "engine/values/status.h"
#include "net/toolkit/errors.h"
#include "perf/paired/paired_report.h"

#include <stdlib.h>

#define LONG_PAIRS 2     /* in a pass */
#define WARMING_ROUNDS 4 /* which map an attached reader's pages, and size the real rounds */
#define FIRST_COUNT 2000

static void attach(struct paired_side *own)
{
    if (own->library.attach(&own->attached, own->side.target.dir, NULL))
        bench_fail("%s", own->library.message(own->attached));
}

static void detach(struct paired_side *own)
{
    own->library.close(own->attached);
    own->attached = NULL;
}

/* Returns how many requests fill a round, on average over the builds. */
static uint64_t warm_up(struct paired_side sides[BUILDS], const struct paired_row *row)
{
    uint64_t count = FIRST_COUNT;
    for (size_t round = 0; round < WARMING_ROUNDS; round++) {
        double mean_ns = 0;
        for (size_t build = 0; build < BUILDS; build++)
            mean_ns += row->measure(&sides[build], row, count).ns[BY_WALL] / BUILDS;
        count = 1 + (uint64_t)((double)sides->settings.round_ms * 1e6 / mean_ns);
    }
    return count;
}

/*
 * A server that restarts gets back the pages that it has just freed, and pages differ in speed by
 * up to a fifth. So for a long row only one server runs at a time, and both use the same pages.
 */
static struct paired_cost measure(struct paired_side sides[BUILDS], size_t build,
                                  const struct paired_row *row, uint64_t count)
{
    for (size_t each = 0; row->is_long && each < BUILDS; each++)
        target_kill(&sides[each].side.target);
    return row->measure(&sides[build], row, count);
}

static void run_row(struct paired_side sides[BUILDS], const struct paired_row *row,
                    struct paired_figure *figure)
{
    bench_progress("%s: pass %zu", row->title, ++figure->passes);
    figure->title = row->title;
    figure->is_long = row->is_long;
    figure->pairs = row->is_long ? LONG_PAIRS : sides->settings.pairs;
    for (size_t build = 0; row->prepare && build < BUILDS; build++)
        row->prepare(&sides[build].side);
    uint64_t count = row->is_long ? 1 : warm_up(sides, row);
    for (size_t pair = 0; pair < figure->pairs; pair++)
        for (size_t build = 0; build < BUILDS; build++)
            figure->costs[figure->passes - 1][pair][build] = measure(sides, build, row, count);
}

static void run_pass(struct paired_side sides[BUILDS], const struct paired_suite *suite,
                     size_t pass, struct paired_figure *figures)
{
    for (size_t turn = 0; turn < BUILDS && !suite->restarts_itself; turn++) {
        struct paired_side *own = &sides[(turn + pass) % BUILDS];
        if (pass > 0) {
            target_call(&own->side.target, "SAVE");
            target_restart(&own->side.target);
            target_settle(&own->side.target);
        }
        attach(own);
    }
    for (size_t i = 0; suite->rows[i].title; i++)
        run_row(sides, &suite->rows[i], &figures[i]);
    for (size_t build = 0; build < BUILDS; build++)
        detach(&sides[build]);
}

static void run_suite(struct paired_side sides[BUILDS], const struct paired_suite *suite,
                      struct paired_report *report)
{
    const char *const flags[] = {"--checkpoint-after", "1024G", "--clock",
                                 suite->manual_clock ? "manual" : "real", NULL};
    for (struct paired_side *own = sides; own < sides + BUILDS; own++) {
        side_start(&own->side, &own->settings, NULL, flags);
        suite->fill(&own->side);
    }
    size_t rows = 1;
    while (suite->rows[rows].title)
        rows++;
    struct paired_figure *figures = g_new0(struct paired_figure, rows);
    for (size_t pass = 0; pass < sides->settings.rounds; pass++)
        run_pass(sides, suite, pass, figures);
    for (struct paired_side *own = sides; own < sides + BUILDS; own++) {
        if (suite->restarts_itself)
            target_restart(&own->side.target);
        if (suite->finish)
            suite->finish(&own->side);
        target_stop(&own->side.target);
    }
    for (size_t i = 0; i < rows; i++)
        paired_report_add(report, &figures[i]);
    g_free(figures);
}

static void expect_suite(const char *name)
{
    for (const struct paired_suite *suite = paired_suites; suite->name; suite++)
        if (strcmp(suite->name, name) == 0)
            return;
    exit(cli_error(CLI_UNUSABLE, "there is no suite %s with --against", QUOTE(bytes_of(name))));
}

int paired_bench(const struct settings *settings, char *const *names, const char *report_path)
{
    for (char *const *name = names; *name; name++)
        expect_suite(*name);
    struct paired_side sides[BUILDS];
    for (size_t build = 0; build < BUILDS; build++) {
        struct paired_side *own = &sides[build];
        *own = (struct paired_side){.settings = *settings};
        own->settings.build = build == THIS_BUILD ? settings->build : settings->against;
        own->library = library_load(own->settings.build, "libhotshelf.so");
    }
    struct paired_report report;
    paired_report_begin(&report, settings, report_path);
    for (const struct paired_suite *suite = paired_suites; suite->name; suite++)
        if (!names[0] || g_strv_contains((const char *const *)names, suite->name))
            run_suite(sides, suite, &report);
    return paired_report_end(&report) > 0 ? PAIRED_SLOWER : CLI_OK;
}
