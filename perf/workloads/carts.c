#include "perf/workloads/carts.h"

#include "perf/workloads/scripts.h"

#define GRANTS 50
#define LINES 20
#define PRODUCTS 100
#define LISTED 30           /* products, by every second coupon */
#define USERS_PER_CART 2000 /* so the default million users make 500 stores */
#define GROUPS_PER_TYPE 2
#define FEE 600

enum { DEFINE, SCOPE, GIVE, STEPS };

static const char *const types[] = {"product", "store", "redpacket", "shipping"};

static uint32_t count_stores(const struct settings *settings)
{
    return MAX(settings->users / USERS_PER_CART, 1);
}

static hotshelf_value product(uint32_t number)
{
    static char texts[PRODUCTS][NAME_SIZE];
    char *text = texts[number % PRODUCTS];
    return *text ? WORD(text) : bench_name(text, "product:", number % PRODUCTS);
}

static void add(struct load_request *request, hotshelf_value value)
{
    request->args[request->count++] = value;
}

/* The terms of each store's nth coupon. */
struct terms {
    uint32_t turn; /* its place in `types` */
    int64_t amount, percent, min_spend;
    bool has_list;
};

static struct terms terms_of(uint32_t n)
{
    return (struct terms){n / 2 % COUNT_OF(types), 100 + 13 * (int64_t)n,
                          n % 3 == 0 ? 2 + n % 7 : 0, 1500 * (int64_t)(n % 5), n % 2};
}

struct filling {
    const struct side *side;
    int step;
};

/* A peer takes all steps at once. */
static void make_step(void *context, uint64_t serial, struct load_request *request)
{
    const struct filling *filling = context;
    const struct side *side = filling->side;
    uint32_t n = (uint32_t)(serial % GRANTS);
    struct terms terms = terms_of(n);
    hotshelf_value coupon = bench_name(request->names[0], "coupon:", (uint32_t)serial);
    hotshelf_value store = bench_name(request->names[1], "store:", (uint32_t)(serial / GRANTS));
    hotshelf_value user = bench_name(request->names[2], "shopper:", (uint32_t)(serial / GRANTS));
    hotshelf_value group =
        bench_name(request->names[3], "group:", n / 2 % (GROUPS_PER_TYPE * COUNT_OF(types)));
    hotshelf_value id = hotshelf_arg_integer(n + 1);
    if (side->target.peer)
        LOAD_SET(request, "EVALSHA", WORD(side->script), WORD("3"), coupon, store, user, id,
                 hotshelf_arg_integer(terms.turn + 1), hotshelf_arg_integer(terms.amount),
                 hotshelf_arg_integer(100 * terms.percent), hotshelf_arg_integer(terms.min_spend),
                 group);
    else if (filling->step == DEFINE)
        LOAD_SET(request, "COUPON.DEFINE", coupon, WORD("STOCK"), WORD("1"),
                 WORD(terms.percent ? "PERCENT" : "AMOUNT"),
                 hotshelf_arg_integer(terms.percent ? terms.percent : terms.amount), WORD("TYPE"),
                 WORD(types[terms.turn]), WORD("MINSPEND"), hotshelf_arg_integer(terms.min_spend),
                 WORD("STACK"), group, WORD("END"), WORD("2999-01-01T00:00:00Z"));
    else if (filling->step == SCOPE)
        LOAD_SET(request, "COUPON.SCOPE", coupon, WORD("STORES"), WORD("1"), store,
                 WORD("PRODUCTS"), terms.has_list ? hotshelf_arg_integer(LISTED) : WORD("ALL"));
    else
        LOAD_SET(request, "COUPON.PUT", coupon, user, WORD("GRANT"), id, WORD("CLAIMED"), id);
    for (uint32_t i = 0;
         terms.has_list && i < LISTED && (side->target.peer || filling->step == SCOPE); i++)
        add(request, product(7 * n + 3 * i));
}

static void check_step(void *context, uint32_t subject, const hotshelf_value *reply)
{
    (void)context;
    (void)subject;
    VERIFY(value_is(reply, "OK") || value_whole(reply) == 1);
}

/* Over one connection, since a peer's wallet is in order of arrival. */
void carts_fill(struct side *side)
{
    struct target *target = &side->target;
    struct settings in_order = *side->settings;
    in_order.connections = 1;
    in_order.pipeline = 512;
    if (target->peer)
        side->script = target_load_script(target, price_grant_lua);
    for (struct filling filling = {side}; filling.step < (target->peer ? 1 : STEPS); filling.step++)
        load_run(target, &in_order, &(struct load){&filling, make_step, check_step},
                 (uint64_t)count_stores(side->settings) * GRANTS);
    side->script = target->peer ? target_load_script(target, price_lua) : NULL;
    target_settle(target);
}

static int64_t money_of(uint32_t line)
{
    return 199 + 137 * (int64_t)line;
}

static void make_price(void *context, uint64_t serial, struct load_request *request)
{
    (void)serial;
    struct side *side = context;
    request->subject = bench_key(side->settings, side->random, count_stores(side->settings));
    hotshelf_value user = bench_name(request->names[0], "shopper:", request->subject);
    hotshelf_value store = bench_name(request->names[1], "store:", request->subject);
    hotshelf_value fee = hotshelf_arg_integer(FEE);
    if (side->target.peer)
        LOAD_SET(request, "EVALSHA", WORD(side->script), WORD("2"), user, store, fee);
    else
        LOAD_SET(request, "COUPON.PRICE", user, store, WORD("SHIPPING"), fee, WORD("LINES"));
    for (uint32_t line = 0; line < LINES; line++) {
        add(request, product(5 * line));
        add(request, hotshelf_arg_integer(money_of(line)));
    }
}

static uint64_t mix(uint64_t hash, int64_t number)
{
    return hash * 1000003 + (uint64_t)number;
}

/* The stores differ only in their names, so a hash of all else must be the same in every reply. */
static void check_price(void *context, uint32_t store, const hotshelf_value *reply)
{
    static uint64_t first_hash;
    (void)context;
    const hotshelf_value *applied = value_field(reply, 1);
    const hotshelf_value *unused = value_field(reply, 2);
    VERIFY(applied->list.count > COUNT_OF(types) &&
           applied->list.count + unused->list.count == GRANTS);
    int64_t total = 0;
    uint64_t hash = 0;
    for (size_t i = 0; i < GRANTS; i++) {
        bool is_applied = i < applied->list.count;
        const hotshelf_value *row =
            is_applied ? value_field(applied, i) : value_field(unused, i - applied->list.count);
        int64_t id = value_whole(value_field(row, 0));
        VERIFY(bench_number(value_field(row, 1)->bytes, "coupon:", UINT32_MAX) + 1 ==
               (int64_t)store * GRANTS + id);
        int64_t outcome = is_applied ? value_whole(value_field(row, 2))
                                     : (int64_t)value_field(row, 2)->bytes.data[1];
        hash = mix(mix(hash, id), outcome);
        total += is_applied ? outcome : 0;
        for (size_t line = 0; is_applied && line < LINES; line++)
            hash = mix(hash, value_whole(value_field(value_field(row, 3), line)));
    }
    first_hash = first_hash ? first_hash : hash;
    VERIFY(hash == first_hash && total == value_whole(value_field(reply, 0)));
}

struct load carts_load(const struct settings *settings)
{
    return (struct load){
        .make = make_price, .check = check_price, .unchanging = count_stores(settings)};
}
