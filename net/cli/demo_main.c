/* A made-up city at work. Every name in it begins with "demo-", so it touches nobody's data. */
#include "engine/values/topic.h"
#include "net/cli/cli.h"
#include "net/client/shards/routing.h"
#include "net/io/time.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/pipeline.h"
#include "net/toolkit/words.h"

#include <glib.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#define TICK_MS 20
#define SALE_MS (60 * SECOND_MS) /* the flash sale is stocked again this often */
#define RUSH_MS (15 * SECOND_MS) /* and its rush of claims lasts this long */
#define SHOPPERS_PER_COURIER 10
#define STORES 200

struct city {
    struct pipeline pipeline;
    GRand *random;
    int32_t couriers, rate;
    int64_t duration_ms;
    uint32_t run; /* makes this run's order ids unique */
    uint64_t orders;
    bool is_rushing, is_waiting;
    GPtrArray *follow_ups; /* commands to send because of replies */
};

/* What to do with a command's reply. A courier's number goes with it, in the tag's upper half. */
enum purpose { MUST_WORK, MAY_FAIL, CHECKS_OUT, RECONCILES };

static const char *const districts[] = {"harbour",   "old-town", "university",
                                        "riverside", "airport",  "hillside"};

static const char *const definitions[] = {
    "BOARD.DEFINE demo-today METRIC orders sum METRIC on_time sum METRIC complaints sum SCALE 1 "
    "PERIOD day KEEP 2 SCORE min(orders,50)*2+max(0,orders-50)*1.5+on_time/orders*70-complaints*10",
    "BOARD.DEFINE demo-last-5-minutes METRIC orders sum WINDOW 5m 10s SCALE 0",
    "TODO.DEFINE demo-licence LEVEL blocking BLOCKS grab KEEP 1m",
    "TODO.DEFINE demo-training LEVEL timed TTL 10m ONEXPIRE block BLOCKS grab KEEP 1m",
    "TODO.DEFINE demo-survey TTL 3m KEEP 1m",
    "TODO.DEFINE demo-fine LEVEL blocking BLOCKS withdraw RATE 20 NODES login,online QUIET 2m "
    "KEEP 1m",
    "COUPON.DEFINE demo-flash-sale STOCK 1 PERCENT 50 CAP 1500 PRIORITY 9 VALID 10m KEEP 5m "
    "PERUSER 3",
    "COUPON.DEFINE demo-free-delivery STOCK 1 AMOUNT 400 TYPE shipping PERUSER 20 VALID 10m "
    "KEEP 5m",
    "COUPON.DEFINE demo-lunch STOCK 1 AMOUNT 500 MINSPEND 2500 PERUSER 20 PERDAY 2 VALID 10m "
    "KEEP 5m",
    "COUPON.DEFINE demo-welcome STOCK 1 AMOUNT 800 TYPE redpacket VALID 30m KEEP 5m",
};

/* `stock` is what each is topped up to, as a multiple of --rate. */
static const struct {
    const char *name;
    double stock;
} coupons[] = {
    {"demo-flash-sale", 3}, {"demo-free-delivery", 9}, {"demo-lunch", 4}, {"demo-welcome", 6}};

static int32_t below(struct city *city, int32_t bound)
{
    return g_rand_int_range(city->random, 0, bound);
}

static bool one_in(struct city *city, int32_t count)
{
    return below(city, count) == 0;
}

/* Some couriers are several times as busy as others. */
static int32_t pick_courier(struct city *city)
{
    int32_t courier;
    do
        courier = below(city, city->couriers) + 1;
    while (below(city, 7) > courier * 5 % 7);
    return courier;
}

static int32_t pick_shopper(struct city *city)
{
    return below(city, city->couriers * SHOPPERS_PER_COURIER) + 1;
}

__attribute__((format(printf, 3, 4))) static void send_line(struct city *city, uint64_t tag,
                                                            const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    hotshelf_value args[STORES + 8];
    size_t count = 0;
    char *rest = line;
    const char *command = strsep(&rest, " ");
    while (rest && count < COUNT_OF(args))
        args[count++] = typed_word(strsep(&rest, " "));
    pipeline_send(&city->pipeline, command, args, count, tag);
}

static void check_out(struct city *city, const hotshelf_value *reply)
{
    hotshelf_grant grant;
    hotshelf_grant_of(reply, &grant);
    g_ptr_array_add(city->follow_ups,
                    g_strdup_printf("COUPON.%s %.*s order-%x-%" PRIu64 " GRANTS %" PRId64,
                                    one_in(city, 4) ? "HOLD" : "USE", (int)grant.user.size,
                                    grant.user.data, city->run, ++city->orders, grant.id));
}

static int take_reply(struct pipeline *pipeline, const hotshelf_value *reply, uint64_t tag)
{
    struct city *city = OWNER_OF(pipeline, struct city, pipeline);
    enum purpose purpose = (uint32_t)tag;
    if (reply->type == HOTSHELF_ERROR) {
        hotshelf_status status =
            status_of_error((struct bytes){reply->bytes.data, reply->bytes.size});
        bool is_fatal = purpose == MUST_WORK || status == HOTSHELF_OOM ||
                        status == HOTSHELF_READONLY || status == HOTSHELF_NOPERM;
        return is_fatal ? (int)status : 0;
    }
    if (purpose == CHECKS_OUT && !one_in(city, 3))
        check_out(city, reply);
    if (purpose == RECONCILES && decoded_integer(reply, "run") == 1)
        g_ptr_array_add(city->follow_ups,
                        g_strdup_printf("TODO.SYNC demo-courier-%" PRIu64 " demo-fine %" PRId64
                                        " %s",
                                        tag >> 32, decoded_integer(reply, "ticket"),
                                        one_in(city, 12) ? "1 parking - 2500" : "0"));
    return 0;
}

static void deliver(struct city *city, int32_t courier, int32_t orders)
{
    int32_t late = orders > 1 ? below(city, orders / 4 + 1) : one_in(city, 4 + courier % 20);
    send_line(city, MUST_WORK,
              "BOARD.RECORD demo-today demo-courier-%d GROUP %s METRICS orders %d on_time %d "
              "complaints %d",
              courier, districts[(size_t)courier % COUNT_OF(districts)], orders, orders - late,
              late && one_in(city, 8));
    if (orders == 1)
        send_line(city, MUST_WORK,
                  "BOARD.RECORD demo-last-5-minutes demo-courier-%d METRICS orders 1", courier);
}

static void add_or_finish_todo(struct city *city, int32_t courier, bool adds)
{
    static const char *const todos[] = {"demo-survey new-app", "demo-survey helmet-size",
                                        "demo-training food-safety", "demo-licence renewal"};
    int32_t which = below(city, 7) / 2;
    send_line(city, MAY_FAIL, adds ? "TODO.ADD demo-courier-%d %s" : "TODO.DONE demo-courier-%d %s",
              courier, todos[which]);
}

static void claim(struct city *city, const char *coupon)
{
    send_line(city, CHECKS_OUT, "COUPON.CLAIM %s demo-shopper-%d", coupon, pick_shopper(city));
}

static void send_read(struct city *city)
{
    int32_t draw = below(city, 100);
    if (draw < 50)
        send_line(city, MUST_WORK, "TODO.GATE demo-courier-%d grab", pick_courier(city));
    else if (draw < 75)
        send_line(city, MUST_WORK, "BOARD.TOP demo-today 10 GROUP %s",
                  districts[below(city, COUNT_OF(districts))]);
    else
        send_line(city, MUST_WORK, "COUPON.PAGE demo-store-%d demo-shopper-%d", below(city, STORES),
                  pick_shopper(city));
}

static void maybe_send_write(struct city *city)
{
    static const char *const nodes[] = {"login", "online", "online", "map"};
    int32_t courier = pick_courier(city);
    int32_t draw = below(city, 100);
    if (draw < 10)
        deliver(city, courier, 1);
    else if (draw < 14)
        add_or_finish_todo(city, courier, draw < 12);
    else if (draw < 18)
        send_line(city, (uint64_t)courier << 32 | RECONCILES,
                  "TODO.SYNC.BEGIN demo-courier-%d demo-fine NODE %s", courier,
                  nodes[below(city, COUNT_OF(nodes))]);
    else if (draw < 28)
        claim(city, coupons[1 + below(city, COUNT_OF(coupons) - 1)].name);
    else if (draw < 58 && city->is_rushing)
        claim(city, coupons[0].name);
}

static void restock(struct city *city)
{
    for (size_t i = 0; i < COUNT_OF(coupons) && pipeline_drain(&city->pipeline); i++) {
        const hotshelf_value *info;
        int64_t wanted = (int64_t)(coupons[i].stock * city->rate);
        if (words_call(city->pipeline.handle, WORDS_OF("COUPON.INFO", coupons[i].name), &info) ==
                0 &&
            decoded_integer(info, "left") <= wanted / 2)
            send_line(city, MAY_FAIL, "COUPON.STOCK %s %" PRId64, coupons[i].name,
                      decoded_integer(info, "issued") + wanted);
    }
}

static void populate(struct city *city)
{
    for (size_t i = 0; i < COUNT_OF(definitions); i++)
        send_line(city, MUST_WORK, "%s", definitions[i]);
    g_autoptr(GString) stores = g_string_new(""); /* under ALL, real stores would offer them */
    for (int store = 0; store < STORES; store++)
        g_string_append_printf(stores, " demo-store-%d", store);
    for (size_t i = 0; i < COUNT_OF(coupons); i++)
        send_line(city, MUST_WORK, "COUPON.SCOPE %s STORES %d%s", coupons[i].name, STORES,
                  stores->str);
    restock(city);
    for (int32_t courier = 1; courier <= city->couriers && !city->pipeline.result; courier++) {
        deliver(city, courier, 2 + below(city, 20) + below(city, 20));
        if (one_in(city, 4))
            add_or_finish_todo(city, courier, true);
    }
    /* So that there is someone to look up. */
    send_line(city, MAY_FAIL, "TODO.ADD demo-courier-1 demo-licence photo");
    send_line(city, MAY_FAIL, "TODO.ADD demo-courier-1 demo-training night-riding REOPEN");
    send_line(city, MAY_FAIL, "COUPON.CLAIM demo-welcome demo-courier-1");
    send_line(city, MAY_FAIL, "COUPON.CLAIM demo-lunch demo-courier-1");
}

static bool drain(struct city *city)
{
    while (pipeline_drain(&city->pipeline) && city->follow_ups->len > 0) {
        g_autoptr(GPtrArray) lines = city->follow_ups;
        city->follow_ups = g_ptr_array_new_with_free_func(g_free);
        for (guint i = 0; i < lines->len; i++)
            send_line(city, MAY_FAIL, "%s", (const char *)lines->pdata[i]);
    }
    return city->pipeline.result == 0;
}

/* Rides out a failover or a restart: the commands that it has cost were only made up. */
static bool carry_on(struct city *city)
{
    struct pipeline *pipeline = &city->pipeline;
    if (!router_may_pass(pipeline->result) && pipeline->result)
        return false;
    if (city->is_waiting != (pipeline->result != 0))
        cli_error(CLI_OK, "%s%s", pipeline->result ? "trying again: " : "at work again",
                  pipeline->result ? pipeline->message : "");
    city->is_waiting = pipeline->result != 0;
    pipeline->result = 0;
    return true;
}

static void run_traffic(struct city *city)
{
    const volatile sig_atomic_t *stopping = cli_catch_stop();
    int64_t start_ms = time_steady_ms();
    double owed = 0;
    for (int64_t age_ms = 0, sales = 1;
         age_ms < city->duration_ms && !*stopping && carry_on(city);) {
        if (age_ms >= sales * SALE_MS) {
            restock(city);
            sales++;
        }
        city->is_rushing = age_ms % SALE_MS < RUSH_MS;
        double swell = 1 + sin((double)age_ms / 7000) / 5;
        owed += swell * city->rate * TICK_MS / SECOND_MS;
        int32_t count = (int32_t)owed;
        owed -= count;
        for (int32_t i = 0; i < count; i++)
            send_read(city);
        drain(city); /* or those reads would wait for the writes' sync */
        for (int32_t i = 0; i < count; i++)
            maybe_send_write(city);
        drain(city);
        usleep((useconds_t)(TICK_MS - (time_steady_ms() - start_ms) % TICK_MS) * 1000);
        age_ms = time_steady_ms() - start_ms;
    }
}

static bool node_has_consumers(hotshelf *handle)
{
    const hotshelf_value *info;
    for (size_t i = 0; i < TOPIC_CHANGE; i++)
        if (words_call(handle, WORDS_OF("EVENTS.INFO", topic_words[i]), &info) == 0 &&
            hotshelf_field(info, "consumers")->list.count > 0)
            return true;
    return false;
}

static bool has_consumers(hotshelf *handle)
{
    const char *const *shards;
    size_t count;
    if (hotshelf_shards(handle, &shards, &count) || count == 0)
        return node_has_consumers(handle);
    bool has_any = false;
    for (size_t i = 0; i < count && !has_any; i++) {
        hotshelf *shard;
        int error = hotshelf_connect_shard(&shard, handle, shards[i]);
        has_any = !error && node_has_consumers(shard);
        if (error && slot_map_is_in_use(&routing_router(handle)->map, i))
            error = cli_error(CLI_UNUSABLE, "cannot tell whether shard %s has consumers: %s",
                              shards[i], hotshelf_message(shard));
        else
            error = 0;
        hotshelf_close(shard);
        if (error) {
            hotshelf_close(handle);
            exit(error);
        }
    }
    return has_any;
}

static hotshelf *read_options(int argc, char **argv, struct city *city)
{
    static const struct option flags[] = {{"couriers", required_argument, NULL, 'c'},
                                          {"rate", required_argument, NULL, 'r'},
                                          {"for", required_argument, NULL, 'f'},
                                          {"despite-consumers", no_argument, NULL, 'd'},
                                          CLI_TARGET_FLAGS,
                                          {0}};
    struct cli_target target = {0};
    bool despite_consumers = false;
    for (int flag; (flag = cli_next_option(&cli_demo, argc, argv, flags)) >= 0;) {
        if (flag == 'c')
            city->couriers = (int32_t)cli_integer("--couriers", 1, 10000000);
        else if (flag == 'r')
            city->rate = (int32_t)cli_integer("--rate", 1, 1000000);
        else if (flag == 'f')
            city->duration_ms = cli_duration("--for");
        else if (flag == 'd')
            despite_consumers = true;
        else
            cli_target_option(&target, flag);
    }
    cli_expect_end(argc, argv);
    hotshelf *handle = cli_target_route_all(&target, NULL);
    /* A tenant cannot see whether others have any. */
    if (despite_consumers || (!target.tenant && !has_consumers(handle)))
        return handle;
    hotshelf_close(handle);
    exit(cli_error(CLI_UNUSABLE,
                   "this server has %s get the demo's made-up events; use another, or give "
                   "--despite-consumers",
                   target.tenant ? "tenants, whose consumers could" : "consumers, which would"));
}

static int demo(int argc, char **argv)
{
    struct city city = {.couriers = 20000, .rate = 1000, .duration_ms = UNSET};
    city.pipeline = (struct pipeline){read_options(argc, argv, &city), take_reply};
    city.random = g_rand_new();
    city.run = g_rand_int(city.random);
    city.follow_ups = g_ptr_array_new_with_free_func(g_free);
    populate(&city);
    if (drain(&city)) {
        cli_error(CLI_OK,
                  "%d couriers are at work, and a flash sale opens each minute. Try "
                  "BOARD.TOP demo-today 10, or look up demo-courier-1 in the console.",
                  city.couriers);
        run_traffic(&city);
    }
    hotshelf_close(city.pipeline.handle);
    g_ptr_array_unref(city.follow_ups);
    g_rand_free(city.random);
    int result = city.pipeline.result;
    return result ? cli_error(result > 0 ? CLI_FAILED : CLI_UNUSABLE, "%s", city.pipeline.message)
                  : CLI_OK;
}

const struct subcommand cli_demo = {
    "demo",
    "Fills a server with a made-up city of couriers and shoppers, and keeps it moving.",
    "hotshelf demo [OPTION]...\n"
    "  --couriers N    (20000)\n"
    "  --rate N        reads a second, with about half as many writes (1000)\n"
    "  --despite-consumers\n"
    "                  run even on a server that has consumers of events, or tenants\n"
    "  --for DURATION  stop after so long, such as 5m, rather than at SIGINT or "
    "SIGTERM\n" CLI_TARGET_USAGE
    "All its names begin with demo-. It leaves its data, and sends events as real traffic does.\n",
    demo,
};
