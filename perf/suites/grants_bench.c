/* Importing grants from another system's file, and recalling very many. There is no peer. */
#include "net/io/time.h"
#include "perf/harness/load.h"
#include "perf/harness/stall_meter.h"
#include "perf/suites/suites.h"

#include <glib.h>
#include <inttypes.h>
#include <unistd.h>

#define COUPONS 5 /* and grants in a wallet */
#define ROWS_PER_USER 2
#define RECALLED_PER_USER 10

/* As a database would write it: ids of 19 digits in no order, local times, and a third used. */
static void write_file(const char *path, uint32_t rows)
{
    FILE *file = fopen(path, "w");
    VERIFY(file);
    fputs("user,coupon,id,state,claimed,expires,order,ended\n", file);
    for (uint32_t row = 0; row < rows; row++) {
        uint64_t mixed = (row + UINT64_C(1)) * UINT64_C(0x9e3779b97f4a7c15);
        fprintf(file,
                "user:%07u,coupon:%u,%" PRIu64 ",%s,2024-05-%02u 12:%02u:00,2999-01-01 00:00:00,",
                (uint32_t)(mixed >> 32) % (rows / COUPONS), row % COUPONS, mixed >> 1,
                row % 3 ? "ready" : "used", 1 + row % 28, row % 60);
        if (row % 3)
            fputs(",\n", file);
        else
            fprintf(file, "order:%u,2024-06-01 08:30:00\n", row);
    }
    VERIFY(fclose(file) == 0);
}

static void run_import(const struct target *target, const char *path, uint32_t rows,
                       const char *title)
{
    g_autofree char *program = g_build_filename(target->settings->build, "hotshelf", NULL);
    const char *words[] = {program,         "import",   "grants",    path, "--zone",
                           "Asia/Shanghai", "--attach", target->dir, NULL};
    int64_t start_ms = time_steady_ms();
    int64_t peak_mib = bench_run_program(words, NULL);
    double seconds = (double)MAX(time_steady_ms() - start_ms, 1) / 1000;
    printf("%s: %u rows in %.1f s, %.0f a second, in %" PRId64 " MiB\n", title, rows, seconds,
           rows / seconds, peak_mib);
}

static int64_t total_of(struct target *target, const char *field)
{
    int64_t total = 0;
    for (uint32_t coupon = 0; coupon < COUPONS; coupon++)
        total +=
            hotshelf_field(target_call(target, "COUPON.INFO coupon:%u", coupon), field)->integer;
    return total;
}

static void measure_import(const struct settings *settings)
{
    struct target server;
    target_start(&server, NULL, settings, NULL);
    uint32_t rows = settings->users * ROWS_PER_USER;
    g_autofree char *path = g_build_filename(server.dir, "grants.csv", NULL);
    write_file(path, rows);
    for (uint32_t coupon = 0; coupon < COUPONS; coupon++)
        target_call(&server, "COUPON.DEFINE coupon:%u STOCK %u AMOUNT 5 KEEP 36500d", coupon, rows);
    run_import(&server, path, rows, "\nimport grants");
    printf("  memory per imported grant: %.1f bytes\n",
           (double)target_info(&server, "used_memory") / rows);
    run_import(&server, path, rows, "import grants, again");
    VERIFY(total_of(&server, "issued") == rows && total_of(&server, "used") == (rows + 2) / 3);
    unlink(path);
    target_stop(&server);
}

static void make_claim(void *context, uint64_t serial, struct load_request *request)
{
    (void)context;
    uint32_t user = (uint32_t)(serial / COUPONS);
    LOAD_SET(request, "COUPON.CLAIM", WORD("recalled"),
             bench_name(request->names[0], "user:", user));
}

static void check_claim(void *context, uint32_t subject, const hotshelf_value *reply)
{
    (void)context;
    (void)subject;
    VERIFY(hotshelf_field(reply, "id"));
}

static int64_t count_events(struct target *target)
{
    return hotshelf_field(target_call(target, "EVENTS.INFO coupon"), "total")->integer;
}

static void measure_recall(const struct settings *settings)
{
    struct target server;
    target_start(&server, NULL, settings, NULL);
    int64_t grants = (int64_t)settings->users * RECALLED_PER_USER;
    target_call(&server, "COUPON.DEFINE recalled STOCK %" PRId64 " AMOUNT 5 PERUSER 9 VALID 7d",
                grants + 1);
    load_run(&server, settings, &(struct load){NULL, make_claim, check_claim}, (uint64_t)grants);
    target_settle(&server);
    struct stall_meter meter;
    stall_meter_start(&meter, &server);
    int64_t start_ns = time_ns(CLOCK_MONOTONIC);
    target_call(&server, "COUPON.EXPIRE recalled 0");
    int64_t replied_ns = time_ns(CLOCK_MONOTONIC);
    for (int64_t user = 0; user < grants / COUPONS; user += grants / COUPONS / 20)
        VERIFY(target_call(&server, "COUPON.WALLET user:%06" PRId64 " STATE expired", user)
                   ->list.count == COUPONS);
    while (count_events(&server) < 2 * grants)
        g_usleep(20000);
    printf("COUPON.EXPIRE of %" PRId64
           " grants: in effect after %.1f ms; the last coupon.expired after %.1f s\n",
           grants, (double)(replied_ns - start_ns) / 1e6,
           (double)(time_ns(CLOCK_MONOTONIC) - start_ns) / 1e9);
    stall_meter_report(&meter, "meanwhile");
    target_stop(&server);
}

void grants_bench(const struct settings *settings)
{
    measure_import(settings);
    measure_recall(settings);
}
