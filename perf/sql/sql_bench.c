/*
 * The SQL connector on real databases: a backlog of claims, in turn with bare upserts of the same
 * rows into the same table; a first copy; a verify; and a restore. Users come in the order of their
 * names, which a database takes fastest, so the connector's own share is at its largest.
 */
#include "perf/sql/sql_bench.h"

#include "net/connectors/tables/upserts.h"
#include "net/io/time.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/pipeline.h"
#include "perf/harness/server_under_test.h"

#include <inttypes.h>

#define GOAL_SHARE 0.7
#define GOAL_RESTORE 200000
#define TRANSACTION_ROWS 10000 /* as the connector has under a backlog of claims */
#define USER_SIZE 16

struct run {
    const struct settings *settings;
    struct database database;
    struct target server;
};

struct outcome {
    double rate;
    int64_t peak_mib;
};

static void check(const struct run *run, bool is_well)
{
    if (!is_well)
        bench_fail("%s", run->database.failure.text);
}

static void drop_tables(struct run *run)
{
    for (const struct table *table = tables; table < tables + TABLES; table++) {
        g_autofree char *text = g_strconcat("DROP TABLE IF EXISTS ", table->name, NULL);
        check(run, database_run(&run->database, &(struct statement){text}));
    }
    database_disconnect(&run->database);
}

static double rate_since(const struct run *run, int64_t began_ns)
{
    return run->settings->users * 1e9 / (double)(time_steady_ns() - began_ns);
}

static struct outcome run_connector(struct run *run, const char *action, const char *flag)
{
    g_autofree char *program = g_build_filename(run->settings->build, "hotshelf-sql", NULL);
    g_autofree char *port = g_strdup_printf("%u", run->server.port);
    g_auto(GStrv) environment =
        g_environ_setenv(g_get_environ(), "HOTSHELF_DB", run->database.url, TRUE);
    const char *words[] = {program, action, "--port", port, flag, NULL};
    target_settle(&run->server);
    int64_t began_ns = time_steady_ns();
    int64_t peak_mib = bench_run_program(words, environment);
    return (struct outcome){rate_since(run, began_ns), peak_mib};
}

static hotshelf_value user_of(uint32_t number, char room[USER_SIZE])
{
    snprintf(room, USER_SIZE, "user:%010u", number);
    return typed_word(room);
}

static double upsert_bare(struct run *run)
{
    struct database *database = &run->database;
    const struct table *table = &tables[MIRROR_GRANTS];
    check(run, schema_migrate(database, 0));
    g_autofree char *text = upserts_statement(table, database->dialect, UPSERT_ROWS);
    hotshelf_value values[UPSERT_ROWS * TABLE_WIDTH_MAX] = {0};
    char users[UPSERT_ROWS][USER_SIZE];
    for (hotshelf_value *row = values; row < values + UPSERT_ROWS * table->width;
         row += table->width) {
        row[table_column(table, "coupon")] = typed_word("lunch");
        row[table_column(table, "state")] = typed_word("ready");
        row[table_column(table, "claimed_at")] = typed_word("2027-03-01 12:00:00.000");
        row[table_column(table, "expires_at")] = typed_word("2027-03-31 12:00:00.000");
    }
    int64_t began_ns = time_steady_ns();
    for (uint32_t done = 0; done < run->settings->users;) {
        check(run, done % TRANSACTION_ROWS != 0 || database_begin(database));
        for (size_t i = 0; i < UPSERT_ROWS; i++, done++) {
            hotshelf_value *row = &values[i * table->width];
            row[0] = user_of(done, users[i]);
            row[1] = row[table->shared] = hotshelf_arg_integer(done + 1);
        }
        check(run, database_run(database,
                                &(struct statement){text, values, UPSERT_ROWS * table->width}));
        check(run, (done % TRANSACTION_ROWS != 0 && done < run->settings->users) ||
                       database_commit(database));
    }
    double rate = rate_since(run, began_ns);
    drop_tables(run);
    return rate;
}

static void start_server(struct run *run)
{
    target_start(&run->server, NULL, run->settings, NULL);
    target_move(&run->server, ANY_CORE);
    target_move_to(ANY_CORE);
}

static void claim_all(struct run *run)
{
    g_autofree struct pipeline *pipeline = g_new0(struct pipeline, 1);
    pipeline->handle = run->server.handle;
    pipeline->take = pipeline_refusal;
    for (uint32_t i = 0; i < run->settings->users; i++) {
        char user[USER_SIZE];
        VERIFY(pipeline_send(pipeline, "COUPON.CLAIM",
                             (hotshelf_value[]){typed_word("lunch"), user_of(i, user)}, 2, 0));
    }
    VERIFY(pipeline_drain(pipeline));
}

/* Leaves the server running, and the mirror whole. */
static struct outcome sync_backlog(struct run *run)
{
    start_server(run);
    target_call(&run->server, "COUPON.DEFINE lunch STOCK %u AMOUNT 500 VALID 30d",
                run->settings->users);
    run_connector(run, "sync", "--once");
    claim_all(run);
    return run_connector(run, "sync", "--once");
}

static void print_outcome(const char *work, struct outcome outcome)
{
    printf("  %-10s %8.0f grants a second, in %" PRId64 " MiB", work, outcome.rate,
           outcome.peak_mib);
}

static void measure_sync(struct run *run)
{
    double bare[ROUNDS_MAX], synced[ROUNDS_MAX], shares[ROUNDS_MAX];
    size_t rounds = run->settings->rounds;
    struct outcome outcome = {0};
    for (size_t round = 0; round < rounds; round++) {
        if (round > 0) {
            target_stop(&run->server);
            drop_tables(run);
        }
        bare[round] = upsert_bare(run);
        outcome = sync_backlog(run);
        synced[round] = outcome.rate;
        shares[round] = synced[round] / bare[round];
    }
    double share = bench_median(shares, rounds);
    print_outcome("sync", (struct outcome){bench_median(synced, rounds), outcome.peak_mib});
    printf(": %.0f%% (%.0f to %.0f) of bare upserts at %.0f, which %s the goal of %.0f%%\n",
           100 * share, 100 * shares[0], 100 * shares[rounds - 1], bench_median(bare, rounds),
           share >= GOAL_SHARE ? "meets" : "MISSES", 100 * GOAL_SHARE);
}

/* The restored server is then copied, so that the last verify checks both. */
static void measure_rest(struct run *run)
{
    target_stop(&run->server);
    start_server(run);
    struct outcome restored = run_connector(run, "restore", "--complete");
    VERIFY(decoded_integer(target_call(&run->server, "COUPON.INFO lunch"), "issued") ==
           run->settings->users);
    print_outcome("restore", restored);
    printf(", which %s the goal of %d\n", restored.rate >= GOAL_RESTORE ? "meets" : "MISSES",
           GOAL_RESTORE);
    if (!run->settings->brief) {
        drop_tables(run);
        print_outcome("first copy", run_connector(run, "sync", "--once"));
        putchar('\n');
        print_outcome("verify", run_connector(run, "verify", NULL));
        putchar('\n');
    }
    target_stop(&run->server);
}

static void measure(const struct settings *settings, const char *url)
{
    struct run run = {settings};
    int64_t version;
    check(&run, database_init(&run.database, url, getenv("HOTSHELF_DB_PASSWORD"), DATABASE_WRITE) &&
                    schema_read_version(&run.database, &version));
    if (version != 0)
        bench_fail("%s has a mirror, whose tables the benchmark would drop", run.database.place);
    printf("\n%.*s, %u grants:\n", (int)strcspn(url, ":"), url, settings->users);
    target_move_to(ANY_CORE);
    measure_sync(&run);
    measure_rest(&run);
    drop_tables(&run);
    database_free(&run.database);
}

void sql_bench(const struct settings *settings)
{
    if (settings->database_count == 0)
        puts("\nThe suite sql is left out, as it needs --db.");
    for (size_t i = 0; i < settings->database_count; i++)
        measure(settings, settings->databases[i]);
}
