// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.util.List;
import java.util.function.Consumer;

/**
 * The reads, for {@link Hotshelf#readMany}.
 */
public final class Reads {
    private Reads() {
    }

    /**
     * TODO.GET: Replies one todo, in any state.
     *
     * @param user The user whose todos these are.
     * @param kind A kind from TODO.DEFINE.
     * @param ref Your id for the todo within its kind.
     */
    public static Read<Todo> todoGet(String user, String kind, String ref) {
        return new Read<>("TODO.GET", new Object[] {user, kind, ref}, reply -> Todo.of(reply));
    }

    /**
     * TODO.LIST: Replies a user's todos, most urgent first: by default the open ones that have started.
     *
     * @param user The user whose todos these are.
     */
    public static Read<List<Todo>> todoList(String user) {
        return new Read<>("TODO.LIST", new Object[] {user}, reply -> Decode.list(reply, item1 -> Todo.of(item1)));
    }

    /**
     * TODO.LIST: Replies a user's todos, most urgent first: by default the open ones that have started.
     *
     * @param user The user whose todos these are.
     * @param options Gives the optional arguments.
     */
    public static Read<List<Todo>> todoList(String user, Consumer<With.TodoList> options) {
        With.TodoList given = new With.TodoList();
        options.accept(given);
        return new Read<>("TODO.LIST", Arguments.flatten(new Object[] {user, given.kind, given.state, given.limit}),
                reply -> Decode.list(reply, item1 -> Todo.of(item1)));
    }

    /**
     * TODO.GATE: Replies the todos that keep a user from an action. An empty list means go ahead.
     *
     * @param user The user whose todos these are.
     * @param action What the user wants to do, as named in a kind's BLOCKS.
     */
    public static Read<List<Todo>> todoGate(String user, String action) {
        return new Read<>("TODO.GATE", new Object[] {user, action}, reply -> Decode.list(reply, item1 ->
                Todo.of(item1)));
    }

    /**
     * TODO.KINDS: Replies every kind, by name, with its definition and its count of open todos.
     */
    public static Read<List<Kind>> todoKinds() {
        return new Read<>("TODO.KINDS", new Object[] {}, reply -> Decode.list(reply, item1 -> Kind.of(item1)));
    }

    /**
     * TODO.EXPLAIN: Replies all of a user's todos, each with what it blocks or why it does not.
     *
     * @param user The user whose todos these are.
     */
    public static Read<Explanation> todoExplain(String user) {
        return new Read<>("TODO.EXPLAIN", new Object[] {user}, reply -> Explanation.of(reply));
    }

    /**
     * TODO.EXPLAIN: Replies all of a user's todos, each with what it blocks or why it does not.
     *
     * @param user The user whose todos these are.
     * @param options Gives the optional arguments.
     */
    public static Read<Explanation> todoExplain(String user, Consumer<With.TodoExplain> options) {
        With.TodoExplain given = new With.TodoExplain();
        options.accept(given);
        return new Read<>("TODO.EXPLAIN", Arguments.flatten(new Object[] {user, given.offset, given.limit}), reply ->
                Explanation.of(reply));
    }

    /**
     * BOARD.TOP: Replies the best n rows, after skipping k.
     *
     * @param board The board's name.
     * @param n The most rows to reply.
     */
    public static Read<List<Row>> boardTop(String board, long n) {
        return new Read<>("BOARD.TOP", new Object[] {board, n}, reply -> Decode.list(reply, item1 -> Row.of(item1)));
    }

    /**
     * BOARD.TOP: Replies the best n rows, after skipping k.
     *
     * @param board The board's name.
     * @param n The most rows to reply.
     * @param options Gives the optional arguments.
     */
    public static Read<List<Row>> boardTop(String board, long n, Consumer<With.BoardTop> options) {
        With.BoardTop given = new With.BoardTop();
        options.accept(given);
        return new Read<>("BOARD.TOP", Arguments.flatten(new Object[] {board, n, given.offset, given.group,
                given.period, given.withmetrics}), reply -> Decode.list(reply, item1 -> Row.of(item1)));
    }

    /**
     * BOARD.RANK: Replies a member's rank, score and metrics.
     *
     * @param board The board's name.
     * @param member The member's name.
     */
    public static Read<Standing> boardRank(String board, String member) {
        return new Read<>("BOARD.RANK", new Object[] {board, member}, reply -> Standing.of(reply));
    }

    /**
     * BOARD.RANK: Replies a member's rank, score and metrics.
     *
     * @param board The board's name.
     * @param member The member's name.
     * @param options Gives the optional arguments.
     */
    public static Read<Standing> boardRank(String board, String member, Consumer<With.BoardRank> options) {
        With.BoardRank given = new With.BoardRank();
        options.accept(given);
        return new Read<>("BOARD.RANK", Arguments.flatten(new Object[] {board, member, given.group, given.period}),
                reply -> Standing.of(reply));
    }

    /**
     * BOARD.AROUND: Replies n rows with the member in the middle.
     *
     * @param board The board's name.
     * @param member The member's name.
     * @param n The most rows to reply, the member's own included.
     */
    public static Read<List<Row>> boardAround(String board, String member, long n) {
        return new Read<>("BOARD.AROUND", new Object[] {board, member, n}, reply -> Decode.list(reply, item1 ->
                Row.of(item1)));
    }

    /**
     * BOARD.AROUND: Replies n rows with the member in the middle.
     *
     * @param board The board's name.
     * @param member The member's name.
     * @param n The most rows to reply, the member's own included.
     * @param options Gives the optional arguments.
     */
    public static Read<List<Row>> boardAround(String board, String member, long n, Consumer<With.BoardAround> options) {
        With.BoardAround given = new With.BoardAround();
        options.accept(given);
        return new Read<>("BOARD.AROUND", Arguments.flatten(new Object[] {board, member, n, given.group, given.period,
                given.withmetrics}), reply -> Decode.list(reply, item1 -> Row.of(item1)));
    }

    /**
     * BOARD.AMONG: Replies the rows of the given members, in order, with their board-wide ranks.
     *
     * @param board The board's name.
     * @param members Up to 10,000 members. Repeats, and those not on the board, are left out.
     */
    public static Read<List<Row>> boardAmong(String board, List<String> members) {
        return new Read<>("BOARD.AMONG", Arguments.flatten(new Object[] {board, Arguments.of("MEMBERS",
                members.toArray())}), reply -> Decode.list(reply, item1 -> Row.of(item1)));
    }

    /**
     * BOARD.AMONG: Replies the rows of the given members, in order, with their board-wide ranks.
     *
     * @param board The board's name.
     * @param members Up to 10,000 members. Repeats, and those not on the board, are left out.
     * @param options Gives the optional arguments.
     */
    public static Read<List<Row>> boardAmong(String board, List<String> members, Consumer<With.BoardAmong> options) {
        With.BoardAmong given = new With.BoardAmong();
        options.accept(given);
        return new Read<>("BOARD.AMONG", Arguments.flatten(new Object[] {board, given.period, given.withmetrics,
                Arguments.of("MEMBERS", members.toArray())}), reply -> Decode.list(reply, item1 -> Row.of(item1)));
    }

    /**
     * BOARD.HISTORY: Replies a member's rank and score in each kept period that has it, newest first.
     *
     * @param board The board's name.
     * @param member The member's name.
     */
    public static Read<List<PastStanding>> boardHistory(String board, String member) {
        return new Read<>("BOARD.HISTORY", new Object[] {board, member}, reply -> Decode.list(reply, item1 ->
                PastStanding.of(item1)));
    }

    /**
     * BOARD.HISTORY: Replies a member's rank and score in each kept period that has it, newest first.
     *
     * @param board The board's name.
     * @param member The member's name.
     * @param options Gives the optional arguments.
     */
    public static Read<List<PastStanding>> boardHistory(String board, String member, Consumer<With.BoardHistory>
            options) {
        With.BoardHistory given = new With.BoardHistory();
        options.accept(given);
        return new Read<>("BOARD.HISTORY", Arguments.flatten(new Object[] {board, member, given.limit}), reply ->
                Decode.list(reply, item1 -> PastStanding.of(item1)));
    }

    /**
     * BOARD.GROUPS: Replies each group that has members, and how many, by name.
     *
     * @param board The board's name.
     */
    public static Read<List<Group>> boardGroups(String board) {
        return new Read<>("BOARD.GROUPS", new Object[] {board}, reply -> Decode.list(reply, item1 -> Group.of(item1)));
    }

    /**
     * BOARD.GROUPS: Replies each group that has members, and how many, by name.
     *
     * @param board The board's name.
     * @param options Gives the optional arguments.
     */
    public static Read<List<Group>> boardGroups(String board, Consumer<With.BoardGroups> options) {
        With.BoardGroups given = new With.BoardGroups();
        options.accept(given);
        return new Read<>("BOARD.GROUPS", Arguments.flatten(new Object[] {board, given.period, given.first,
                given.limit}), reply -> Decode.list(reply, item1 -> Group.of(item1)));
    }

    /**
     * BOARD.INFO: Replies a board's definition, its size, its current period and its producers.
     *
     * @param board The board's name.
     */
    public static Read<Board> boardInfo(String board) {
        return new Read<>("BOARD.INFO", new Object[] {board}, reply -> Board.of(reply));
    }

    /**
     * BOARD.LIST: Replies BOARD.INFO for every board, by name.
     */
    public static Read<List<Board>> boardList() {
        return new Read<>("BOARD.LIST", new Object[] {}, reply -> Decode.list(reply, item1 -> Board.of(item1)));
    }

    /**
     * BOARD.LIST: Replies BOARD.INFO for every board, by name.
     *
     * @param options Gives the optional arguments.
     */
    public static Read<List<Board>> boardList(Consumer<With.BoardList> options) {
        With.BoardList given = new With.BoardList();
        options.accept(given);
        return new Read<>("BOARD.LIST", Arguments.flatten(new Object[] {given.first, given.limit}), reply ->
                Decode.list(reply, item1 -> Board.of(item1)));
    }

    /**
     * BOARD.NAMES: Replies the boards' names, sorted.
     */
    public static Read<List<String>> boardNames() {
        return new Read<>("BOARD.NAMES", new Object[] {}, reply -> Decode.list(reply, item1 -> Decode.text(item1)));
    }

    /**
     * BOARD.NAMES: Replies the boards' names, sorted.
     *
     * @param options Gives the optional arguments.
     */
    public static Read<List<String>> boardNames(Consumer<With.BoardNames> options) {
        With.BoardNames given = new With.BoardNames();
        options.accept(given);
        return new Read<>("BOARD.NAMES", Arguments.flatten(new Object[] {given.first, given.limit}), reply ->
                Decode.list(reply, item1 -> Decode.text(item1)));
    }

    /**
     * BOARD.PERIODS: Replies a board's current period, what is frozen, and the ended periods that it keeps.
     *
     * @param board The board's name.
     */
    public static Read<BoardPeriods> boardPeriods(String board) {
        return new Read<>("BOARD.PERIODS", new Object[] {board}, reply -> BoardPeriods.of(reply));
    }

    /**
     * BOARD.PERIODS: Replies a board's current period, what is frozen, and the ended periods that it keeps.
     *
     * @param board The board's name.
     * @param options Gives the optional arguments.
     */
    public static Read<BoardPeriods> boardPeriods(String board, Consumer<With.BoardPeriods> options) {
        With.BoardPeriods given = new With.BoardPeriods();
        options.accept(given);
        return new Read<>("BOARD.PERIODS", Arguments.flatten(new Object[] {board, given.limit}), reply ->
                BoardPeriods.of(reply));
    }

    /**
     * ZSCORE: Replies a member's score.
     *
     * @param key The sorted set's name.
     * @param member A member's name.
     */
    public static Read<Double> zscore(String key, String member) {
        return new Read<>("ZSCORE", new Object[] {key, member}, reply -> Decode.real(reply));
    }

    /**
     * ZMSCORE: Replies several members' scores.
     *
     * @param key The sorted set's name.
     * @param members Up to 10,000 members.
     */
    public static Read<List<Double>> zmscore(String key, List<String> members) {
        return new Read<>("ZMSCORE", Arguments.flatten(new Object[] {key, members.toArray()}), reply ->
                Decode.list(reply, item1 -> Decode.real(item1)));
    }

    /**
     * ZCARD: Replies how many members a sorted set has.
     *
     * @param key The sorted set's name.
     */
    public static Read<Long> zcard(String key) {
        return new Read<>("ZCARD", new Object[] {key}, reply -> Decode.integer(reply));
    }

    /**
     * ZRANK: Replies a member's rank from the lowest score, counting from 0.
     *
     * @param key The sorted set's name.
     * @param member A member's name.
     */
    public static Read<Long> zrank(String key, String member) {
        return new Read<>("ZRANK", new Object[] {key, member}, reply -> Decode.integer(reply));
    }

    /**
     * ZREVRANK: Replies a member's rank from the highest score, counting from 0.
     *
     * @param key The sorted set's name.
     * @param member A member's name.
     */
    public static Read<Long> zrevrank(String key, String member) {
        return new Read<>("ZREVRANK", new Object[] {key, member}, reply -> Decode.integer(reply));
    }

    /**
     * ZCOUNT: Replies how many members have a score between two.
     *
     * @param key The sorted set's name.
     * @param min The lowest score. A ( before it excludes it; -inf and +inf are allowed.
     * @param max The highest score. A ( before it excludes it; -inf and +inf are allowed.
     */
    public static Read<Long> zcount(String key, Object min, Object max) {
        return new Read<>("ZCOUNT", new Object[] {key, min, max}, reply -> Decode.integer(reply));
    }

    /**
     * ZRANGE: Replies the members between two ranks, two scores or two names.
     *
     * @param key The sorted set's name.
     * @param start The first rank, counting from 0; a negative one counts back from the end. With BYSCORE it is a
     * score, and with BYLEX a name.
     * @param stop The last rank, score or name, in the same form. 0 -1 is the whole set.
     */
    public static Read<List<Scored>> zrange(String key, Object start, Object stop) {
        return new Read<>("ZRANGE", new Object[] {key, start, stop, "WITHSCORES"}, reply -> Decode.list(reply, item1 ->
                Scored.of(item1)));
    }

    /**
     * ZRANGE: Replies the members between two ranks, two scores or two names.
     *
     * @param key The sorted set's name.
     * @param start The first rank, counting from 0; a negative one counts back from the end. With BYSCORE it is a
     * score, and with BYLEX a name.
     * @param stop The last rank, score or name, in the same form. 0 -1 is the whole set.
     * @param options Gives the optional arguments.
     */
    public static Read<List<Scored>> zrange(String key, Object start, Object stop, Consumer<With.Zrange> options) {
        With.Zrange given = new With.Zrange();
        options.accept(given);
        return new Read<>("ZRANGE", Arguments.flatten(new Object[] {key, start, stop, given.limit, given.byscore,
                given.rev, "WITHSCORES"}), reply -> Decode.list(reply, item1 -> Scored.of(item1)));
    }

    /**
     * ZREVRANGE: Replies the members between two ranks, highest score first.
     *
     * @param key The sorted set's name.
     * @param start The first rank, counting from 0. A negative one counts back from the end.
     * @param stop The last rank, which is included; -1 is the last of the set.
     */
    public static Read<List<Scored>> zrevrange(String key, Object start, Object stop) {
        return new Read<>("ZREVRANGE", new Object[] {key, start, stop, "WITHSCORES"}, reply -> Decode.list(reply, item1
                -> Scored.of(item1)));
    }

    /**
     * ZRANGEBYSCORE: Replies the members between two scores.
     *
     * @param key The sorted set's name.
     * @param min The lowest score. A ( before it excludes it; -inf and +inf are allowed.
     * @param max The highest score. A ( before it excludes it; -inf and +inf are allowed.
     */
    public static Read<List<Scored>> zrangebyscore(String key, Object min, Object max) {
        return new Read<>("ZRANGEBYSCORE", new Object[] {key, min, max, "WITHSCORES"}, reply -> Decode.list(reply, item1
                -> Scored.of(item1)));
    }

    /**
     * ZRANGEBYSCORE: Replies the members between two scores.
     *
     * @param key The sorted set's name.
     * @param min The lowest score. A ( before it excludes it; -inf and +inf are allowed.
     * @param max The highest score. A ( before it excludes it; -inf and +inf are allowed.
     * @param options Gives the optional arguments.
     */
    public static Read<List<Scored>> zrangebyscore(String key, Object min, Object max, Consumer<With.Zrangebyscore>
            options) {
        With.Zrangebyscore given = new With.Zrangebyscore();
        options.accept(given);
        return new Read<>("ZRANGEBYSCORE", Arguments.flatten(new Object[] {key, min, max, given.limit, "WITHSCORES"}),
                reply -> Decode.list(reply, item1 -> Scored.of(item1)));
    }

    /**
     * ZREVRANGEBYSCORE: Replies the members between two scores, highest first.
     *
     * @param key The sorted set's name.
     * @param max The highest score. A ( before it excludes it; -inf and +inf are allowed.
     * @param min The lowest score. A ( before it excludes it; -inf and +inf are allowed.
     */
    public static Read<List<Scored>> zrevrangebyscore(String key, Object max, Object min) {
        return new Read<>("ZREVRANGEBYSCORE", new Object[] {key, max, min, "WITHSCORES"}, reply -> Decode.list(reply,
                item1 -> Scored.of(item1)));
    }

    /**
     * ZREVRANGEBYSCORE: Replies the members between two scores, highest first.
     *
     * @param key The sorted set's name.
     * @param max The highest score. A ( before it excludes it; -inf and +inf are allowed.
     * @param min The lowest score. A ( before it excludes it; -inf and +inf are allowed.
     * @param options Gives the optional arguments.
     */
    public static Read<List<Scored>> zrevrangebyscore(String key, Object max, Object min,
            Consumer<With.Zrevrangebyscore> options) {
        With.Zrevrangebyscore given = new With.Zrevrangebyscore();
        options.accept(given);
        return new Read<>("ZREVRANGEBYSCORE", Arguments.flatten(new Object[] {key, max, min, given.limit,
                "WITHSCORES"}), reply -> Decode.list(reply, item1 -> Scored.of(item1)));
    }

    /**
     * ZLEXCOUNT: Replies how many members lie between two names, in a set of equal scores.
     *
     * @param key The sorted set's name.
     * @param min The lowest name, after [ to include it or ( to exclude it. - is before all names, and + after all.
     * @param max The highest name, after [ to include it or ( to exclude it. - is before all names, and + after all.
     */
    public static Read<Long> zlexcount(String key, Object min, Object max) {
        return new Read<>("ZLEXCOUNT", new Object[] {key, min, max}, reply -> Decode.integer(reply));
    }

    /**
     * EXISTS: Replies how many of the keys exist.
     *
     * @param keys Up to 10,000 keys.
     */
    public static Read<Long> exists(List<String> keys) {
        return new Read<>("EXISTS", Arguments.flatten(new Object[] {keys.toArray()}), reply -> Decode.integer(reply));
    }

    /**
     * TYPE: Replies zset, or none.
     *
     * @param key The sorted set's name.
     */
    public static Read<String> type(String key) {
        return new Read<>("TYPE", new Object[] {key}, reply -> Decode.text(reply));
    }

    /**
     * TTL: Replies the seconds that a key has left; -1 for ever, -2 if it is gone.
     *
     * @param key The sorted set's name.
     */
    public static Read<Long> ttl(String key) {
        return new Read<>("TTL", new Object[] {key}, reply -> Decode.integer(reply));
    }

    /**
     * PTTL: The same as TTL, in milliseconds.
     *
     * @param key The sorted set's name.
     */
    public static Read<Long> pttl(String key) {
        return new Read<>("PTTL", new Object[] {key}, reply -> Decode.integer(reply));
    }

    /**
     * SCAN: Replies a cursor and some keys. Start and end at cursor 0.
     *
     * @param cursor 0 to start, then the cursor of the last reply, until that is 0 again.
     */
    public static Read<KeyPage> scan(Object cursor) {
        return new Read<>("SCAN", new Object[] {cursor}, reply -> KeyPage.of(reply));
    }

    /**
     * SCAN: Replies a cursor and some keys. Start and end at cursor 0.
     *
     * @param cursor 0 to start, then the cursor of the last reply, until that is 0 again.
     * @param options Gives the optional arguments.
     */
    public static Read<KeyPage> scan(Object cursor, Consumer<With.Scan> options) {
        With.Scan given = new With.Scan();
        options.accept(given);
        return new Read<>("SCAN", Arguments.flatten(new Object[] {cursor, given.match, given.count, given.type}), reply
                -> KeyPage.of(reply));
    }

    /**
     * DBSIZE: Replies how many sorted sets there are.
     */
    public static Read<Long> dbsize() {
        return new Read<>("DBSIZE", new Object[] {}, reply -> Decode.integer(reply));
    }

    /**
     * KEYS: Replies all the keys that match a pattern, in no order.
     *
     * @param pattern A glob pattern, with *, ? and [...].
     */
    public static Read<List<String>> keys(String pattern) {
        return new Read<>("KEYS", new Object[] {pattern}, reply -> Decode.list(reply, item1 -> Decode.text(item1)));
    }

    /**
     * EXPIRETIME: Replies the Unix time in seconds at which a key expires; -1 for never, -2 if it is gone.
     *
     * @param key The sorted set's name.
     */
    public static Read<Long> expiretime(String key) {
        return new Read<>("EXPIRETIME", new Object[] {key}, reply -> Decode.integer(reply));
    }

    /**
     * PEXPIRETIME: The same as EXPIRETIME, in milliseconds.
     *
     * @param key The sorted set's name.
     */
    public static Read<Long> pexpiretime(String key) {
        return new Read<>("PEXPIRETIME", new Object[] {key}, reply -> Decode.integer(reply));
    }

    /**
     * COUPON.INFO: Replies a coupon's definition and totals.
     *
     * @param coupon The coupon's name.
     */
    public static Read<Coupon> couponInfo(String coupon) {
        return new Read<>("COUPON.INFO", new Object[] {coupon}, reply -> Coupon.of(reply));
    }

    /**
     * COUPON.WALLET: Replies a user's grants, oldest first: by default the ready and held ones.
     *
     * @param user The user whose grants to list.
     */
    public static Read<List<WalletGrant>> couponWallet(String user) {
        return new Read<>("COUPON.WALLET", new Object[] {user}, reply -> Decode.list(reply, item1 ->
                WalletGrant.of(item1)));
    }

    /**
     * COUPON.WALLET: Replies a user's grants, oldest first: by default the ready and held ones.
     *
     * @param user The user whose grants to list.
     * @param options Gives the optional arguments.
     */
    public static Read<List<WalletGrant>> couponWallet(String user, Consumer<With.CouponWallet> options) {
        With.CouponWallet given = new With.CouponWallet();
        options.accept(given);
        return new Read<>("COUPON.WALLET", Arguments.flatten(new Object[] {user, given.state, given.after, given.limit,
                given.checkout}), reply -> Decode.list(reply, item1 -> WalletGrant.of(item1)));
    }

    /**
     * COUPON.PAGE: Replies a store's live public coupons, each with whether this user can claim it.
     *
     * @param store The store whose coupons to list.
     * @param user The user for whom status and owned are worked out.
     */
    public static Read<List<Offer>> couponPage(String store, String user) {
        return new Read<>("COUPON.PAGE", new Object[] {store, user}, reply -> Decode.list(reply, item1 ->
                Offer.of(item1)));
    }

    /**
     * COUPON.PAGE: Replies a store's live public coupons, each with whether this user can claim it.
     *
     * @param store The store whose coupons to list.
     * @param user The user for whom status and owned are worked out.
     * @param options Gives the optional arguments.
     */
    public static Read<List<Offer>> couponPage(String store, String user, Consumer<With.CouponPage> options) {
        With.CouponPage given = new With.CouponPage();
        options.accept(given);
        return new Read<>("COUPON.PAGE", Arguments.flatten(new Object[] {store, user, given.type}), reply ->
                Decode.list(reply, item1 -> Offer.of(item1)));
    }

    /**
     * COUPON.FOR: Replies, for each product in a store, the live coupons with stock that cover it.
     *
     * @param store The store that sells the products.
     * @param products The products to look up. The reply has a list of coupons for each.
     */
    public static Read<List<List<String>>> couponFor(String store, List<String> products) {
        return new Read<>("COUPON.FOR", Arguments.flatten(new Object[] {store, Arguments.of("PRODUCTS",
                products.toArray())}), reply -> Decode.list(reply, item1 -> Decode.list(item1, item2 ->
                Decode.text(item2))));
    }

    /**
     * COUPON.QUOTE: Replies what each of a user's ready grants takes off a cart, and off which lines.
     *
     * @param user The user whose ready grants are tried.
     * @param store The store that the cart is in.
     * @param lines The cart: a product and its total for each line.
     */
    public static Read<List<Discount>> couponQuote(String user, String store, List<Line> lines) {
        return new Read<>("COUPON.QUOTE", Arguments.flatten(new Object[] {user, store, Arguments.of("LINES",
                Arguments.each(lines, item -> item.words()))}), reply -> Decode.list(reply, item1 ->
                Discount.of(item1)));
    }

    /**
     * COUPON.QUOTE: Replies what each of a user's ready grants takes off a cart, and off which lines.
     *
     * @param user The user whose ready grants are tried.
     * @param store The store that the cart is in.
     * @param lines The cart: a product and its total for each line.
     * @param options Gives the optional arguments.
     */
    public static Read<List<Discount>> couponQuote(String user, String store, List<Line> lines,
            Consumer<With.CouponQuote> options) {
        With.CouponQuote given = new With.CouponQuote();
        options.accept(given);
        return new Read<>("COUPON.QUOTE", Arguments.flatten(new Object[] {user, store, given.shipping, given.order,
                Arguments.of("LINES", Arguments.each(lines, item -> item.words()))}), reply -> Decode.list(reply, item1
                -> Discount.of(item1)));
    }

    /**
     * COUPON.LIST: Replies COUPON.INFO for every coupon, by name.
     */
    public static Read<List<Coupon>> couponList() {
        return new Read<>("COUPON.LIST", new Object[] {}, reply -> Decode.list(reply, item1 -> Coupon.of(item1)));
    }

    /**
     * COUPON.LIST: Replies COUPON.INFO for every coupon, by name.
     *
     * @param options Gives the optional arguments.
     */
    public static Read<List<Coupon>> couponList(Consumer<With.CouponList> options) {
        With.CouponList given = new With.CouponList();
        options.accept(given);
        return new Read<>("COUPON.LIST", Arguments.flatten(new Object[] {given.first, given.limit}), reply ->
                Decode.list(reply, item1 -> Coupon.of(item1)));
    }

    /**
     * COUPON.PRICE: Applies a user's ready grants to a cart together, and says why the others are unused.
     *
     * @param user The user whose ready grants are tried.
     * @param store The store that the cart is in.
     * @param lines The cart: a product and its total for each line.
     */
    public static Read<Price> couponPrice(String user, String store, List<Line> lines) {
        return new Read<>("COUPON.PRICE", Arguments.flatten(new Object[] {user, store, Arguments.of("LINES",
                Arguments.each(lines, item -> item.words()))}), reply -> Price.of(reply));
    }

    /**
     * COUPON.PRICE: Applies a user's ready grants to a cart together, and says why the others are unused.
     *
     * @param user The user whose ready grants are tried.
     * @param store The store that the cart is in.
     * @param lines The cart: a product and its total for each line.
     * @param options Gives the optional arguments.
     */
    public static Read<Price> couponPrice(String user, String store, List<Line> lines, Consumer<With.CouponPrice>
            options) {
        With.CouponPrice given = new With.CouponPrice();
        options.accept(given);
        return new Read<>("COUPON.PRICE", Arguments.flatten(new Object[] {user, store, given.shipping, given.order,
                given.using, Arguments.of("LINES", Arguments.each(lines, item -> item.words()))}), reply ->
                Price.of(reply));
    }

    /**
     * COUPON.SCOPEOF: Replies a coupon's stores, products and rules, in pages if they are many.
     *
     * @param coupon The coupon's name.
     */
    public static Read<ScopePage> couponScopeof(String coupon) {
        return new Read<>("COUPON.SCOPEOF", new Object[] {coupon}, reply -> ScopePage.of(reply));
    }

    /**
     * COUPON.SCOPEOF: Replies a coupon's stores, products and rules, in pages if they are many.
     *
     * @param coupon The coupon's name.
     * @param options Gives the optional arguments.
     */
    public static Read<ScopePage> couponScopeof(String coupon, Consumer<With.CouponScopeof> options) {
        With.CouponScopeof given = new With.CouponScopeof();
        options.accept(given);
        return new Read<>("COUPON.SCOPEOF", Arguments.flatten(new Object[] {coupon, given.cursor, given.count}), reply
                -> ScopePage.of(reply));
    }

    /**
     * COUPON.STATUSES: Replies each coupon's name, and what a new user's claim of it would get now.
     */
    public static Read<List<CouponStatus>> couponStatuses() {
        return new Read<>("COUPON.STATUSES", new Object[] {}, reply -> Decode.list(reply, item1 ->
                CouponStatus.of(item1)));
    }

    /**
     * COUPON.STATUSES: Replies each coupon's name, and what a new user's claim of it would get now.
     *
     * @param options Gives the optional arguments.
     */
    public static Read<List<CouponStatus>> couponStatuses(Consumer<With.CouponStatuses> options) {
        With.CouponStatuses given = new With.CouponStatuses();
        options.accept(given);
        return new Read<>("COUPON.STATUSES", Arguments.flatten(new Object[] {given.first, given.limit}), reply ->
                Decode.list(reply, item1 -> CouponStatus.of(item1)));
    }

    /**
     * EVENTS.READ: Replies a topic's events in order, and with BLOCK waits for the first.
     *
     * @param topic The topic. Each has its own ids and consumers. One of todo, coupon, board, change.
     */
    public static Read<List<Event>> eventsRead(String topic) {
        return new Read<>("EVENTS.READ", new Object[] {topic}, reply -> Decode.list(reply, item1 -> Event.of(item1)));
    }

    /**
     * EVENTS.READ: Replies a topic's events in order, and with BLOCK waits for the first.
     *
     * @param topic The topic. Each has its own ids and consumers. One of todo, coupon, board, change.
     * @param options Gives the optional arguments.
     */
    public static Read<List<Event>> eventsRead(String topic, Consumer<With.EventsRead> options) {
        With.EventsRead given = new With.EventsRead();
        options.accept(given);
        return new Read<>("EVENTS.READ", Arguments.flatten(new Object[] {topic, given.after, given.consumer,
                given.count, given.block}), reply -> Decode.list(reply, item1 -> Event.of(item1)));
    }

    /**
     * EVENTS.INFO: Replies a topic's oldest and newest ids, its counts and its consumers.
     *
     * @param topic The topic. Each has its own ids and consumers. One of todo, coupon, board, change.
     */
    public static Read<Topic> eventsInfo(String topic) {
        return new Read<>("EVENTS.INFO", new Object[] {topic}, reply -> Topic.of(reply));
    }

    /**
     * SOURCE.OFFSET: Replies the offset from which a partition goes on, which is 0 if it is new.
     *
     * @param source The source's name.
     * @param partition A name for one ordered run of messages, such as orders/3.
     */
    public static Read<Long> sourceOffset(String source, String partition) {
        return new Read<>("SOURCE.OFFSET", new Object[] {source, partition}, reply -> Decode.integer(reply));
    }

    /**
     * SOURCE.INFO: Replies each partition's offset, and how many dead letters the source has.
     *
     * @param source The source's name.
     */
    public static Read<Source> sourceInfo(String source) {
        return new Read<>("SOURCE.INFO", new Object[] {source}, reply -> Source.of(reply));
    }

    /**
     * SOURCE.LIST: Replies the names of all sources, sorted.
     */
    public static Read<List<String>> sourceList() {
        return new Read<>("SOURCE.LIST", new Object[] {}, reply -> Decode.list(reply, item1 -> Decode.text(item1)));
    }

    /**
     * SOURCE.LETTERS: Replies a source's dead letters, oldest first.
     *
     * @param source The source's name.
     */
    public static Read<List<Letter>> sourceLetters(String source) {
        return new Read<>("SOURCE.LETTERS", new Object[] {source}, reply -> Decode.list(reply, item1 ->
                Letter.of(item1)));
    }

    /**
     * SOURCE.LETTERS: Replies a source's dead letters, oldest first.
     *
     * @param source The source's name.
     * @param options Gives the optional arguments.
     */
    public static Read<List<Letter>> sourceLetters(String source, Consumer<With.SourceLetters> options) {
        With.SourceLetters given = new With.SourceLetters();
        options.accept(given);
        return new Read<>("SOURCE.LETTERS", Arguments.flatten(new Object[] {source, given.after, given.count}), reply ->
                Decode.list(reply, item1 -> Letter.of(item1)));
    }

    /**
     * SOURCE.RANGES: Replies a partition's offset for each range of the slots that this shard has.
     *
     * @param source The source's name.
     * @param partition A name for one ordered run of messages, such as orders/3.
     */
    public static Read<List<SlotRange>> sourceRanges(String source, String partition) {
        return new Read<>("SOURCE.RANGES", new Object[] {source, partition}, reply -> Decode.list(reply, item1 ->
                SlotRange.of(item1)));
    }
}
