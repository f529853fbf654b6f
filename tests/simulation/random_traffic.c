#include "simulation/system.h"
#include "simulation/traces.h"
#include "simulation/world.h"

#define SHIFT_METRICS "METRIC a sum METRIC w sum WINDOW 4h 1h METRIC c last CARRY"
#define SHIFT_CALENDAR "PERIOD day STARTS 4h GRACE 1h KEEP 3"

/*
 * In a pattern, #N is a number below N, and <N a time within N seconds. *N repeats the next words,
 * up to a semicolon, N times. @ is a user, and $ one of that user's grants. ? is a user's ticket.
 * % is the doomed user of traces.h, and ! is that user for the last time.
 */
static const struct {
    uint32_t weight;
    const char *pattern;
} requests[] = {
    {3, "TODO.DEFINE k#2 ONEXPIRE block BLOCKS grab,rest KEEP #9s RATE 50 NODES a,b"},
    {3, "TODO.DEFINE k#2 LEVEL timed TTL 2s ONEXPIRE close PRIORITY #5 KEEP #9h QUIET 1s"},
    {20, "TODO.ADD @ k#2 r#12 DUE <5 DATA d#999 REOPEN"},
    {6, "TODO.UPDATE @ k#2 r#12 DUE <90000 PRIORITY #9"},
    {6, "TODO.CLOSE @ k#2 r#12 REASON why#9 CREATE"},
    {3, "TODO.PUT @ k#2 r#12 STATE closed VERSION 7 REASON why#9 DATA d#999"},
    {3, "TODO.PUT @ k#2 r#12 DUE 1 VERSION 3"},
    {2, "TODO.PUT @ k#2 r#12 DUE 1 ESCALATED"},
    {2, "TODO.PUT @ k#2 r#12 DUE 1 ESCALATED BASELEVEL timed"},
    {6, "TODO.SYNC @ k0 ? 2 s#2 <9 a t#2 <9000 -"},
    {1, "TODO.PAUSE k#2"},
    {2, "TODO.RESUME k#2"},
    {1, "TODO.PAUSE k#2 GATE"},
    {1, "TODO.DEFINE k0 SYNC add KEEP #9h"},
    {2, "TODO.DEFINE k0 SETTLE #3s KEEP #9h"},
    {1, "TODO.DROP k#3"},
    {3, "TODO.ADD % k#2 %-r#3 DUE <90000 DATA for-%"},
    {1, "TODO.SYNC.BEGIN % k#2 FORCE"},
    {2, "BOARD.RECORD hot % METRICS a #2"},
    {2, "BOARD.RECORD shift % GROUP g#9 METRICS a #5 w 1 c #3"},
    {1, "BOARD.SET shift % PERIOD 2027-01-1#9 AMEND METRICS a #9"},
    {1, "BOARD.BAN shift %"},
    {3, "COUPON.CLAIM c#3 % ID by-%"},
    {1, "COUPON.PUT c#3 % GRANT 7#9 STATE used ORDER for-%"},
    {1, "COUPON.BLOCK %"},
    {1, "USER.ERASE !"},
    {3, "BOARD.DEFINE daily METRIC a sum METRIC b max SCORE a*#4+b PERIOD day GRACE 3h KEEP 2"},
    {3, "BOARD.DEFINE hot TIES member METRIC a sum WINDOW 9s 1s METRIC b last SCORE a-b*#3"},
    {2, "BOARD.DEFINE pace ORDER asc METRIC a sum WINDOW 6h 2h METRIC b last SCORE b/(a-#3) "
        "ZONE Asia/Kolkata"},
    {8, "BOARD.RECORD pace m#20 AT <9 METRICS a #2 b #9"},
    {2, "BOARD.REMOVE pace m#20"},
    {1, "BOARD.FREEZE pace 1#9"},
    {25, "BOARD.RECORD daily m#70 GROUP g#3 SEQ feed <1 METRICS a #5 b #9"},
    {3, "BOARD.RECORD pace m#20 AT <1 SEQ job #99 METRICS a 1"},
    {25, "BOARD.RECORD hot m#50 METRICS a #5 b #3"},
    {3, "BOARD.REMOVE daily m#70"},
    {1, "BOARD.FREEZE hot 1#9"},
    {1, "BOARD.THAW hot"},
    {3, "BOARD.DEFINE shift " SHIFT_METRICS " SCORE a+if(w,#3,0)-c " SHIFT_CALENDAR},
    {1, "BOARD.DEFINE shift " SHIFT_METRICS " METRIC d last CARRY METRIC v sum WINDOW 9s 3s "
        "METRIC e max SCORE a+d*#3+v " SHIFT_CALENDAR},
    {20, "BOARD.RECORD shift m#60 GROUP g#9 METRICS a #5 w 1 c #3"},
    {8, "BOARD.RECORD shift m#60 METRICS d #5 v 1 e #9"},
    {3, "BOARD.SET shift m#90 METRICS c #9"},
    {9, "BOARD.SET shift m#60 PERIOD 2027-01-1#9 AMEND METRICS a #9"},
    {3, "BOARD.REMOVE shift m#60 PERIOD 2027-01-1#9 AMEND"},
    {2, "BOARD.BAN shift m#20"},
    {4, "BOARD.UNBAN shift m#20"},
    {2, "BOARD.FREEZE shift ALL"},
    {1, "BOARD.THAW shift"},
    {3, "BOARD.STAGE.BEGIN shift load"},
    {2, "BOARD.STAGE.BEGIN shift load PERIOD 2027-01-1#9 AMEND"},
    {12, "BOARD.STAGE shift load 1 m#90 GROUP g#9 METRICS a #9 c #9"},
    {12, "BOARD.STAGE shift load 2 m#90 METRICS a #9"},
    {12, "BOARD.STAGE.SWAP shift load #3"},
    {1, "BOARD.STAGE.DROP shift load"},
    {10, "ZADD z#3 #20 m#90"},
    {3, "ZADD z#3 *70 #20 m#90;"},
    {3, "ZREM z#3 *9 m#90;"},
    {2, "ZPOPMIN z#3 #50"},
    {2, "PEXPIREAT z#3 <20"},
    {1, "RENAME z#3 z#3"},
    {2, "ZUNIONSTORE z#3 2 z0 z1"},
    {1, "ZINTERSTORE z#3 2 z#3 z#3 WEIGHTS #3 1"},
    {1, "ZDIFFSTORE z#3 2 z#3 z#3"},
    {1, "ZRANGESTORE z#3 z#3 #9 -#9"},
    {1, "ZMPOP 2 z#3 z#3 MAX COUNT 1#9"},
    {4, "COUPON.DEFINE c#3 STOCK 1#99 PERCENT 15 CAP 9 PERUSER 99 PERDAY 9 VALID 6s KEEP #5s"},
    {2, "COUPON.DEFINE c#3 STOCK 1#99 PERCENT 15 CAP 9 PERUSER 99 END <9000 KEEP #3h DATA d#9"},
    {20, "COUPON.CLAIM c#3 @ ID q#99"},
    {2, "COUPON.GIVE c#3 USERS *3 @;"},
    {1, "COUPON.DEFINE long#2 STOCK 999999 AMOUNT 1 PERUSER 9999 VALID 1#9h KEEP #3d"},
    {4, "COUPON.CLAIM long#2 x0 ID q#99"},
    {1, "COUPON.DEFINE sale#2 STOCK 999 AMOUNT 1 PERUSER 9 END <9000 KEEP #2h"},
    {1, "COUPON.SCOPE sale#2 STORES 1 s#4"},
    {3, "COUPON.CLAIM sale#2 @"},
    {1, "TODO.SYNC.BEGIN y#9 k#2 FORCE"},
    {8, "COUPON.HOLD @ o#3 FOR 2s GRANTS $"},
    {8, "COUPON.USE @ o#3 GRANTS $"},
    {3, "COUPON.RELEASE @ o#3 GRANTS $"},
    {10, "COUPON.REFUND @ o#3 GRANTS $"},
    {2, "COUPON.SCOPE c#3 STORES 2 *2 s#4; PRODUCTS 2 *2 p#3;"},
    {1, "COUPON.SCOPE c#3 STORES ALL"},
    {4, "COUPON.INCLUDE c#3 s#4 p#3"},
    {4, "COUPON.EXCLUDE c#3 s#4 p#3"},
    {1, "COUPON.INCLUDE c#3 * p#3"},
    {1, "COUPON.EXCLUDE c#3 * p#3"},
    {1, "COUPON.INCLUDE c#3 s#4 *"},
    {1, "COUPON.EXCLUDE c#3 s#4 *"},
    {5, "COUPON.OWNER c#3 tenant#2"},
    {1, "COUPON.PAUSE c#3"},
    {3, "COUPON.RESUME c#3"},
    {3, "COUPON.DROP c#3"},
    {1, "COUPON.DEFINE sale#2 STOCK 999 AMOUNT 1 PERUSER 9 KEEP #2h STACK g#2 AUDIENCE push"},
    {3, "COUPON.REVOKE @ GRANTS $"},
    {3, "COUPON.EXPIRE c#3 <9"},
    {1, "COUPON.EXPIRE c#3 0"},
    {1, "COUPON.EXPIRE long#2 <9000"},
    {1, "COUPON.BLOCK @ FOR 1#9s"},
    {3, "COUPON.UNBLOCK @"},
    {4, "COUPON.PUT c#3 @ GRANT 9000000000000000#20 EXPIRES <9 UPDATE"},
    {2, "COUPON.PUT c#3 @ GRANT 9000000000000000#20 STATE held ORDER o#3 UNTIL <3 UPDATE"},
    {2, "COUPON.PUT c#3 @ GRANT 9000000000000000#20 STATE used ORDER o#3 UPDATE"},
    {1, "COUPON.PUT sale#2 @ STATE used ENDED 1 ID q#99"},
    {2, "COUPON.PUT long#2 x0 GRANT 8000000000000000#999 CLAIMED #999 EXPIRES <9000"},
    {1, "COUPON.PUTCOUNT c#3 #20 USER @ DAY <1 0"},
    {1, "COUPON.PUTCOUNT sale#2 9#9 DAY <1 #9 USED #9"},
    {2, "EVENTS.ACK todo reader#3 #90"},
    {5, "EVENTS.FORGET todo reader#3"},
    {1, "COUPON.PUT c#3 @ GRANT 8#99 STATE expired FORGOTTEN"},
    {2, "COUPON.PUTREFUND @ 7#9 o#3 1"},
    {4, "SOURCE.SEEK s#2 p#2 0"},
    {3, "SOURCE.APPLY s#2 p#2 0 9 1 4 ZINCRBY z0 1 m#20 2 6 BOARD.RECORD hot m#50 METRICS a 1"},
    {3, "SOURCE.REJECT s#2 p#40 0 #9 why#99 KEY k VALUE v#999"},
    {2, "SOURCE.REPLAY s#2 1 4 ZINCRBY z0 1 m#20"},
    {1, "SOURCE.DISCARD s#2 2 4 1#9"},
    {1, "SOURCE.DROP s#3"},
};

/* Large enough to be done in the background, where a checkpoint or a crash finds it half done. */
static const char *const big_requests[] = {
    "ZADD big *1300 #99 m#9999;",
    "ZUNIONSTORE sum 3 big big z0",
    "ZINTERSTORE sum 3 big big big WEIGHTS 1 -#3 1",
    "ZDIFFSTORE sum 4 big z0 sum sum",
    "FLUSHDB",
    "USER.ERASE @",
    "ZREMRANGEBYRANK big 5 -#20",
    "DEL big sum",
    "COUPON.SCOPE c#3 STORES 330 *330 s#3000; PRODUCTS 2 *2 p#3;",
    "BOARD.DROP hot",
    "BOARD.DROP shift",
    "COUPON.GIVE long#2 USERS *270 x0;", /* this is only large, to give a wallet an index */
};

_Static_assert(COUNT_OF(requests) + COUNT_OF(big_requests) <= TRAFFIC_PATTERNS_MAX,
               "room for each");

const char *traffic_pattern(size_t number)
{
    if (number < COUNT_OF(requests))
        return requests[number].pattern;
    number -= COUNT_OF(requests);
    return number < COUNT_OF(big_requests) ? big_requests[number] : NULL;
}

struct expansion {
    struct world *world;
    struct buffer text;
    uint32_t user;
};

static int64_t pick_grant(struct expansion *expansion)
{
    struct world *world = expansion->world;
    world_call(world, "COUPON.WALLET x%u STATE all", expansion->user);
    const hotshelf_value *grants = answer_decode(&world->answer);
    if (grants->list.count == 0)
        return 1;
    size_t from_end = world_below(world, MIN(grants->list.count, 3));
    return answer_field(&grants->list.items[grants->list.count - 1 - from_end], "id")->integer;
}

static int64_t take_ticket(struct expansion *expansion)
{
    struct world *world = expansion->world;
    if (world_call(world, "TODO.SYNC.BEGIN x%u k0 NODE a", expansion->user))
        return 1;
    const hotshelf_value *ticket = answer_field(answer_decode(&world->answer), "ticket");
    return ticket->type == HOTSHELF_INTEGER ? ticket->integer : 1;
}

/* A request that is waiting could bring the name back, so then another user is erased. */
static uint32_t take_doomed(struct traffic *traffic)
{
    for (size_t i = 0; i < TRAFFIC_CLIENTS; i++)
        if (traffic->clients[i].line.text &&
            strchr(traffic_pattern(traffic->clients[i].pattern), '%'))
            return 9999;
    return traffic->doomed++;
}

/* Returns where it stopped: at the end, or at a semicolon. */
static const char *expand(struct expansion *expansion, const char *at)
{
    struct world *world = expansion->world;
    struct buffer *text = &expansion->text;
    while (*at && *at != ';') {
        char *next;
        uint64_t bound = strtoul(at + 1, &next, 10);
        bool repeats = *at == '*' && at[-1] == ' ' && bound > 0;
        if (*at == '#') {
            buffer_printf(text, "%u", world_below(world, bound));
        } else if (*at == '<') {
            buffer_printf(text, "%" PRId64,
                          engine_now_ms(&world->engine) + world_below(world, bound * 1000));
        } else if (repeats) {
            for (text->size--; bound > 0; bound--)
                at = expand(expansion, next);
            next = (char *)at + 1;
        } else {
            next = (char *)at + 1;
            if (*at == '@')
                buffer_printf(text, "x%u", expansion->user = world_below(world, TRAFFIC_USERS));
            else if (*at == '%' || *at == '!')
                buffer_printf(text, DOOMED_PREFIX "%04u",
                              *at == '%' ? world->traffic.doomed : take_doomed(&world->traffic));
            else if (*at == '$' || *at == '?')
                buffer_printf(text, "%" PRId64, (*at == '$' ? pick_grant : take_ticket)(expansion));
            else
                buffer_printf(text, "%c", *at);
        }
        at = next;
    }
    return at;
}

static size_t choose_pattern(struct world *world)
{
    if (world_below(world, 150) == 0)
        return COUNT_OF(requests) + world_below(world, COUNT_OF(big_requests));
    uint32_t total = 0;
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        total += requests[i].weight;
    size_t chosen = 0;
    for (uint32_t rest = world_below(world, total); rest >= requests[chosen].weight; chosen++)
        rest -= requests[chosen].weight;
    return chosen;
}

void traffic_make(struct world *world)
{
    struct traffic_client *client = &world->traffic.clients[world_below(world, TRAFFIC_CLIENTS)];
    if (!client->line.text) {
        struct expansion expansion = {world};
        client->pattern = choose_pattern(world);
        client->failures = system_failures();
        expand(&expansion, traffic_pattern(client->pattern));
        buffer_printf(&expansion.text, "%c", 0);
        line_parse(&client->line, &world->table, expansion.text.data);
        buffer_free(&expansion.text);
        client->wait = (struct wait){0};
        client->line.request.wait = &client->wait;
    } else if (!engine_wait_is_over(&world->engine, &client->wait)) {
        return;
    }
    hotshelf_status status = world_call_line(world, &client->line);
    world_expect(world,
                 status != HOTSHELF_OOM || system_failures() > client->failures || world->fills,
                 "%s got OOM after its wait, though no allocation failed",
                 client->line.request.command->name);
    world->statistics->traffic_accepted[client->pattern] += status == HOTSHELF_OK;
    if (!client->wait.wanted)
        line_free(&client->line);
    client->wait.resumed = true;
    client->wait.wanted = false;
}

void traffic_forget(struct traffic *traffic)
{
    for (size_t i = 0; i < TRAFFIC_CLIENTS; i++)
        line_free(&traffic->clients[i].line);
}
