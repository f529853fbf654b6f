#include "perf/workloads/worst_requests.h"

#define LOTS "STOCK 1000000000 AMOUNT 1 PERUSER 1000000000"
#define LONG_WORDS "[ ^10000 #~400 ]"
#define HUGE_WORD "~4000000"
#define BIG_MEMBERS "[ ^10000 m%~36 ]"
#define COPY_OF_BIG "ZUNIONSTORE copy@ 1 big"
#define UNION_OF_BIG "ZUNIONSTORE sum 2 big big WEIGHTS 1 0.3"
#define GRANTS "w order GRANTS [ ^10000 % ]"
#define FULL_KIND "BLOCKS ~500,~501,~502,~503,~504,~505,~506,~507"

/* It matches nothing, and fails as late as it can from every place in a name of x's. */
#define NASTY_PATTERN                                                                              \
    "*????????????????????????????????????????????????????????????????????????????????????????"    \
    "?????????????????????????????????????????????????????????????????????????????????????????"    \
    "?????????????????????????????????????????????????????????????????????????????y"

const char *const worst_data[] = {
    /* The wallet of w is full, and has the first ids. That of q is the longest that QUOTE takes. */
    "COUPON.DEFINE c " LOTS " VALID 1d KEEP 1d DATA ~4096 ; COUPON.SCOPE c STORES 1 north",
    "10 x COUPON.GIVE c USERS [ ^10000 w ] ; COUPON.GIVE c USERS [ ^5000 q ]",
    "9 x COUPON.GIVE c USERS [ ^10000 v ]",
    "^100000 x COUPON.DEFINE p@ STOCK 1 AMOUNT 1 PRIORITY @ ; ^100000 x COUPON.SCOPE p@ STORES 1 "
    "mall",
    "COUPON.DEFINE wide " LOTS,

    "TODO.DEFINE k LEVEL blocking ; ^9999 x TODO.DEFINE k@~500 " FULL_KIND,
    "^10000 x TODO.ADD t k a@~500 PRIORITY @ DATA ~4096",
    "^10000 x TODO.ADD t k b@~500 PRIORITY @ DATA ~4096",

    "BOARD.DEFINE big ; ^1200000 x BOARD.RECORD big m@~36 METRICS score @",
    "BOARD.DEFINE wide [ 16 METRIC n# sum WINDOW 120h 1h ] SCORE n1+n2*n3+n4",
    "BOARD.DEFINE fed ; ^10000 x BOARD.RECORD fed m SEQ p@~500 1 METRICS score 1",
    "^100000 x BOARD.DEFINE b@",
    "BOARD.DEFINE split ; ^200000 x BOARD.RECORD split m@ GROUP g@~36 METRICS score @",

    "120 x ZADD big [ ^10000 %.1 m%~36 ]",
    "ZADD nasty [ 128 # #~512 ] ; ^100000 x ZADD k@~512 1 m",

    "^1000 x EVENTS.ACK coupon c@~500 1",
    NULL,
};

const struct worst_request worst_requests[] = {
    {"TODO.LIST t STATE all"},
    {"TODO.LIST t LIMIT 1"},
    {"TODO.GATE t drive"},
    {"TODO.GET t k b7~500"},
    {"TODO.KINDS"},
    {"TODO.DEFINE k@~500 PRIORITY 1 " FULL_KIND},
    {"TODO.ADD t k b@~500 DATA ~4096"},
    {"TODO.PUT t k b@~500 DATA ~4096"},
    {"TODO.UPDATE t k b@~500 DATA @~4096"},
    {"TODO.DONE t k a@~500"},
    {"TODO.CLOSE t k b@~500 REASON ~1024"},
    {"TODO.SYNC.BEGIN t k FORCE"},
    {"TODO.SYNC s@ k $s@ ^10000 [ ^10000 b#~380 - - ]",
     .before = "TODO.SYNC s@ k $s@ ^10000 [ ^10000 a#~380 - - ]"},
    {"TODO.PAUSE *"},
    {"TODO.RESUME *"},

    {"BOARD.TOP big 1000000000"},
    {"BOARD.TOP big 1000000000 WITHMETRICS"},
    {"BOARD.GROUPS split"},
    {"BOARD.HISTORY big m7~36"},
    {"BOARD.BAN big m9@~36"},
    {"BOARD.UNBAN big m9@~36"},
    {"BOARD.FREEZE split ALL"},
    {"BOARD.STAGE.BEGIN split load"},
    {"BOARD.STAGE split load 1 ~512 GROUP ~512 METRICS score 1"},
    {"BOARD.STAGE.SWAP split load 1", .is_sent_once = true},
    {"BOARD.STAGE.DROP split load"},
    {"BOARD.AROUND big m7~36 1000000000"},
    {"BOARD.AMONG big MEMBERS [ ^10000 m#00~36 ]"},
    {"BOARD.RANK big m7~36"},
    {"BOARD.RECORD wide @~512 GROUP ~512 METRICS [ 16 n# 1 ]"},
    {"BOARD.SET big m@~36 METRICS score 1"},
    {"BOARD.SKIP fed p7~500 @"},
    {"BOARD.INFO fed"},
    {"BOARD.LIST"},
    {"BOARD.FREEZE big 10000"},
    {"BOARD.REMOVE big m@~36"},
    {"BOARD.THAW big", .before = "BOARD.FREEZE big 10000"},
    {"BOARD.DEFINE big SCORE score+1+@"},
    {"BOARD.DROP big", .is_sent_once = true},

    {"ZRANGE big 0 -1 WITHSCORES"},
    {"ZREVRANGE big 0 -1 WITHSCORES"},
    {"ZRANGEBYSCORE big -inf +inf WITHSCORES"},
    {"ZREVRANGEBYSCORE big +inf -inf WITHSCORES"},
    {"ZSCORE big m7~36"},
    {"ZMSCORE big [ ^10000 m#00~36 ]"},
    {"ZCARD big"},
    {"ZRANK big m7~36 WITHSCORE"},
    {"ZREVRANK big m7~36 WITHSCORE"},
    {"ZCOUNT big -inf +inf"},
    {"ZSCAN big 0 COUNT 1000000000"},
    {"ZSCAN nasty 0 MATCH " NASTY_PATTERN},
    {"SCAN 0 COUNT 1000000000"},
    {"SCAN 0 COUNT 1000000000 MATCH " NASTY_PATTERN},
    {"ZADD big [ ^10000 #@.5 m#00~36 ]"},
    {"ZADD long [ ^10000 1 %~400 ]"},
    {"ZINCRBY big 1000 m@~36"},
    {"ZREM big " BIG_MEMBERS},
    {UNION_OF_BIG, .is_sent_once = true},
    {"ZUNIONSTORE few ^10000 [ ^10000 k#~400 ]"},
    {"ZREMRANGEBYRANK copy@ 1 -1", .before = COPY_OF_BIG, .is_sent_once = true},
    {"ZREMRANGEBYRANK big 0 ^10000"},
    {"ZREMRANGEBYSCORE copy@ 0 500000", .before = COPY_OF_BIG, .is_sent_once = true},
    {"ZPOPMIN sum ^100000"},
    {"ZPOPMAX sum ^100000"},
    {"EXISTS " LONG_WORDS},
    {"TYPE big"},
    {"RENAME a@ b@", .before = "ZADD a@ [ ^10000 1 # ] ; ZADD b@ [ ^10000 1 # ]"},
    {"EXPIRE big 100000@"},
    {"PEXPIRE big 200000000@"},
    {"EXPIREAT big 300000@"},
    {"PEXPIREAT big 400000000@"},
    {"TTL big"},
    {"PTTL big"},
    {"PERSIST big"},
    {"DBSIZE"},
    {"DEL sum [ ^9999 d%~400 ]", .before = "^9999 x ZADD d@~400 1 m"},
    {"UNLINK long [ ^9999 d%~400 ]", .before = "^9999 x ZADD d@~400 1 m"},

    {"COUPON.WALLET w STATE all"},
    {"COUPON.PAGE mall w"},
    {"COUPON.FOR mall PRODUCTS milk"},
    {"COUPON.FOR north PRODUCTS " LONG_WORDS},
    {"COUPON.QUOTE q north LINES [ 10 #~512 100 ]"},
    {"COUPON.LIST"},
    {"COUPON.INFO c"},
    {"COUPON.CLAIM c v ID @~512"},
    {"COUPON.GIVE c ID @~512 USERS [ ^10000 %~400 ]"},
    {"COUPON.HOLD " GRANTS, .is_sent_twice = true},
    {"COUPON.RELEASE " GRANTS, .is_sent_twice = true},
    {"COUPON.USE " GRANTS, .is_sent_twice = true},
    {"COUPON.REFUND " GRANTS, .is_sent_twice = true},
    {"COUPON.SCOPE wide STORES ^100000 [ ^100000 %~30 ]"},
    {"COUPON.EXCLUDE wide * @~512"},
    {"COUPON.INCLUDE wide @~512 *"},
    {"COUPON.DEFINE wide " LOTS " PRIORITY @ DATA ~4096"},
    {"COUPON.STOCK wide 1@"},
    {"COUPON.PAUSE wide ALL"},
    {"COUPON.RESUME wide"},
    {"COUPON.OWNER wide someone"},

    {"EVENTS.READ coupon COUNT ^200000"},
    {"EVENTS.INFO coupon"},
    {"EVENTS.ACK coupon c7~500 1@"},
    {"EVENTS.FORGET coupon c@~500"},

    {"MULTI ; ^50000 x COUPON.CLAIM c e ID @ ; EXEC"},
    {"MULTI ; ^100000 x ZINCRBY big 1 m@~36 ; EXEC"},
    {"MULTI ; " UNION_OF_BIG " ; EXPIRE sum 60 ; ZREVRANGE sum 0 9 ; EXEC"},
    {"MULTI ; " UNION_OF_BIG " ; ZREMRANGEBYRANK sum 0 -101 ; EXEC"},
    /* This one is rolled back, as its replies are too long. */
    {"MULTI ; " UNION_OF_BIG " ; ^4000 x ZRANGE nasty 0 -1 ; 600 x ZRANGE nasty 0 -1 ; EXEC",
     .refusal = "TOO_LARGE"},
    {"MULTI ; ^100000 x ZINCRBY big 1 m@~100 ; DISCARD"},
    {"MULTI"},

    {"PING " HUGE_WORD},
    {"ECHO " HUGE_WORD},
    {"QUIT " LONG_WORDS},
    {"HELLO 2 [ ^4999 SETNAME ~128 ]"},
    {"AUTH someone " HUGE_WORD, .refusal = "WRONGPASS"},
    {"SELECT 0"},
    {"CLIENT LIST", .connections = 10000},
    {"COMMAND DOCS [ ^9999 COUPON.DEFINE ]"},
    {"CONFIG GET [ ^9999 *?*?*?*?*?*?*?*?*?*?*?*?*?*?*?*?*?*?*?*?y ]"},
    {"INFO " LONG_WORDS},
    {"TIME"},
    {"ROLE"},
    {"SLOWLOG GET -1", .is_sent_once = true,
     .before = "CONFIG SET slowlog-max-len 10000 slowlog-log-slower-than 0 ; "
               "^10000 x EXISTS [ 32 ~200 ] ; CONFIG SET slowlog-log-slower-than 10000"},
    {"REPLICAOF NO ONE"},
    {"FAILOVER", .refusal = "ERR"},
    /* A node without etcd refuses these five. */
    {"SENTINEL " LONG_WORDS, .refusal = "ERR"},
    {"SUBSCRIBE [ ^10000 ~64 ]", .refusal = "ERR"},
    {"PSUBSCRIBE [ ^10000 ~64 ]", .refusal = "ERR"},
    {"UNSUBSCRIBE " LONG_WORDS, .refusal = "ERR"},
    {"PUNSUBSCRIBE " LONG_WORDS, .refusal = "ERR"},
    {"MAXSTALENESS none"},
    {"CLOCK.ACCEPT"},
    {"LASTSAVE"},
    {"BGSAVE", .is_sent_once = true},
    {"SAVE", .is_sent_once = true},

    /* These come last, as they take the data away. */
    {"CLOCK.SET 10000000000", .is_sent_once = true},
    {"COUPON.DROP wide ; COUPON.DROP c", .is_sent_once = true},
    {NULL},
};
