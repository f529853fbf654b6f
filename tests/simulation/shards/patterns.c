#include "simulation/shards/patterns.h"

#define TOTAL "COUPON.DEFINE total STOCK 2#9 AMOUNT 1 PERUSER 4 KEEP 90d"
#define DAILY "COUPON.DEFINE daily STOCK 999 AMOUNT 1 PERUSER 99 PERDAY 2 KEEP 90d DAYSTOCK "
#define BRIEF "COUPON.DEFINE brief STOCK 1#9 AMOUNT 1#2 PERUSER 3 VALID 1s KEEP #2s"
#define MIXED "BOARD.DEFINE mixed METRIC a sum METRIC c last CARRY METRIC w sum WINDOW 4s 1s "

static const struct pattern patterns[] = {
    {0, BY_MODEL, TOTAL},
    {0, BY_MODEL, DAILY "1#6"},
    {0, BY_MODEL, BRIEF},
    {0, BY_NOBODY, "COUPON.SCOPE total STORES ALL"},
    {0, BY_NOBODY, "TODO.DEFINE k0 LEVEL timed TTL 1s"},
    {0, BY_TWIN, "TODO.DEFINE lasting ONEXPIRE block BLOCKS grab KEEP 9h"},
    {0, BY_TWIN,
     "BOARD.DEFINE days METRIC a sum METRIC b max SCORE a+b PERIOD day GRACE 1h KEEP 2"},
    {0, BY_TWIN, "BOARD.DEFINE hot TIES member METRIC a sum WINDOW 6s 1s METRIC b sum SCORE a+b"},
    {0, BY_NOBODY, MIXED "SCORE a+c+w PERIOD day KEEP 3"},

    {14, BY_MODEL, "COUPON.CLAIM total @ ID q#9"},
    {16, BY_MODEL, "COUPON.CLAIM daily @"},
    {3, BY_MODEL, "COUPON.GIVE daily ID q#3 USERS *2 @;"},
    {2, BY_MODEL, "COUPON.GIVE total USERS @ @"},
    {4, BY_MODEL, "COUPON.CLAIM brief &"},
    {5, BY_MODEL, "COUPON.HOLD @ o#2 FOR 1s GRANTS $"},
    {6, BY_MODEL, "COUPON.USE @ o#2 GRANTS $"},
    {2, BY_MODEL, "COUPON.RELEASE @ o#2 GRANTS $"},
    {5, BY_MODEL, "COUPON.REFUND @ o#2 GRANTS $"},
    {1, BY_MODEL, "COUPON.REVOKE @ GRANTS $"},
    {2, BY_NOBODY, "COUPON.USE & o#2 GRANTS $"},
    {1, BY_NOBODY, "COUPON.BLOCK @ FOR 1s"},
    {1, BY_NOBODY, "COUPON.UNBLOCK @"},

    {8, BY_TWIN, "TODO.ADD @ lasting r#4 DUE <3 DATA d#99 REOPEN"},
    {2, BY_TWIN, "TODO.UPDATE @ lasting r#4 DUE <90000 PRIORITY #9"},
    {3, BY_TWIN, "TODO.DONE @ lasting r#4 CREATE"},
    {4, BY_TWIN, "TODO.SYNC.BEGIN @ lasting FORCE"},
    {4, BY_TWIN, "TODO.SYNC @ lasting ? 2 r#2 <3 a s#2 <9000 -"},
    {2, BY_TWIN, "TODO.GATE @ grab"},
    {5, BY_NOBODY, "TODO.ADD & k#2 r#3 DUE <2 REOPEN"},
    {1, BY_NOBODY, "TODO.SYNC.BEGIN & k#2 FORCE"},

    {8, BY_TWIN, "BOARD.RECORD days m#20 GROUP g#2 METRICS a 1#9 b #9"},
    {3, BY_TWIN, "BOARD.RECORD days m#20 SEQ feed#2 1#30 METRICS a 1"},
    {1, BY_TWIN, "BOARD.REMOVE days m#20"},
    {2, BY_TWIN, "BOARD.BAN days m#6"},
    {2, BY_TWIN, "BOARD.UNBAN days m#6"},
    {3, BY_TWIN, "BOARD.RECORD days m#6 METRICS a 1"},
    {6, BY_TWIN, "BOARD.RECORD hot m#9 METRICS a 1#9 b #9"},
    {6, BY_NOBODY, "BOARD.RECORD mixed m#9 METRICS a #9 c #9 w 1"},
    {1, BY_NOBODY, MIXED "SCORE a*#3+c+w PERIOD day KEEP 3"},
    {1, BY_NOBODY, "BOARD.FREEZE mixed ALL"},
    {1, BY_NOBODY, "BOARD.FREEZE mixed 3"},
    {1, BY_NOBODY, "BOARD.THAW mixed"},
    {1, BY_NOBODY, "BOARD.STAGE.BEGIN mixed load"},
    {2, BY_NOBODY, "BOARD.STAGE mixed load 1 m#9 METRICS a #9 c #9"},
    {2, BY_NOBODY, "BOARD.STAGE.SWAP mixed load 1"},

    {8, BY_TWIN, "ZINCRBY z#3 1#9 m#9"},
    {1, BY_TWIN, "ZADD z0 *70 #20 m#200;"},
    {2, BY_TWIN, "ZREM z#3 *3 m#9;"},
    {1, BY_TWIN, "ZREMRANGEBYRANK z#3 1 #30"},
    {1, BY_TWIN, "ZPOPMIN z#3 2"},
    {1, BY_TWIN, "PEXPIREAT z1 <3"},
    {1, BY_TWIN, "ZUNIONSTORE {z0}sum 2 z0 {z0}sum"},
    {1, BY_TWIN, "RENAME z1 {z1}old"},

    {2, BY_NOBODY, "TODO.ADD % lasting r#3"},
    {2, BY_MODEL, "COUPON.CLAIM daily %"},
    {2, BY_NOBODY, "BOARD.RECORD mixed % METRICS a 1 c 1 w 1"},

    /* The rest change the catalog. */
    {3, BY_MODEL, "COUPON.STOCK total #50"},
    {4, BY_MODEL, "COUPON.STOCK total ="},
    {1, BY_MODEL, TOTAL},
    {2, BY_MODEL, TOTAL " DAYSTOCK 1#9"},
    {3, BY_MODEL, DAILY "1#3"},
    {2, BY_MODEL, DAILY "3"},
    {4, BY_MODEL, BRIEF},
    {4, BY_MODEL, "COUPON.DROP brief"},
    {1, BY_NOBODY, "COUPON.EXPIRE brief <2"},
    {2, BY_MODEL, "COUPON.PAUSE total"},
    {1, BY_MODEL, "COUPON.PAUSE brief ALL"},
    {4, BY_MODEL, "COUPON.RESUME total"},
    {2, BY_MODEL, "COUPON.RESUME brief"},
    {2, BY_NOBODY, "COUPON.SCOPE daily STORES 6 *6 s#9; PRODUCTS 2 *2 p#3;"},
    {2, BY_NOBODY, "COUPON.SCOPE brief STORES 2 *2 s#3;"},
    {1, BY_NOBODY, "COUPON.SCOPE total STORES ALL"},
    {2, BY_NOBODY, "COUPON.EXCLUDE total s#3 p#3"},
    {2, BY_NOBODY, "COUPON.INCLUDE daily s#3 p#3"},
    {1, BY_NOBODY, "COUPON.EXCLUDE daily * p#3"},
    {3, BY_NOBODY, "TODO.DEFINE k#2 LEVEL timed TTL 1s ONEXPIRE close PRIORITY #5 KEEP #3s"},
    {2, BY_NOBODY, "TODO.DEFINE k#2 ONEXPIRE block BLOCKS rest KEEP 9h"},
    {2, BY_NOBODY, "TODO.DROP k#2"},
    {2, BY_NOBODY, "TODO.PAUSE k#2"},
    {2, BY_NOBODY, "TODO.RESUME k#2"},
};

#define CATALOG_PATTERNS 24

_Static_assert(COUNT_OF(patterns) <= PATTERNS_MAX, "room for each");

const struct pattern *pattern_at(size_t number)
{
    return number < COUNT_OF(patterns) ? &patterns[number] : NULL;
}

size_t pattern_choose(struct run *run, bool is_for_catalog)
{
    size_t chosen = is_for_catalog ? COUNT_OF(patterns) - CATALOG_PATTERNS : 0;
    uint32_t total = 0;
    for (size_t i = chosen; i < COUNT_OF(patterns) - (is_for_catalog ? 0 : CATALOG_PATTERNS); i++)
        total += patterns[i].weight;
    for (uint32_t rest = run_below(run, total); rest >= patterns[chosen].weight; chosen++)
        rest -= patterns[chosen].weight;
    return chosen;
}

static void expand_sign(struct run *run, GString *out, char sign, uint32_t *user)
{
    struct workload *workload = &run->workload;
    if (sign == '@' || sign == '&') {
        *user = sign == '@' ? run_below(run, LASTING_USERS)
                            : LASTING_USERS + run_below(run, USERS - LASTING_USERS);
        g_string_append_printf(out, "%c%u", workload_user_letter(*user), *user % LASTING_USERS);
    } else if (sign == '$' || sign == '?') {
        const int64_t *recent = sign == '$' ? workload->grants[*user] : workload->tickets[*user];
        int64_t number = recent[run_below(run, RECENT)];
        g_string_append_printf(out, "%" PRId64, number ? number : MAX(recent[0], 1));
    } else if (sign == '=') {
        g_string_append_printf(out, "%u", workload->total_claims + run_below(run, 4));
    } else if (sign == '%') {
        g_string_append_printf(out, "gone%u", workload->erased + workload->erasure.is_on);
    } else {
        g_string_append_c(out, sign);
    }
}

/* Returns where it stopped: at the end, or at a semicolon. */
static const char *expand(struct run *run, GString *out, const char *at, uint32_t *user)
{
    while (*at && *at != ';') {
        char *next = (char *)at + 1;
        uint64_t bound =
            strchr("#<*", *at) && g_ascii_isdigit(*next) ? strtoul(next, &next, 10) : 0;
        if (bound == 0) {
            expand_sign(run, out, *at, user);
        } else if (*at == '#') {
            g_string_append_printf(out, "%u", run_below(run, bound));
        } else if (*at == '<') {
            g_string_append_printf(out, "%" PRId64, run->wall_ms + run_below(run, bound * 1000));
        } else {
            for (g_string_truncate(out, out->len - 1); bound > 0; bound--)
                at = expand(run, out, next, user);
            next = (char *)at + 1;
        }
        at = next;
    }
    return at;
}

char *pattern_expand(struct run *run, size_t number, uint32_t *user)
{
    GString *out = g_string_new("");
    expand(run, out, patterns[number].text, user);
    return g_string_free(out, false);
}
