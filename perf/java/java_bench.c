#include "perf/java/java_bench.h"

#include "perf/workloads/todo_lists.h"

static void fill(struct side *side)
{
    todo_lists_fill(side);
    target_settle(&side->target);
}

/* One round of Gates.java in a new JVM, which has this thread's core. Returns checks a second. */
static double run_jmh(const struct side *side)
{
    const struct settings *settings = side->settings;
    const struct target *target = &side->target;
    g_autofree char *java = g_find_program_in_path("java");
    if (!java)
        bench_fail("there is no java on the PATH");
    g_autofree char *result = g_build_filename(target->dir, "jmh-score", NULL);
    g_autofree char *where =
        target->peer ? g_strdup_printf("%u", target->port) : g_strdup(target->dir);
    g_autofree char *users = g_strdup_printf("%u", settings->users);
    g_autofree char *seed = g_strdup_printf("%u", settings->seed);
    g_autofree char *round_ms = g_strdup_printf("%" G_GINT64_FORMAT, settings->round_ms);
    bench_run_program((const char *[]){java, "-Djmh.ignoreLock=true", "-cp", settings->class_path,
                                       "bench.Gates", target->peer ? "jedis" : "attached", where,
                                       users, seed, round_ms, result, NULL},
                      NULL);
    g_autofree char *score = NULL;
    VERIFY(g_file_get_contents(result, &score, NULL, NULL));
    double rate = g_ascii_strtod(score, NULL);
    VERIFY(rate > 0);
    return rate;
}

void java_bench(const struct settings *settings)
{
    if (!settings->class_path) {
        puts("\nThe suite java is left out, as it needs --class-path.");
        return;
    }
    struct comparison comparison;
    comparison_begin(&comparison, settings);
    comparison_each(&comparison, fill);
    const struct side *own = comparison.sides;
    hotshelf *handle;
    if (hotshelf_attach(&handle, own->target.dir, NULL))
        bench_fail("%s", hotshelf_message(handle));
    unsigned short random[3] = {1, 2, (uint16_t)settings->seed};
    todo_lists_time_gates(handle, own, random); /* maps the pages */

    const char *work = "attached gate from Java, peers by Jedis";
    struct figure java = comparison_figure(&comparison, work, PER_SECOND, 20);
    struct figure from_c = {work, "the same from C", PER_SECOND, 0, 1, settings->rounds};
    struct figure share = {
        work, "Java's rate as a share of C's", IN_PERCENT, 50, 1, settings->rounds};
    for (size_t round = 0; round < settings->rounds; round++) {
        bench_progress("%s, round %zu", work, round + 1);
        from_c.values[0][round] = 1e9 / todo_lists_time_gates(handle, own, random);
        for (size_t i = 0; i < comparison.count; i++)
            java.values[i][round] = run_jmh(&comparison.sides[i]);
        share.values[0][round] = 100 * java.values[0][round] / from_c.values[0][round];
    }
    report_add(settings->report, &java);
    report_add(settings->report, &from_c);
    report_add(settings->report, &share);
    hotshelf_close(handle);
    comparison_end(&comparison);
}
