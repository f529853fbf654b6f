/*
 * Attached reads beside a busy writer that is frozen, killed, or allowed to lap them.
 *
 * The writes are a seeded stream: step k adds a positive amount to one member of a board, then to
 * the same member of a sorted set, then claims a coupon for it. The sum of a ranking's scores thus
 * says how many steps it has seen, and a model taken to that step must agree with it row for row.
 */
#include "support/servers.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <unistd.h>

TestSuite(snapshot, .timeout = 300);

#define WORD(text) hotshelf_arg(hotshelf_str(text))

enum { MEMBERS = 8000, PIPELINE = 600 };
enum domain { BOARD, ZSET, COUPON, DOMAINS };

struct step {
    uint32_t member, amount;
};

static struct step step_at(uint64_t seed, uint64_t k)
{
    struct random random = random_from((seed + k) * UINT64_C(0x9e3779b97f4a7c15) >> 16);
    uint64_t known = 50 + k / 4; /* members keep arriving, so that indexes and trees grow */
    uint32_t member = random_below(&random, known < MEMBERS ? known : MEMBERS);
    return (struct step){member, 1 + random_below(&random, 3)};
}

struct writer {
    hotshelf *handle;
    uint64_t seed;
    uint64_t domains;
    _Atomic uint64_t acknowledged; /* writes, of which a step has one in each domain */
    atomic_bool stopping;
    pthread_t thread;
};

static int send_write(const struct writer *writer, uint64_t number)
{
    struct step step = step_at(writer->seed, number / writer->domains);
    if (number % writer->domains == BOARD)
        return send_line(writer->handle, "BOARD.RECORD b %05u METRICS score %u", step.member,
                         step.amount);
    if (number % writer->domains == ZSET)
        return send_line(writer->handle, "ZINCRBY z %u %05u", step.amount, step.member);
    return send_line(writer->handle, "COUPON.CLAIM c %05u", step.member);
}

static void *write_until_failure(void *argument)
{
    struct writer *writer = argument;
    for (uint64_t sent = writer->acknowledged; !writer->stopping;) {
        while (sent < writer->acknowledged + PIPELINE)
            if (send_write(writer, sent++))
                return NULL;
        for (int i = 0; i < PIPELINE / 3; i++, writer->acknowledged++) {
            int result = hotshelf_flush(writer->handle);
            result = result ? result : hotshelf_receive(writer->handle, NULL);
            if (result > 0)
                abort();
            if (result < 0)
                return NULL;
        }
    }
    return NULL;
}

static void start_writer(struct writer *writer, const struct test_server *server)
{
    writer->handle = server_connect(server);
    /* From its first instruction: a signal that stalls the reader must never find this thread. */
    sigset_t all;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);
    REQUIRE(pthread_create(&writer->thread, &attributes, write_until_failure, writer) == 0);
    pthread_attr_destroy(&attributes);
}

static void join_writer(struct writer *writer)
{
    pthread_join(writer->thread, NULL);
    hotshelf_close(writer->handle);
}

/* It only moves forward, so a read that goes back in time fails too. */
struct model {
    uint64_t seed, steps, sum;
    uint32_t members;
    uint32_t scores[MEMBERS], counts[MEMBERS];
    uint64_t last_steps[MEMBERS];
};

static void take_step(struct model *model)
{
    struct step step = step_at(model->seed, model->steps++);
    model->members += model->counts[step.member]++ == 0;
    model->scores[step.member] += step.amount;
    model->last_steps[step.member] = model->steps;
    model->sum += step.amount;
}

static struct step read_row(enum domain domain, const hotshelf_value *row)
{
    const hotshelf_value *cells = row->list.items + (domain == BOARD);
    char name[6] = "";
    REQUIRE(cells[0].bytes.size == 5);
    memcpy(name, cells[0].bytes.data, 5);
    struct step read = {(uint32_t)strtoul(name, NULL, 10), domain == BOARD
                                                               ? (uint32_t)cells[1].decimal.units
                                                               : (uint32_t)cells[1].real};
    REQUIRE(read.member < MEMBERS);
    return read;
}

/* Every other time, between two more reads that share its view. */
static hotshelf_items read_ranking(hotshelf *reader, enum domain domain)
{
    static uint32_t calls[DOMAINS];
    if (calls[domain]++ % 2)
        return expect_ok(reader,
                         domain == BOARD ? "BOARD.TOP b 99999" : "ZREVRANGE z 0 -1 WITHSCORES")
            ->list;
    const hotshelf_value top[] = {WORD("b"), WORD("99999")};
    const hotshelf_value range[] = {WORD("z"), WORD("0"), WORD("-1"), WORD("WITHSCORES")};
    const hotshelf_value nobody[] = {WORD("z"), WORD("nobody")};
    hotshelf_read reads[] = {{"ZRANK", nobody, 2}, {"BOARD.TOP", top, 2}, {"ZSCORE", nobody, 2}};
    if (domain == ZSET)
        reads[1] = (hotshelf_read){"ZREVRANGE", range, 4};
    REQUIRE(hotshelf_read_many(reader, reads, 3) == 0 && reads[1].status == 0);
    REQUIRE(reads[0].reply->type == HOTSHELF_NULL && reads[2].reply->type == HOTSHELF_NULL);
    return reads[1].reply->list;
}

static void check_ranking(hotshelf *reader, enum domain domain, struct model *model)
{
    hotshelf_items rows = read_ranking(reader, domain);
    uint64_t sum = 0;
    for (size_t i = 0; i < rows.count; i++)
        sum += read_row(domain, &rows.items[i]).amount;
    while (model->sum < sum)
        take_step(model);
    REQUIRE(model->sum == sum && model->members == rows.count);

    struct step before = {0, UINT32_MAX};
    for (size_t i = 0; i < rows.count; i++) {
        struct step row = read_row(domain, &rows.items[i]);
        bool tie_in_order = domain == BOARD
                                ? model->last_steps[before.member] < model->last_steps[row.member]
                                : before.member > row.member;
        REQUIRE(row.amount == model->scores[row.member]);
        REQUIRE(row.amount < before.amount || (row.amount == before.amount && tie_in_order));
        before = row;
    }
}

/* With the writer at a standstill, separate reads must all show one instant. Returns its writes. */
static uint64_t check_everything(hotshelf *reader, struct model models[DOMAINS],
                                 struct random *random)
{
    check_ranking(reader, BOARD, &models[BOARD]);
    check_ranking(reader, ZSET, &models[ZSET]);
    uint64_t issued =
        (uint64_t)hotshelf_field(expect_ok(reader, "COUPON.INFO c"), "issued")->integer;
    while (models[COUPON].steps < issued)
        take_step(&models[COUPON]);
    REQUIRE(models[COUPON].steps == issued && models[BOARD].steps <= issued + 1);
    REQUIRE(models[BOARD].steps >= models[ZSET].steps && models[ZSET].steps >= issued);

    for (int sample = 0; sample < 5 && issued > 0; sample++) {
        uint32_t member = step_at(models->seed, random_below(random, issued)).member;
        hotshelf_items grants = expect_ok(reader, "COUPON.WALLET %05u", member)->list;
        REQUIRE(grants.count == models[COUPON].counts[member]);
        REQUIRE((uint64_t)hotshelf_field(&grants.items[grants.count - 1], "id")->integer ==
                models[COUPON].last_steps[member]);

        int64_t rank = 1;
        const struct model *board = &models[BOARD];
        for (uint32_t other = 0; other < MEMBERS; other++)
            rank += board->scores[other] > board->scores[member] ||
                    (board->scores[other] == board->scores[member] &&
                     board->last_steps[other] < board->last_steps[member]);
        REQUIRE(hotshelf_field(expect_ok(reader, "BOARD.RANK b %05u", member), "rank")->integer ==
                rank);
        char name[6];
        snprintf(name, sizeof name, "%05u", member);
        hotshelf_read read = {"BOARD.RANK", (hotshelf_value[]){WORD("b"), WORD(name)}, 2};
        REQUIRE(hotshelf_read_many(reader, &read, 1) == 0 && read.status == 0);
        REQUIRE(hotshelf_field(read.reply, "rank")->integer == rank);
    }
    return models[BOARD].steps + models[ZSET].steps + issued;
}

static struct model *set_up(struct test_server *server, hotshelf **reader, uint64_t seed)
{
    server_start(server);
    *reader = server_attach(server);
    expect_ok(*reader, "BOARD.DEFINE b SCALE 0");
    expect_ok(*reader, "COUPON.DEFINE c STOCK 999999999 AMOUNT 1 PERUSER 99999");
    struct model *models = calloc(DOMAINS, sizeof *models);
    for (size_t i = 0; i < DOMAINS; i++)
        models[i].seed = seed;
    return models;
}

static void freeze_at_random(const char *ack, uint64_t seed)
{
    struct random random = random_from(seed);
    struct test_server server = server_prepare("512M", ack);
    hotshelf *reader;
    struct model *models = set_up(&server, &reader, seed);
    struct writer writer = {.seed = seed, .domains = DOMAINS};
    start_writer(&writer, &server);
    for (uint32_t freeze = 0; freeze < 300 || writer.acknowledged < 30000; freeze++) {
        check_ranking(reader, freeze % 2, &models[freeze % 2]); /* while it runs, too */
        usleep(random_below(&random, 3000));
        server_freeze(&server);
        uint64_t acknowledged = writer.acknowledged;
        REQUIRE(check_everything(reader, models, &random) >= acknowledged);
        server_thaw(&server);
    }
    writer.stopping = true;
    join_writer(&writer);
    hotshelf_close(reader);
    free(models);
    server_remove(&server);
}

Test(snapshot, reads_are_right_while_the_server_is_frozen_at_random_instants)
{
    freeze_at_random("disk", random_seed(__func__));
}

Test(snapshot, reads_are_right_while_an_unsynced_server_is_frozen_at_random_instants)
{
    freeze_at_random("memory", random_seed(__func__));
}

Test(snapshot, kills_at_random_instants_lose_nothing_acknowledged_or_seen)
{
    enum { DIRECTORIES = 25, KILLS = 8 };
    uint64_t seed = random_seed(__func__);
    struct random random = random_from(seed);
    for (uint64_t directory = 0; directory < DIRECTORIES; directory++) {
        struct test_server server = server_prepare("512M", "disk");
        hotshelf *reader;
        struct model *models = set_up(&server, &reader, seed + directory);
        struct writer writer = {.seed = seed + directory, .domains = DOMAINS};
        for (int kill = 0; kill < KILLS; kill++) {
            uint64_t before = writer.acknowledged;
            start_writer(&writer, &server);
            while (writer.acknowledged == before)
                usleep(100);
            usleep(random_below(&random, 8000));
            server_kill(&server);
            join_writer(&writer);
            REQUIRE(hotshelf_server_liveness(reader) == HOTSHELF_GONE);
            REQUIRE(check_everything(reader, models, &random) >= writer.acknowledged);

            server.port = 0;
            server_start(&server);
            uint64_t recovered = check_everything(reader, models, &random);
            REQUIRE(recovered >= writer.acknowledged);
            writer.acknowledged = recovered;
        }
        cr_assert_eq(hotshelf_count(reader, HOTSHELF_ATTACHMENTS), 1 + KILLS);
        hotshelf_close(reader);
        free(models);
        server_remove(&server);
    }
}

/* A signal handler holds the reader in mid-read, for as many writes as it takes to lap it. */
static struct writer lapping_writer;
static volatile sig_atomic_t stalls_left;

static void set_alarm(suseconds_t microseconds)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = microseconds}, NULL);
}

static void stall(int signal_number)
{
    (void)signal_number;
    for (uint64_t until = lapping_writer.acknowledged + 15000; lapping_writer.acknowledged < until;)
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    if (--stalls_left > 0)
        set_alarm(60);
}

Test(snapshot, a_lapped_reader_tries_again_then_asks_the_server_and_is_never_wrong)
{
    uint64_t seed = random_seed(__func__);
    struct random random = random_from(seed);
    struct test_server server = server_prepare("16M", "memory");
    hotshelf *reader;
    struct model *models = set_up(&server, &reader, seed);
    lapping_writer = (struct writer){.seed = seed, .domains = 2};
    start_writer(&lapping_writer, &server);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = stall}, NULL);
    for (uint32_t read = 0; hotshelf_count(reader, HOTSHELF_FORWARDED_READS) < 3 ||
                            hotshelf_count(reader, HOTSHELF_LAPPED_READS) <
                                10 + 3 * hotshelf_count(reader, HOTSHELF_FORWARDED_READS);
         read++) {
        cr_assert_lt(read, 1000, "the reader is not being lapped");
        stalls_left = read % 5 == 4 ? 5 : 1;
        set_alarm(5 + random_below(&random, 100));
        check_ranking(reader, read % 2, &models[read % 2]);
        stalls_left = 0;
        set_alarm(0);
    }
    lapping_writer.stopping = true;
    join_writer(&lapping_writer);
    hotshelf_close(reader);
    free(models);
    server_remove(&server);
}
