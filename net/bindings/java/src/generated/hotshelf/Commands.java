// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.math.BigDecimal;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * A typed method for each command. {@link Hotshelf} has them all.
 */
public abstract class Commands {
    Commands() {
    }

    abstract Object send(String command, Object[] arguments);

    /**
     * CLOCK.SET: Moves a manual clock forward, and does the work due by then.
     *
     * @param time The new time. It may not be earlier.
     */
    public final void clockSet(Instant time) {
        send("CLOCK.SET", new Object[] {time});
    }

    /**
     * TODO.DEFINE: Creates a kind of todo, or states its definition again.
     *
     * @param kind The name of the kind. It cannot be *.
     */
    public final void todoDefine(String kind) {
        send("TODO.DEFINE", new Object[] {kind});
    }

    /**
     * TODO.DEFINE: Creates a kind of todo, or states its definition again.
     *
     * @param kind The name of the kind. It cannot be *.
     * @param options Gives the optional arguments.
     */
    public final void todoDefine(String kind, Consumer<With.TodoDefine> options) {
        With.TodoDefine given = new With.TodoDefine();
        options.accept(given);
        send("TODO.DEFINE", Arguments.flatten(new Object[] {kind, given.level, given.ttl, given.onexpire, given.blocks,
                given.priority, given.keep, given.sync, given.rate, given.nodes, given.quiet, given.settle}));
    }

    /**
     * TODO.ADD: Gives a user a todo, unless it exists, and replies it.
     *
     * @param user The user whose todos these are.
     * @param kind A kind from TODO.DEFINE.
     * @param ref Your id for the todo within its kind.
     */
    public final Todo todoAdd(String user, String kind, String ref) {
        return Todo.of(send("TODO.ADD", new Object[] {user, kind, ref}));
    }

    /**
     * TODO.ADD: Gives a user a todo, unless it exists, and replies it.
     *
     * @param user The user whose todos these are.
     * @param kind A kind from TODO.DEFINE.
     * @param ref Your id for the todo within its kind.
     * @param options Gives the optional arguments.
     */
    public final Todo todoAdd(String user, String kind, String ref, Consumer<With.TodoAdd> options) {
        With.TodoAdd given = new With.TodoAdd();
        options.accept(given);
        return Todo.of(send("TODO.ADD", Arguments.flatten(new Object[] {user, kind, ref, given.level, given.due,
                given.priority, given.data, given.start, given.reopen, given.ifversion})));
    }

    /**
     * TODO.UPDATE: Changes the given fields of an open todo, and replies it.
     *
     * @param user The user whose todos these are.
     * @param kind A kind from TODO.DEFINE.
     * @param ref Your id for the todo within its kind.
     */
    public final Todo todoUpdate(String user, String kind, String ref) {
        return Todo.of(send("TODO.UPDATE", new Object[] {user, kind, ref}));
    }

    /**
     * TODO.UPDATE: Changes the given fields of an open todo, and replies it.
     *
     * @param user The user whose todos these are.
     * @param kind A kind from TODO.DEFINE.
     * @param ref Your id for the todo within its kind.
     * @param options Gives the optional arguments.
     */
    public final Todo todoUpdate(String user, String kind, String ref, Consumer<With.TodoUpdate> options) {
        With.TodoUpdate given = new With.TodoUpdate();
        options.accept(given);
        return Todo.of(send("TODO.UPDATE", Arguments.flatten(new Object[] {user, kind, ref, given.level, given.due,
                given.priority, given.data, given.ifversion})));
    }

    /**
     * TODO.DONE: Marks a todo as done, and replies it.
     *
     * @param user The user whose todos these are.
     * @param kind A kind from TODO.DEFINE.
     * @param ref Your id for the todo within its kind.
     */
    public final Todo todoDone(String user, String kind, String ref) {
        return Todo.of(send("TODO.DONE", new Object[] {user, kind, ref}));
    }

    /**
     * TODO.DONE: Marks a todo as done, and replies it.
     *
     * @param user The user whose todos these are.
     * @param kind A kind from TODO.DEFINE.
     * @param ref Your id for the todo within its kind.
     * @param options Gives the optional arguments.
     */
    public final Todo todoDone(String user, String kind, String ref, Consumer<With.TodoDone> options) {
        With.TodoDone given = new With.TodoDone();
        options.accept(given);
        return Todo.of(send("TODO.DONE", Arguments.flatten(new Object[] {user, kind, ref, given.ifversion,
                given.create})));
    }

    /**
     * TODO.CLOSE: Ends a todo that need not be done, and replies it.
     *
     * @param user The user whose todos these are.
     * @param kind A kind from TODO.DEFINE.
     * @param ref Your id for the todo within its kind.
     */
    public final Todo todoClose(String user, String kind, String ref) {
        return Todo.of(send("TODO.CLOSE", new Object[] {user, kind, ref}));
    }

    /**
     * TODO.CLOSE: Ends a todo that need not be done, and replies it.
     *
     * @param user The user whose todos these are.
     * @param kind A kind from TODO.DEFINE.
     * @param ref Your id for the todo within its kind.
     * @param options Gives the optional arguments.
     */
    public final Todo todoClose(String user, String kind, String ref, Consumer<With.TodoClose> options) {
        With.TodoClose given = new With.TodoClose();
        options.accept(given);
        return Todo.of(send("TODO.CLOSE", Arguments.flatten(new Object[] {user, kind, ref, given.ifversion,
                given.create, given.reason})));
    }

    /**
     * TODO.GET: Replies one todo, in any state.
     *
     * @param user The user whose todos these are.
     * @param kind A kind from TODO.DEFINE.
     * @param ref Your id for the todo within its kind.
     */
    public final Todo todoGet(String user, String kind, String ref) {
        return Todo.of(send("TODO.GET", new Object[] {user, kind, ref}));
    }

    /**
     * TODO.LIST: Replies a user's todos, most urgent first: by default the open ones that have started.
     *
     * @param user The user whose todos these are.
     */
    public final List<Todo> todoList(String user) {
        return Decode.list(send("TODO.LIST", new Object[] {user}), item1 -> Todo.of(item1));
    }

    /**
     * TODO.LIST: Replies a user's todos, most urgent first: by default the open ones that have started.
     *
     * @param user The user whose todos these are.
     * @param options Gives the optional arguments.
     */
    public final List<Todo> todoList(String user, Consumer<With.TodoList> options) {
        With.TodoList given = new With.TodoList();
        options.accept(given);
        return Decode.list(send("TODO.LIST", Arguments.flatten(new Object[] {user, given.kind, given.state,
                given.limit})), item1 -> Todo.of(item1));
    }

    /**
     * TODO.GATE: Replies the todos that keep a user from an action. An empty list means go ahead.
     *
     * @param user The user whose todos these are.
     * @param action What the user wants to do, as named in a kind's BLOCKS.
     */
    public final List<Todo> todoGate(String user, String action) {
        return Decode.list(send("TODO.GATE", new Object[] {user, action}), item1 -> Todo.of(item1));
    }

    /**
     * TODO.SYNC.BEGIN: Says whether to reconcile a user's todos of a kind now, and gives the ticket.
     *
     * @param user The user whose todos these are.
     * @param kind A kind from TODO.DEFINE.
     */
    public final SyncRun todoSyncBegin(String user, String kind) {
        return SyncRun.of(send("TODO.SYNC.BEGIN", new Object[] {user, kind}));
    }

    /**
     * TODO.SYNC.BEGIN: Says whether to reconcile a user's todos of a kind now, and gives the ticket.
     *
     * @param user The user whose todos these are.
     * @param kind A kind from TODO.DEFINE.
     * @param options Gives the optional arguments.
     */
    public final SyncRun todoSyncBegin(String user, String kind, Consumer<With.TodoSyncBegin> options) {
        With.TodoSyncBegin given = new With.TodoSyncBegin();
        options.accept(given);
        return SyncRun.of(send("TODO.SYNC.BEGIN", Arguments.flatten(new Object[] {user, kind, given.node,
                given.force})));
    }

    /**
     * TODO.SYNC: Makes a user's open todos of a kind equal to a list, in one step.
     *
     * @param user The user whose todos these are.
     * @param kind A kind from TODO.DEFINE.
     * @param ticket What TODO.SYNC.BEGIN replied for this user and kind.
     * @param todos The todos that should be open. Other open ones of the kind become done.
     */
    public final SyncCounts todoSync(String user, String kind, long ticket, List<DesiredTodo> todos) {
        return SyncCounts.of(send("TODO.SYNC", Arguments.flatten(new Object[] {user, kind, ticket,
                Arguments.counted(Arguments.each(todos, item -> item.words()))})));
    }

    /**
     * TODO.PAUSE: Takes a kind, or all of them, out of lists and gates. Writes go on.
     *
     * @param kind A kind, or * for the separate switch that covers all kinds.
     */
    public final void todoPause(String kind) {
        send("TODO.PAUSE", new Object[] {kind});
    }

    /**
     * TODO.PAUSE: Takes a kind, or all of them, out of lists and gates. Writes go on.
     *
     * @param kind A kind, or * for the separate switch that covers all kinds.
     * @param options Gives the optional arguments.
     */
    public final void todoPause(String kind, Consumer<With.TodoPause> options) {
        With.TodoPause given = new With.TodoPause();
        options.accept(given);
        send("TODO.PAUSE", Arguments.flatten(new Object[] {kind, given.gate}));
    }

    /**
     * TODO.RESUME: Undoes the same TODO.PAUSE, with GATE or without.
     *
     * @param kind A kind, or * for the separate switch that covers all kinds.
     */
    public final void todoResume(String kind) {
        send("TODO.RESUME", new Object[] {kind});
    }

    /**
     * TODO.KINDS: Replies every kind, by name, with its definition and its count of open todos.
     */
    public final List<Kind> todoKinds() {
        return Decode.list(send("TODO.KINDS", new Object[] {}), item1 -> Kind.of(item1));
    }

    /**
     * TODO.PUT: Stores a todo from elsewhere, in any state, unless it exists. Replies 1 if it did.
     *
     * @param user The user whose todos these are.
     * @param kind A kind from TODO.DEFINE.
     * @param ref Your id for the todo within its kind.
     */
    public final boolean todoPut(String user, String kind, String ref) {
        return Decode.bool(send("TODO.PUT", new Object[] {user, kind, ref}));
    }

    /**
     * TODO.PUT: Stores a todo from elsewhere, in any state, unless it exists. Replies 1 if it did.
     *
     * @param user The user whose todos these are.
     * @param kind A kind from TODO.DEFINE.
     * @param ref Your id for the todo within its kind.
     * @param options Gives the optional arguments.
     */
    public final boolean todoPut(String user, String kind, String ref, Consumer<With.TodoPut> options) {
        With.TodoPut given = new With.TodoPut();
        options.accept(given);
        return Decode.bool(send("TODO.PUT", Arguments.flatten(new Object[] {user, kind, ref, given.level, given.due,
                given.priority, given.data, given.start, given.state, given.version, given.created, given.ended,
                given.reason, given.forget, given.escalated, given.baselevel})));
    }

    /**
     * TODO.DROP: Removes a kind and all its todos. Each open one is announced as closed.
     *
     * @param kind A kind from TODO.DEFINE.
     */
    public final void todoDrop(String kind) {
        send("TODO.DROP", new Object[] {kind});
    }

    /**
     * TODO.EXPLAIN: Replies all of a user's todos, each with what it blocks or why it does not.
     *
     * @param user The user whose todos these are.
     */
    public final Explanation todoExplain(String user) {
        return Explanation.of(send("TODO.EXPLAIN", new Object[] {user}));
    }

    /**
     * TODO.EXPLAIN: Replies all of a user's todos, each with what it blocks or why it does not.
     *
     * @param user The user whose todos these are.
     * @param options Gives the optional arguments.
     */
    public final Explanation todoExplain(String user, Consumer<With.TodoExplain> options) {
        With.TodoExplain given = new With.TodoExplain();
        options.accept(given);
        return Explanation.of(send("TODO.EXPLAIN", Arguments.flatten(new Object[] {user, given.offset, given.limit})));
    }

    /**
     * BOARD.DEFINE: Creates a leaderboard, or states its definition again. A new SCORE re-ranks it.
     *
     * @param board The board's name.
     */
    public final void boardDefine(String board) {
        send("BOARD.DEFINE", new Object[] {board});
    }

    /**
     * BOARD.DEFINE: Creates a leaderboard, or states its definition again. A new SCORE re-ranks it.
     *
     * @param board The board's name.
     * @param options Gives the optional arguments.
     */
    public final void boardDefine(String board, Consumer<With.BoardDefine> options) {
        With.BoardDefine given = new With.BoardDefine();
        options.accept(given);
        send("BOARD.DEFINE", Arguments.flatten(new Object[] {board, given.order, given.ties, given.scale, given.metric,
                given.score, given.period, given.zone, given.grace, given.keep, given.starts}));
    }

    /**
     * BOARD.RECORD: Folds values into a member's metrics, and replies the new score.
     *
     * @param board The board's name.
     * @param member The member's name.
     * @param metrics The values to record. Each combines with its metric by sum, last, max or min, as defined.
     */
    public final BigDecimal boardRecord(String board, String member, Map<String, BigDecimal> metrics) {
        return Decode.decimal(send("BOARD.RECORD", Arguments.flatten(new Object[] {board, member,
                Arguments.of("METRICS", Arguments.pairs(metrics))})));
    }

    /**
     * BOARD.RECORD: Folds values into a member's metrics, and replies the new score.
     *
     * @param board The board's name.
     * @param member The member's name.
     * @param metrics The values to record. Each combines with its metric by sum, last, max or min, as defined.
     * @param options Gives the optional arguments.
     */
    public final BigDecimal boardRecord(String board, String member, Map<String, BigDecimal> metrics,
            Consumer<With.BoardRecord> options) {
        With.BoardRecord given = new With.BoardRecord();
        options.accept(given);
        return Decode.decimal(send("BOARD.RECORD", Arguments.flatten(new Object[] {board, member, given.group, given.at,
                given.seq, Arguments.of("METRICS", Arguments.pairs(metrics))})));
    }

    /**
     * BOARD.SET: Overwrites some of a member's metrics, and replies the new score.
     *
     * @param board The board's name.
     * @param member The member's name.
     * @param metrics The metrics to overwrite; the others stay. One with a window cannot be set.
     */
    public final BigDecimal boardSet(String board, String member, Map<String, BigDecimal> metrics) {
        return Decode.decimal(send("BOARD.SET", Arguments.flatten(new Object[] {board, member, Arguments.of("METRICS",
                Arguments.pairs(metrics))})));
    }

    /**
     * BOARD.SET: Overwrites some of a member's metrics, and replies the new score.
     *
     * @param board The board's name.
     * @param member The member's name.
     * @param metrics The metrics to overwrite; the others stay. One with a window cannot be set.
     * @param options Gives the optional arguments.
     */
    public final BigDecimal boardSet(String board, String member, Map<String, BigDecimal> metrics,
            Consumer<With.BoardSet> options) {
        With.BoardSet given = new With.BoardSet();
        options.accept(given);
        return Decode.decimal(send("BOARD.SET", Arguments.flatten(new Object[] {board, member, given.group,
                given.period, given.amend, Arguments.of("METRICS", Arguments.pairs(metrics))})));
    }

    /**
     * BOARD.REMOVE: Takes a member off a board, and out of its frozen rows. Replies 1 if it was there.
     *
     * @param board The board's name.
     * @param member The member's name.
     */
    public final boolean boardRemove(String board, String member) {
        return Decode.bool(send("BOARD.REMOVE", new Object[] {board, member}));
    }

    /**
     * BOARD.REMOVE: Takes a member off a board, and out of its frozen rows. Replies 1 if it was there.
     *
     * @param board The board's name.
     * @param member The member's name.
     * @param options Gives the optional arguments.
     */
    public final boolean boardRemove(String board, String member, Consumer<With.BoardRemove> options) {
        With.BoardRemove given = new With.BoardRemove();
        options.accept(given);
        return Decode.bool(send("BOARD.REMOVE", Arguments.flatten(new Object[] {board, member, given.period,
                given.amend})));
    }

    /**
     * BOARD.TOP: Replies the best n rows, after skipping k.
     *
     * @param board The board's name.
     * @param n The most rows to reply.
     */
    public final List<Row> boardTop(String board, long n) {
        return Decode.list(send("BOARD.TOP", new Object[] {board, n}), item1 -> Row.of(item1));
    }

    /**
     * BOARD.TOP: Replies the best n rows, after skipping k.
     *
     * @param board The board's name.
     * @param n The most rows to reply.
     * @param options Gives the optional arguments.
     */
    public final List<Row> boardTop(String board, long n, Consumer<With.BoardTop> options) {
        With.BoardTop given = new With.BoardTop();
        options.accept(given);
        return Decode.list(send("BOARD.TOP", Arguments.flatten(new Object[] {board, n, given.offset, given.group,
                given.period, given.withmetrics})), item1 -> Row.of(item1));
    }

    /**
     * BOARD.RANK: Replies a member's rank, score and metrics.
     *
     * @param board The board's name.
     * @param member The member's name.
     */
    public final Standing boardRank(String board, String member) {
        return Standing.of(send("BOARD.RANK", new Object[] {board, member}));
    }

    /**
     * BOARD.RANK: Replies a member's rank, score and metrics.
     *
     * @param board The board's name.
     * @param member The member's name.
     * @param options Gives the optional arguments.
     */
    public final Standing boardRank(String board, String member, Consumer<With.BoardRank> options) {
        With.BoardRank given = new With.BoardRank();
        options.accept(given);
        return Standing.of(send("BOARD.RANK", Arguments.flatten(new Object[] {board, member, given.group,
                given.period})));
    }

    /**
     * BOARD.AROUND: Replies n rows with the member in the middle.
     *
     * @param board The board's name.
     * @param member The member's name.
     * @param n The most rows to reply, the member's own included.
     */
    public final List<Row> boardAround(String board, String member, long n) {
        return Decode.list(send("BOARD.AROUND", new Object[] {board, member, n}), item1 -> Row.of(item1));
    }

    /**
     * BOARD.AROUND: Replies n rows with the member in the middle.
     *
     * @param board The board's name.
     * @param member The member's name.
     * @param n The most rows to reply, the member's own included.
     * @param options Gives the optional arguments.
     */
    public final List<Row> boardAround(String board, String member, long n, Consumer<With.BoardAround> options) {
        With.BoardAround given = new With.BoardAround();
        options.accept(given);
        return Decode.list(send("BOARD.AROUND", Arguments.flatten(new Object[] {board, member, n, given.group,
                given.period, given.withmetrics})), item1 -> Row.of(item1));
    }

    /**
     * BOARD.AMONG: Replies the rows of the given members, in order, with their board-wide ranks.
     *
     * @param board The board's name.
     * @param members Up to 10,000 members. Repeats, and those not on the board, are left out.
     */
    public final List<Row> boardAmong(String board, List<String> members) {
        return Decode.list(send("BOARD.AMONG", Arguments.flatten(new Object[] {board, Arguments.of("MEMBERS",
                members.toArray())})), item1 -> Row.of(item1));
    }

    /**
     * BOARD.AMONG: Replies the rows of the given members, in order, with their board-wide ranks.
     *
     * @param board The board's name.
     * @param members Up to 10,000 members. Repeats, and those not on the board, are left out.
     * @param options Gives the optional arguments.
     */
    public final List<Row> boardAmong(String board, List<String> members, Consumer<With.BoardAmong> options) {
        With.BoardAmong given = new With.BoardAmong();
        options.accept(given);
        return Decode.list(send("BOARD.AMONG", Arguments.flatten(new Object[] {board, given.period, given.withmetrics,
                Arguments.of("MEMBERS", members.toArray())})), item1 -> Row.of(item1));
    }

    /**
     * BOARD.HISTORY: Replies a member's rank and score in each kept period that has it, newest first.
     *
     * @param board The board's name.
     * @param member The member's name.
     */
    public final List<PastStanding> boardHistory(String board, String member) {
        return Decode.list(send("BOARD.HISTORY", new Object[] {board, member}), item1 -> PastStanding.of(item1));
    }

    /**
     * BOARD.HISTORY: Replies a member's rank and score in each kept period that has it, newest first.
     *
     * @param board The board's name.
     * @param member The member's name.
     * @param options Gives the optional arguments.
     */
    public final List<PastStanding> boardHistory(String board, String member, Consumer<With.BoardHistory> options) {
        With.BoardHistory given = new With.BoardHistory();
        options.accept(given);
        return Decode.list(send("BOARD.HISTORY", Arguments.flatten(new Object[] {board, member, given.limit})), item1 ->
                PastStanding.of(item1));
    }

    /**
     * BOARD.GROUPS: Replies each group that has members, and how many, by name.
     *
     * @param board The board's name.
     */
    public final List<Group> boardGroups(String board) {
        return Decode.list(send("BOARD.GROUPS", new Object[] {board}), item1 -> Group.of(item1));
    }

    /**
     * BOARD.GROUPS: Replies each group that has members, and how many, by name.
     *
     * @param board The board's name.
     * @param options Gives the optional arguments.
     */
    public final List<Group> boardGroups(String board, Consumer<With.BoardGroups> options) {
        With.BoardGroups given = new With.BoardGroups();
        options.accept(given);
        return Decode.list(send("BOARD.GROUPS", Arguments.flatten(new Object[] {board, given.period, given.first,
                given.limit})), item1 -> Group.of(item1));
    }

    /**
     * BOARD.FREEZE: Pins the top n rows of a period for BOARD.TOP, or ALL of it for every read.
     *
     * @param board The board's name.
     * @param n How many of the best rows to pin, up to 10,000. ALL pins the whole period, for every read. An empty
     * Optional sends ALL.
     */
    public final void boardFreeze(String board, Optional<Long> n) {
        send("BOARD.FREEZE", Arguments.flatten(new Object[] {board, n.isEmpty() ? "ALL" : n.get()}));
    }

    /**
     * BOARD.FREEZE: Pins the top n rows of a period for BOARD.TOP, or ALL of it for every read.
     *
     * @param board The board's name.
     * @param n How many of the best rows to pin, up to 10,000. ALL pins the whole period, for every read. An empty
     * Optional sends ALL.
     * @param options Gives the optional arguments.
     */
    public final void boardFreeze(String board, Optional<Long> n, Consumer<With.BoardFreeze> options) {
        With.BoardFreeze given = new With.BoardFreeze();
        options.accept(given);
        send("BOARD.FREEZE", Arguments.flatten(new Object[] {board, n.isEmpty() ? "ALL" : n.get(), given.period}));
    }

    /**
     * BOARD.THAW: Undoes BOARD.FREEZE.
     *
     * @param board The board's name.
     */
    public final void boardThaw(String board) {
        send("BOARD.THAW", new Object[] {board});
    }

    /**
     * BOARD.BAN: Takes a member out of every period and the frozen rows, and ignores its records.
     *
     * @param board The board's name.
     * @param member The member's name.
     */
    public final void boardBan(String board, String member) {
        send("BOARD.BAN", new Object[] {board, member});
    }

    /**
     * BOARD.UNBAN: Lets a banned member's records count again. What the ban removed stays removed.
     *
     * @param board The board's name.
     * @param member The member's name.
     */
    public final void boardUnban(String board, String member) {
        send("BOARD.UNBAN", new Object[] {board, member});
    }

    /**
     * BOARD.STAGE.BEGIN: Begins to build a period aside, to replace one of the board's. It ends any other load.
     *
     * @param board The board's name.
     * @param load Your name for this load, which no other load should have.
     */
    public final void boardStageBegin(String board, String load) {
        send("BOARD.STAGE.BEGIN", new Object[] {board, load});
    }

    /**
     * BOARD.STAGE.BEGIN: Begins to build a period aside, to replace one of the board's. It ends any other load.
     *
     * @param board The board's name.
     * @param load Your name for this load, which no other load should have.
     * @param options Gives the optional arguments.
     */
    public final void boardStageBegin(String board, String load, Consumer<With.BoardStageBegin> options) {
        With.BoardStageBegin given = new With.BoardStageBegin();
        options.accept(given);
        send("BOARD.STAGE.BEGIN", Arguments.flatten(new Object[] {board, load, given.period, given.amend}));
    }

    /**
     * BOARD.STAGE: Sets a member's metrics in the period that is being built, and replies its score.
     *
     * @param board The board's name.
     * @param load Your name for this load, which no other load should have.
     * @param row The row's number, counted from 1. One that has come before changes nothing.
     * @param member The member's name.
     * @param metrics The member's metrics. One with a window cannot be set.
     */
    public final BigDecimal boardStage(String board, String load, long row, String member, Map<String, BigDecimal>
            metrics) {
        return Decode.decimal(send("BOARD.STAGE", Arguments.flatten(new Object[] {board, load, row, member,
                Arguments.of("METRICS", Arguments.pairs(metrics))})));
    }

    /**
     * BOARD.STAGE: Sets a member's metrics in the period that is being built, and replies its score.
     *
     * @param board The board's name.
     * @param load Your name for this load, which no other load should have.
     * @param row The row's number, counted from 1. One that has come before changes nothing.
     * @param member The member's name.
     * @param metrics The member's metrics. One with a window cannot be set.
     * @param options Gives the optional arguments.
     */
    public final BigDecimal boardStage(String board, String load, long row, String member, Map<String, BigDecimal>
            metrics, Consumer<With.BoardStage> options) {
        With.BoardStage given = new With.BoardStage();
        options.accept(given);
        return Decode.decimal(send("BOARD.STAGE", Arguments.flatten(new Object[] {board, load, row, member, given.group,
                Arguments.of("METRICS", Arguments.pairs(metrics))})));
    }

    /**
     * BOARD.STAGE.SWAP: Replaces the period with the one that was built, at one instant. Replies its size.
     *
     * @param board The board's name.
     * @param load Your name for this load, which no other load should have.
     * @param rows How many rows were sent. If any is missing, nothing is swapped.
     */
    public final long boardStageSwap(String board, String load, long rows) {
        return Decode.integer(send("BOARD.STAGE.SWAP", new Object[] {board, load, rows}));
    }

    /**
     * BOARD.STAGE.DROP: Gives up a load, if it is under way, and frees its memory.
     *
     * @param board The board's name.
     * @param load Your name for this load, which no other load should have.
     */
    public final void boardStageDrop(String board, String load) {
        send("BOARD.STAGE.DROP", new Object[] {board, load});
    }

    /**
     * BOARD.DROP: Forgets a board, with all its periods, producers and bans.
     *
     * @param board The board's name.
     */
    public final void boardDrop(String board) {
        send("BOARD.DROP", new Object[] {board});
    }

    /**
     * BOARD.INFO: Replies a board's definition, its size, its current period and its producers.
     *
     * @param board The board's name.
     */
    public final Board boardInfo(String board) {
        return Board.of(send("BOARD.INFO", new Object[] {board}));
    }

    /**
     * BOARD.LIST: Replies BOARD.INFO for every board, by name.
     */
    public final List<Board> boardList() {
        return Decode.list(send("BOARD.LIST", new Object[] {}), item1 -> Board.of(item1));
    }

    /**
     * BOARD.LIST: Replies BOARD.INFO for every board, by name.
     *
     * @param options Gives the optional arguments.
     */
    public final List<Board> boardList(Consumer<With.BoardList> options) {
        With.BoardList given = new With.BoardList();
        options.accept(given);
        return Decode.list(send("BOARD.LIST", Arguments.flatten(new Object[] {given.first, given.limit})), item1 ->
                Board.of(item1));
    }

    /**
     * BOARD.SKIP: Gives up a producer's records through number n, so that its later ones need not wait.
     *
     * @param board The board's name.
     * @param producer The producer, as named in BOARD.RECORD's SEQ.
     * @param n The producer's last number is raised to this, so records up to it count as replays.
     */
    public final void boardSkip(String board, String producer, long n) {
        send("BOARD.SKIP", new Object[] {board, producer, n});
    }

    /**
     * BOARD.NAMES: Replies the boards' names, sorted.
     */
    public final List<String> boardNames() {
        return Decode.list(send("BOARD.NAMES", new Object[] {}), item1 -> Decode.text(item1));
    }

    /**
     * BOARD.NAMES: Replies the boards' names, sorted.
     *
     * @param options Gives the optional arguments.
     */
    public final List<String> boardNames(Consumer<With.BoardNames> options) {
        With.BoardNames given = new With.BoardNames();
        options.accept(given);
        return Decode.list(send("BOARD.NAMES", Arguments.flatten(new Object[] {given.first, given.limit})), item1 ->
                Decode.text(item1));
    }

    /**
     * BOARD.PERIODS: Replies a board's current period, what is frozen, and the ended periods that it keeps.
     *
     * @param board The board's name.
     */
    public final BoardPeriods boardPeriods(String board) {
        return BoardPeriods.of(send("BOARD.PERIODS", new Object[] {board}));
    }

    /**
     * BOARD.PERIODS: Replies a board's current period, what is frozen, and the ended periods that it keeps.
     *
     * @param board The board's name.
     * @param options Gives the optional arguments.
     */
    public final BoardPeriods boardPeriods(String board, Consumer<With.BoardPeriods> options) {
        With.BoardPeriods given = new With.BoardPeriods();
        options.accept(given);
        return BoardPeriods.of(send("BOARD.PERIODS", Arguments.flatten(new Object[] {board, given.limit})));
    }

    /**
     * ZADD: Adds members to a sorted set, or changes their scores.
     *
     * @param key The sorted set's name.
     * @param members Up to 10,000 pairs of a score and a member.
     */
    public final long zadd(String key, List<ScoreAndMember> members) {
        return Decode.integer(send("ZADD", Arguments.flatten(new Object[] {key, Arguments.each(members, item ->
                item.words())})));
    }

    /**
     * ZADD: Adds members to a sorted set, or changes their scores.
     *
     * @param key The sorted set's name.
     * @param members Up to 10,000 pairs of a score and a member.
     * @param options Gives the optional arguments.
     */
    public final long zadd(String key, List<ScoreAndMember> members, Consumer<With.Zadd> options) {
        With.Zadd given = new With.Zadd();
        options.accept(given);
        return Decode.integer(send("ZADD", Arguments.flatten(new Object[] {key, given.nx, given.xx, given.gt, given.lt,
                given.ch, Arguments.each(members, item -> item.words())})));
    }

    /**
     * ZINCRBY: Adds to a member's score, and replies the result.
     *
     * @param key The sorted set's name.
     * @param increment The number to add, which may be negative. A new member starts from 0.
     * @param member A member's name.
     */
    public final double zincrby(String key, double increment, String member) {
        return Decode.real(send("ZINCRBY", new Object[] {key, increment, member}));
    }

    /**
     * ZREM: Removes members, and replies how many there were.
     *
     * @param key The sorted set's name.
     * @param members Up to 10,000 members.
     */
    public final long zrem(String key, List<String> members) {
        return Decode.integer(send("ZREM", Arguments.flatten(new Object[] {key, members.toArray()})));
    }

    /**
     * ZSCORE: Replies a member's score.
     *
     * @param key The sorted set's name.
     * @param member A member's name.
     */
    public final Double zscore(String key, String member) {
        return Decode.real(send("ZSCORE", new Object[] {key, member}));
    }

    /**
     * ZMSCORE: Replies several members' scores.
     *
     * @param key The sorted set's name.
     * @param members Up to 10,000 members.
     */
    public final List<Double> zmscore(String key, List<String> members) {
        return Decode.list(send("ZMSCORE", Arguments.flatten(new Object[] {key, members.toArray()})), item1 ->
                Decode.real(item1));
    }

    /**
     * ZCARD: Replies how many members a sorted set has.
     *
     * @param key The sorted set's name.
     */
    public final long zcard(String key) {
        return Decode.integer(send("ZCARD", new Object[] {key}));
    }

    /**
     * ZRANK: Replies a member's rank from the lowest score, counting from 0.
     *
     * @param key The sorted set's name.
     * @param member A member's name.
     */
    public final Long zrank(String key, String member) {
        return Decode.integer(send("ZRANK", new Object[] {key, member}));
    }

    /**
     * ZREVRANK: Replies a member's rank from the highest score, counting from 0.
     *
     * @param key The sorted set's name.
     * @param member A member's name.
     */
    public final Long zrevrank(String key, String member) {
        return Decode.integer(send("ZREVRANK", new Object[] {key, member}));
    }

    /**
     * ZCOUNT: Replies how many members have a score between two.
     *
     * @param key The sorted set's name.
     * @param min The lowest score. A ( before it excludes it; -inf and +inf are allowed.
     * @param max The highest score. A ( before it excludes it; -inf and +inf are allowed.
     */
    public final long zcount(String key, Object min, Object max) {
        return Decode.integer(send("ZCOUNT", new Object[] {key, min, max}));
    }

    /**
     * ZRANGE: Replies the members between two ranks, two scores or two names.
     *
     * @param key The sorted set's name.
     * @param start The first rank, counting from 0; a negative one counts back from the end. With BYSCORE it is a
     * score, and with BYLEX a name.
     * @param stop The last rank, score or name, in the same form. 0 -1 is the whole set.
     */
    public final List<Scored> zrange(String key, Object start, Object stop) {
        return Decode.list(send("ZRANGE", new Object[] {key, start, stop, "WITHSCORES"}), item1 -> Scored.of(item1));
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
    public final List<Scored> zrange(String key, Object start, Object stop, Consumer<With.Zrange> options) {
        With.Zrange given = new With.Zrange();
        options.accept(given);
        return Decode.list(send("ZRANGE", Arguments.flatten(new Object[] {key, start, stop, given.limit, given.byscore,
                given.rev, "WITHSCORES"})), item1 -> Scored.of(item1));
    }

    /**
     * ZREVRANGE: Replies the members between two ranks, highest score first.
     *
     * @param key The sorted set's name.
     * @param start The first rank, counting from 0. A negative one counts back from the end.
     * @param stop The last rank, which is included; -1 is the last of the set.
     */
    public final List<Scored> zrevrange(String key, Object start, Object stop) {
        return Decode.list(send("ZREVRANGE", new Object[] {key, start, stop, "WITHSCORES"}), item1 -> Scored.of(item1));
    }

    /**
     * ZRANGEBYSCORE: Replies the members between two scores.
     *
     * @param key The sorted set's name.
     * @param min The lowest score. A ( before it excludes it; -inf and +inf are allowed.
     * @param max The highest score. A ( before it excludes it; -inf and +inf are allowed.
     */
    public final List<Scored> zrangebyscore(String key, Object min, Object max) {
        return Decode.list(send("ZRANGEBYSCORE", new Object[] {key, min, max, "WITHSCORES"}), item1 ->
                Scored.of(item1));
    }

    /**
     * ZRANGEBYSCORE: Replies the members between two scores.
     *
     * @param key The sorted set's name.
     * @param min The lowest score. A ( before it excludes it; -inf and +inf are allowed.
     * @param max The highest score. A ( before it excludes it; -inf and +inf are allowed.
     * @param options Gives the optional arguments.
     */
    public final List<Scored> zrangebyscore(String key, Object min, Object max, Consumer<With.Zrangebyscore> options) {
        With.Zrangebyscore given = new With.Zrangebyscore();
        options.accept(given);
        return Decode.list(send("ZRANGEBYSCORE", Arguments.flatten(new Object[] {key, min, max, given.limit,
                "WITHSCORES"})), item1 -> Scored.of(item1));
    }

    /**
     * ZREVRANGEBYSCORE: Replies the members between two scores, highest first.
     *
     * @param key The sorted set's name.
     * @param max The highest score. A ( before it excludes it; -inf and +inf are allowed.
     * @param min The lowest score. A ( before it excludes it; -inf and +inf are allowed.
     */
    public final List<Scored> zrevrangebyscore(String key, Object max, Object min) {
        return Decode.list(send("ZREVRANGEBYSCORE", new Object[] {key, max, min, "WITHSCORES"}), item1 ->
                Scored.of(item1));
    }

    /**
     * ZREVRANGEBYSCORE: Replies the members between two scores, highest first.
     *
     * @param key The sorted set's name.
     * @param max The highest score. A ( before it excludes it; -inf and +inf are allowed.
     * @param min The lowest score. A ( before it excludes it; -inf and +inf are allowed.
     * @param options Gives the optional arguments.
     */
    public final List<Scored> zrevrangebyscore(String key, Object max, Object min, Consumer<With.Zrevrangebyscore>
            options) {
        With.Zrevrangebyscore given = new With.Zrevrangebyscore();
        options.accept(given);
        return Decode.list(send("ZREVRANGEBYSCORE", Arguments.flatten(new Object[] {key, max, min, given.limit,
                "WITHSCORES"})), item1 -> Scored.of(item1));
    }

    /**
     * ZREMRANGEBYRANK: Removes the members between two ranks, and replies how many.
     *
     * @param key The sorted set's name.
     * @param start The first rank, counting from 0. A negative one counts back from the end.
     * @param stop The last rank, which is included; -1 is the last of the set.
     */
    public final long zremrangebyrank(String key, Object start, Object stop) {
        return Decode.integer(send("ZREMRANGEBYRANK", new Object[] {key, start, stop}));
    }

    /**
     * ZREMRANGEBYSCORE: Removes the members between two scores, and replies how many.
     *
     * @param key The sorted set's name.
     * @param min The lowest score. A ( before it excludes it; -inf and +inf are allowed.
     * @param max The highest score. A ( before it excludes it; -inf and +inf are allowed.
     */
    public final long zremrangebyscore(String key, Object min, Object max) {
        return Decode.integer(send("ZREMRANGEBYSCORE", new Object[] {key, min, max}));
    }

    /**
     * ZRANGESTORE: Stores the members that ZRANGE would reply, with their scores. Replies how many.
     *
     * @param destination The key to store the result in. Any set there is replaced.
     * @param source The sorted set to copy from.
     * @param start The first rank, counting from 0; a negative one counts back from the end. With BYSCORE it is a
     * score, and with BYLEX a name.
     * @param stop The last rank, score or name, in the same form. 0 -1 is the whole set.
     */
    public final long zrangestore(String destination, String source, Object start, Object stop) {
        return Decode.integer(send("ZRANGESTORE", new Object[] {destination, source, start, stop}));
    }

    /**
     * ZRANGESTORE: Stores the members that ZRANGE would reply, with their scores. Replies how many.
     *
     * @param destination The key to store the result in. Any set there is replaced.
     * @param source The sorted set to copy from.
     * @param start The first rank, counting from 0; a negative one counts back from the end. With BYSCORE it is a
     * score, and with BYLEX a name.
     * @param stop The last rank, score or name, in the same form. 0 -1 is the whole set.
     * @param options Gives the optional arguments.
     */
    public final long zrangestore(String destination, String source, Object start, Object stop,
            Consumer<With.Zrangestore> options) {
        With.Zrangestore given = new With.Zrangestore();
        options.accept(given);
        return Decode.integer(send("ZRANGESTORE", Arguments.flatten(new Object[] {destination, source, start, stop,
                given.limit, given.byscore, given.bylex, given.rev})));
    }

    /**
     * ZLEXCOUNT: Replies how many members lie between two names, in a set of equal scores.
     *
     * @param key The sorted set's name.
     * @param min The lowest name, after [ to include it or ( to exclude it. - is before all names, and + after all.
     * @param max The highest name, after [ to include it or ( to exclude it. - is before all names, and + after all.
     */
    public final long zlexcount(String key, Object min, Object max) {
        return Decode.integer(send("ZLEXCOUNT", new Object[] {key, min, max}));
    }

    /**
     * ZREMRANGEBYLEX: Removes the members between two names, in a set of equal scores. Replies how many.
     *
     * @param key The sorted set's name.
     * @param min The lowest name, after [ to include it or ( to exclude it. - is before all names, and + after all.
     * @param max The highest name, after [ to include it or ( to exclude it. - is before all names, and + after all.
     */
    public final long zremrangebylex(String key, Object min, Object max) {
        return Decode.integer(send("ZREMRANGEBYLEX", new Object[] {key, min, max}));
    }

    /**
     * DEL: Deletes sorted sets, and replies how many there were.
     *
     * @param keys Up to 10,000 keys.
     */
    public final long del(List<String> keys) {
        return Decode.integer(send("DEL", Arguments.flatten(new Object[] {keys.toArray()})));
    }

    /**
     * UNLINK: The same as DEL, which also frees in the background.
     *
     * @param keys Up to 10,000 keys.
     */
    public final long unlink(List<String> keys) {
        return Decode.integer(send("UNLINK", Arguments.flatten(new Object[] {keys.toArray()})));
    }

    /**
     * EXISTS: Replies how many of the keys exist.
     *
     * @param keys Up to 10,000 keys.
     */
    public final long exists(List<String> keys) {
        return Decode.integer(send("EXISTS", Arguments.flatten(new Object[] {keys.toArray()})));
    }

    /**
     * TYPE: Replies zset, or none.
     *
     * @param key The sorted set's name.
     */
    public final String type(String key) {
        return Decode.text(send("TYPE", new Object[] {key}));
    }

    /**
     * RENAME: Moves a sorted set and its expiry to another key, in one step.
     *
     * @param key The sorted set's name.
     * @param newkey Its new name. A set that has this name already is replaced.
     */
    public final void rename(String key, String newkey) {
        send("RENAME", new Object[] {key, newkey});
    }

    /**
     * EXPIRE: Makes a key expire in so many seconds.
     *
     * @param key The sorted set's name.
     * @param seconds Seconds from now. Zero or less deletes the key.
     */
    public final boolean expire(String key, Object seconds) {
        return Decode.bool(send("EXPIRE", new Object[] {key, seconds}));
    }

    /**
     * PEXPIRE: Makes a key expire in so many milliseconds.
     *
     * @param key The sorted set's name.
     * @param milliseconds Milliseconds from now. Zero or less deletes the key.
     */
    public final boolean pexpire(String key, Object milliseconds) {
        return Decode.bool(send("PEXPIRE", new Object[] {key, milliseconds}));
    }

    /**
     * EXPIREAT: Makes a key expire at a Unix time in seconds.
     *
     * @param key The sorted set's name.
     * @param seconds A Unix time in seconds. One that has passed deletes the key.
     */
    public final boolean expireat(String key, Object seconds) {
        return Decode.bool(send("EXPIREAT", new Object[] {key, seconds}));
    }

    /**
     * PEXPIREAT: Makes a key expire at a Unix time in milliseconds.
     *
     * @param key The sorted set's name.
     * @param milliseconds A Unix time in milliseconds. One that has passed deletes the key.
     */
    public final boolean pexpireat(String key, Object milliseconds) {
        return Decode.bool(send("PEXPIREAT", new Object[] {key, milliseconds}));
    }

    /**
     * PERSIST: Takes away a key's expiry. Replies 1 if it had one.
     *
     * @param key The sorted set's name.
     */
    public final boolean persist(String key) {
        return Decode.bool(send("PERSIST", new Object[] {key}));
    }

    /**
     * TTL: Replies the seconds that a key has left; -1 for ever, -2 if it is gone.
     *
     * @param key The sorted set's name.
     */
    public final long ttl(String key) {
        return Decode.integer(send("TTL", new Object[] {key}));
    }

    /**
     * PTTL: The same as TTL, in milliseconds.
     *
     * @param key The sorted set's name.
     */
    public final long pttl(String key) {
        return Decode.integer(send("PTTL", new Object[] {key}));
    }

    /**
     * SCAN: Replies a cursor and some keys. Start and end at cursor 0.
     *
     * @param cursor 0 to start, then the cursor of the last reply, until that is 0 again.
     */
    public final KeyPage scan(Object cursor) {
        return KeyPage.of(send("SCAN", new Object[] {cursor}));
    }

    /**
     * SCAN: Replies a cursor and some keys. Start and end at cursor 0.
     *
     * @param cursor 0 to start, then the cursor of the last reply, until that is 0 again.
     * @param options Gives the optional arguments.
     */
    public final KeyPage scan(Object cursor, Consumer<With.Scan> options) {
        With.Scan given = new With.Scan();
        options.accept(given);
        return KeyPage.of(send("SCAN", Arguments.flatten(new Object[] {cursor, given.match, given.count, given.type})));
    }

    /**
     * DBSIZE: Replies how many sorted sets there are.
     */
    public final long dbsize() {
        return Decode.integer(send("DBSIZE", new Object[] {}));
    }

    /**
     * KEYS: Replies all the keys that match a pattern, in no order.
     *
     * @param pattern A glob pattern, with *, ? and [...].
     */
    public final List<String> keys(String pattern) {
        return Decode.list(send("KEYS", new Object[] {pattern}), item1 -> Decode.text(item1));
    }

    /**
     * EXPIRETIME: Replies the Unix time in seconds at which a key expires; -1 for never, -2 if it is gone.
     *
     * @param key The sorted set's name.
     */
    public final long expiretime(String key) {
        return Decode.integer(send("EXPIRETIME", new Object[] {key}));
    }

    /**
     * PEXPIRETIME: The same as EXPIRETIME, in milliseconds.
     *
     * @param key The sorted set's name.
     */
    public final long pexpiretime(String key) {
        return Decode.integer(send("PEXPIRETIME", new Object[] {key}));
    }

    /**
     * COUPON.DEFINE: Creates a coupon, or states its definition again. It needs AMOUNT or PERCENT.
     *
     * @param coupon The coupon's name.
     * @param stock How many grants may be issued in all. It is ignored once COUPON.STOCK has set that.
     */
    public final void couponDefine(String coupon, long stock) {
        send("COUPON.DEFINE", Arguments.flatten(new Object[] {coupon, Arguments.of("STOCK", stock)}));
    }

    /**
     * COUPON.DEFINE: Creates a coupon, or states its definition again. It needs AMOUNT or PERCENT.
     *
     * @param coupon The coupon's name.
     * @param stock How many grants may be issued in all. It is ignored once COUPON.STOCK has set that.
     * @param options Gives the optional arguments.
     */
    public final void couponDefine(String coupon, long stock, Consumer<With.CouponDefine> options) {
        With.CouponDefine given = new With.CouponDefine();
        options.accept(given);
        send("COUPON.DEFINE", Arguments.flatten(new Object[] {coupon, Arguments.of("STOCK", stock), given.amount,
                given.percent, given.cap, given.minspend, given.type, given.peruser, given.perday, given.daystock,
                given.zone, given.start, given.end, given.valid, given.onrefund, given.priority, given.keep, given.data,
                given.audience, given.stack, given.check}));
    }

    /**
     * COUPON.INFO: Replies a coupon's definition and totals.
     *
     * @param coupon The coupon's name.
     */
    public final Coupon couponInfo(String coupon) {
        return Coupon.of(send("COUPON.INFO", new Object[] {coupon}));
    }

    /**
     * COUPON.CLAIM: Checks every limit and takes one from the stock, in one step. Replies the grant.
     *
     * @param coupon The coupon's name.
     * @param user The user who gets the grant.
     */
    public final Grant couponClaim(String coupon, String user) {
        return Grant.of(send("COUPON.CLAIM", new Object[] {coupon, user}));
    }

    /**
     * COUPON.CLAIM: Checks every limit and takes one from the stock, in one step. Replies the grant.
     *
     * @param coupon The coupon's name.
     * @param user The user who gets the grant.
     * @param options Gives the optional arguments.
     */
    public final Grant couponClaim(String coupon, String user, Consumer<With.CouponClaim> options) {
        With.CouponClaim given = new With.CouponClaim();
        options.accept(given);
        return Grant.of(send("COUPON.CLAIM", Arguments.flatten(new Object[] {coupon, user, given.id})));
    }

    /**
     * COUPON.WALLET: Replies a user's grants, oldest first: by default the ready and held ones.
     *
     * @param user The user whose grants to list.
     */
    public final List<WalletGrant> couponWallet(String user) {
        return Decode.list(send("COUPON.WALLET", new Object[] {user}), item1 -> WalletGrant.of(item1));
    }

    /**
     * COUPON.WALLET: Replies a user's grants, oldest first: by default the ready and held ones.
     *
     * @param user The user whose grants to list.
     * @param options Gives the optional arguments.
     */
    public final List<WalletGrant> couponWallet(String user, Consumer<With.CouponWallet> options) {
        With.CouponWallet given = new With.CouponWallet();
        options.accept(given);
        return Decode.list(send("COUPON.WALLET", Arguments.flatten(new Object[] {user, given.state, given.after,
                given.limit, given.checkout})), item1 -> WalletGrant.of(item1));
    }

    /**
     * COUPON.GIVE: Claims a coupon for each of many users, and replies how each fared.
     *
     * @param coupon The coupon's name.
     * @param users The users who get a grant, up to 10,000.
     */
    public final List<Gift> couponGive(String coupon, List<String> users) {
        return Decode.list(send("COUPON.GIVE", Arguments.flatten(new Object[] {coupon, Arguments.of("USERS",
                users.toArray())})), item1 -> Gift.of(item1));
    }

    /**
     * COUPON.GIVE: Claims a coupon for each of many users, and replies how each fared.
     *
     * @param coupon The coupon's name.
     * @param users The users who get a grant, up to 10,000.
     * @param options Gives the optional arguments.
     */
    public final List<Gift> couponGive(String coupon, List<String> users, Consumer<With.CouponGive> options) {
        With.CouponGive given = new With.CouponGive();
        options.accept(given);
        return Decode.list(send("COUPON.GIVE", Arguments.flatten(new Object[] {coupon, given.id, Arguments.of("USERS",
                users.toArray())})), item1 -> Gift.of(item1));
    }

    /**
     * COUPON.SCOPE: Replaces, at one instant, the stores and products that a coupon applies to.
     *
     * @param coupon The coupon's name.
     * @param stores The stores in which the coupon applies. An empty Optional sends ALL.
     */
    public final void couponScope(String coupon, Optional<List<String>> stores) {
        send("COUPON.SCOPE", Arguments.flatten(new Object[] {coupon, Arguments.of("STORES", stores.isEmpty() ? "ALL" :
                Arguments.counted(stores.get().toArray()))}));
    }

    /**
     * COUPON.SCOPE: Replaces, at one instant, the stores and products that a coupon applies to.
     *
     * @param coupon The coupon's name.
     * @param stores The stores in which the coupon applies. An empty Optional sends ALL.
     * @param options Gives the optional arguments.
     */
    public final void couponScope(String coupon, Optional<List<String>> stores, Consumer<With.CouponScope> options) {
        With.CouponScope given = new With.CouponScope();
        options.accept(given);
        send("COUPON.SCOPE", Arguments.flatten(new Object[] {coupon, Arguments.of("STORES", stores.isEmpty() ? "ALL" :
                Arguments.counted(stores.get().toArray())), given.products}));
    }

    /**
     * COUPON.EXCLUDE: Withdraws a product in a store from a coupon's scope; * is every one.
     *
     * @param coupon The coupon's name.
     * @param store A store, or * for every store.
     * @param product A product, or * for every product.
     */
    public final void couponExclude(String coupon, String store, String product) {
        send("COUPON.EXCLUDE", new Object[] {coupon, store, product});
    }

    /**
     * COUPON.INCLUDE: Adds a product in a store to a coupon's scope; * is every one.
     *
     * @param coupon The coupon's name.
     * @param store A store, or * for every store.
     * @param product A product, or * for every product.
     */
    public final void couponInclude(String coupon, String store, String product) {
        send("COUPON.INCLUDE", new Object[] {coupon, store, product});
    }

    /**
     * COUPON.PAGE: Replies a store's live public coupons, each with whether this user can claim it.
     *
     * @param store The store whose coupons to list.
     * @param user The user for whom status and owned are worked out.
     */
    public final List<Offer> couponPage(String store, String user) {
        return Decode.list(send("COUPON.PAGE", new Object[] {store, user}), item1 -> Offer.of(item1));
    }

    /**
     * COUPON.PAGE: Replies a store's live public coupons, each with whether this user can claim it.
     *
     * @param store The store whose coupons to list.
     * @param user The user for whom status and owned are worked out.
     * @param options Gives the optional arguments.
     */
    public final List<Offer> couponPage(String store, String user, Consumer<With.CouponPage> options) {
        With.CouponPage given = new With.CouponPage();
        options.accept(given);
        return Decode.list(send("COUPON.PAGE", Arguments.flatten(new Object[] {store, user, given.type})), item1 ->
                Offer.of(item1));
    }

    /**
     * COUPON.FOR: Replies, for each product in a store, the live coupons with stock that cover it.
     *
     * @param store The store that sells the products.
     * @param products The products to look up. The reply has a list of coupons for each.
     */
    public final List<List<String>> couponFor(String store, List<String> products) {
        return Decode.list(send("COUPON.FOR", Arguments.flatten(new Object[] {store, Arguments.of("PRODUCTS",
                products.toArray())})), item1 -> Decode.list(item1, item2 -> Decode.text(item2)));
    }

    /**
     * COUPON.QUOTE: Replies what each of a user's ready grants takes off a cart, and off which lines.
     *
     * @param user The user whose ready grants are tried.
     * @param store The store that the cart is in.
     * @param lines The cart: a product and its total for each line.
     */
    public final List<Discount> couponQuote(String user, String store, List<Line> lines) {
        return Decode.list(send("COUPON.QUOTE", Arguments.flatten(new Object[] {user, store, Arguments.of("LINES",
                Arguments.each(lines, item -> item.words()))})), item1 -> Discount.of(item1));
    }

    /**
     * COUPON.QUOTE: Replies what each of a user's ready grants takes off a cart, and off which lines.
     *
     * @param user The user whose ready grants are tried.
     * @param store The store that the cart is in.
     * @param lines The cart: a product and its total for each line.
     * @param options Gives the optional arguments.
     */
    public final List<Discount> couponQuote(String user, String store, List<Line> lines, Consumer<With.CouponQuote>
            options) {
        With.CouponQuote given = new With.CouponQuote();
        options.accept(given);
        return Decode.list(send("COUPON.QUOTE", Arguments.flatten(new Object[] {user, store, given.shipping,
                given.order, Arguments.of("LINES", Arguments.each(lines, item -> item.words()))})), item1 ->
                Discount.of(item1));
    }

    /**
     * COUPON.HOLD: Keeps grants for an order, for a time: all of them or none.
     *
     * @param user The user who has the grants.
     * @param order Your id for the order. Use the same one in each step and retry.
     * @param grants The grants, each listed once.
     */
    public final List<Grant> couponHold(String user, String order, List<Long> grants) {
        return Decode.list(send("COUPON.HOLD", Arguments.flatten(new Object[] {user, order, Arguments.of("GRANTS",
                grants.toArray())})), item1 -> Grant.of(item1));
    }

    /**
     * COUPON.HOLD: Keeps grants for an order, for a time: all of them or none.
     *
     * @param user The user who has the grants.
     * @param order Your id for the order. Use the same one in each step and retry.
     * @param grants The grants, each listed once.
     * @param options Gives the optional arguments.
     */
    public final List<Grant> couponHold(String user, String order, List<Long> grants, Consumer<With.CouponHold> options)
            {
        With.CouponHold given = new With.CouponHold();
        options.accept(given);
        return Decode.list(send("COUPON.HOLD", Arguments.flatten(new Object[] {user, order, given.duration,
                Arguments.of("GRANTS", grants.toArray())})), item1 -> Grant.of(item1));
    }

    /**
     * COUPON.USE: Spends grants on an order: all of them or none.
     *
     * @param user The user who has the grants.
     * @param order Your id for the order. Use the same one in each step and retry.
     * @param grants The grants, each listed once.
     */
    public final List<Grant> couponUse(String user, String order, List<Long> grants) {
        return Decode.list(send("COUPON.USE", Arguments.flatten(new Object[] {user, order, Arguments.of("GRANTS",
                grants.toArray())})), item1 -> Grant.of(item1));
    }

    /**
     * COUPON.RELEASE: Ends an order's hold on grants. It never undoes a use.
     *
     * @param user The user who has the grants.
     * @param order Your id for the order. Use the same one in each step and retry.
     * @param grants The grants, each listed once.
     */
    public final List<ReturnedGrant> couponRelease(String user, String order, List<Long> grants) {
        return Decode.list(send("COUPON.RELEASE", Arguments.flatten(new Object[] {user, order, Arguments.of("GRANTS",
                grants.toArray())})), item1 -> ReturnedGrant.of(item1));
    }

    /**
     * COUPON.REFUND: Undoes an order's use of grants. Stock never comes back.
     *
     * @param user The user who has the grants.
     * @param order Your id for the order. Use the same one in each step and retry.
     * @param grants The grants, each listed once.
     */
    public final List<ReturnedGrant> couponRefund(String user, String order, List<Long> grants) {
        return Decode.list(send("COUPON.REFUND", Arguments.flatten(new Object[] {user, order, Arguments.of("GRANTS",
                grants.toArray())})), item1 -> ReturnedGrant.of(item1));
    }

    /**
     * COUPON.STOCK: Sets a coupon's total stock, which DEFINE leaves alone from then on.
     *
     * @param coupon The coupon's name.
     * @param n The new total, including those already issued.
     */
    public final void couponStock(String coupon, long n) {
        send("COUPON.STOCK", new Object[] {coupon, n});
    }

    /**
     * COUPON.PAUSE: Stops a coupon's claims and, with ALL, the use of its ready grants.
     *
     * @param coupon The coupon's name.
     */
    public final void couponPause(String coupon) {
        send("COUPON.PAUSE", new Object[] {coupon});
    }

    /**
     * COUPON.PAUSE: Stops a coupon's claims and, with ALL, the use of its ready grants.
     *
     * @param coupon The coupon's name.
     * @param options Gives the optional arguments.
     */
    public final void couponPause(String coupon, Consumer<With.CouponPause> options) {
        With.CouponPause given = new With.CouponPause();
        options.accept(given);
        send("COUPON.PAUSE", Arguments.flatten(new Object[] {coupon, given.all}));
    }

    /**
     * COUPON.RESUME: Ends a coupon's pause.
     *
     * @param coupon The coupon's name.
     */
    public final void couponResume(String coupon) {
        send("COUPON.RESUME", new Object[] {coupon});
    }

    /**
     * COUPON.DROP: Forgets a coupon, once no wallet has a grant of it.
     *
     * @param coupon The coupon's name.
     */
    public final void couponDrop(String coupon) {
        send("COUPON.DROP", new Object[] {coupon});
    }

    /**
     * COUPON.LIST: Replies COUPON.INFO for every coupon, by name.
     */
    public final List<Coupon> couponList() {
        return Decode.list(send("COUPON.LIST", new Object[] {}), item1 -> Coupon.of(item1));
    }

    /**
     * COUPON.LIST: Replies COUPON.INFO for every coupon, by name.
     *
     * @param options Gives the optional arguments.
     */
    public final List<Coupon> couponList(Consumer<With.CouponList> options) {
        With.CouponList given = new With.CouponList();
        options.accept(given);
        return Decode.list(send("COUPON.LIST", Arguments.flatten(new Object[] {given.first, given.limit})), item1 ->
                Coupon.of(item1));
    }

    /**
     * COUPON.OWNER: Hands a coupon over to a tenant.
     *
     * @param coupon The coupon's name.
     * @param tenant The tenant that is to own it.
     */
    public final void couponOwner(String coupon, String tenant) {
        send("COUPON.OWNER", new Object[] {coupon, tenant});
    }

    /**
     * COUPON.PRICE: Applies a user's ready grants to a cart together, and says why the others are unused.
     *
     * @param user The user whose ready grants are tried.
     * @param store The store that the cart is in.
     * @param lines The cart: a product and its total for each line.
     */
    public final Price couponPrice(String user, String store, List<Line> lines) {
        return Price.of(send("COUPON.PRICE", Arguments.flatten(new Object[] {user, store, Arguments.of("LINES",
                Arguments.each(lines, item -> item.words()))})));
    }

    /**
     * COUPON.PRICE: Applies a user's ready grants to a cart together, and says why the others are unused.
     *
     * @param user The user whose ready grants are tried.
     * @param store The store that the cart is in.
     * @param lines The cart: a product and its total for each line.
     * @param options Gives the optional arguments.
     */
    public final Price couponPrice(String user, String store, List<Line> lines, Consumer<With.CouponPrice> options) {
        With.CouponPrice given = new With.CouponPrice();
        options.accept(given);
        return Price.of(send("COUPON.PRICE", Arguments.flatten(new Object[] {user, store, given.shipping, given.order,
                given.using, Arguments.of("LINES", Arguments.each(lines, item -> item.words()))})));
    }

    /**
     * COUPON.REVOKE: Takes ready or held grants back for good: all of them or none.
     *
     * @param user The user who has the grants.
     * @param grants The grants, each listed once.
     */
    public final List<Grant> couponRevoke(String user, List<Long> grants) {
        return Decode.list(send("COUPON.REVOKE", Arguments.flatten(new Object[] {user, Arguments.of("GRANTS",
                grants.toArray())})), item1 -> Grant.of(item1));
    }

    /**
     * COUPON.EXPIRE: Sets, at one instant, when a coupon's ready, held and expired grants expire.
     *
     * @param coupon The coupon's name.
     * @param time When they expire. With the present or a past time, they do so now.
     */
    public final void couponExpire(String coupon, Instant time) {
        send("COUPON.EXPIRE", new Object[] {coupon, time});
    }

    /**
     * COUPON.BLOCK: Bars a user from getting, holding or using any coupon.
     *
     * @param user The user to bar.
     */
    public final void couponBlock(String user) {
        send("COUPON.BLOCK", new Object[] {user});
    }

    /**
     * COUPON.BLOCK: Bars a user from getting, holding or using any coupon.
     *
     * @param user The user to bar.
     * @param options Gives the optional arguments.
     */
    public final void couponBlock(String user, Consumer<With.CouponBlock> options) {
        With.CouponBlock given = new With.CouponBlock();
        options.accept(given);
        send("COUPON.BLOCK", Arguments.flatten(new Object[] {user, given.duration}));
    }

    /**
     * COUPON.UNBLOCK: Ends a user's block.
     *
     * @param user The user, who need not be blocked.
     */
    public final void couponUnblock(String user) {
        send("COUPON.UNBLOCK", new Object[] {user});
    }

    /**
     * COUPON.SCOPEOF: Replies a coupon's stores, products and rules, in pages if they are many.
     *
     * @param coupon The coupon's name.
     */
    public final ScopePage couponScopeof(String coupon) {
        return ScopePage.of(send("COUPON.SCOPEOF", new Object[] {coupon}));
    }

    /**
     * COUPON.SCOPEOF: Replies a coupon's stores, products and rules, in pages if they are many.
     *
     * @param coupon The coupon's name.
     * @param options Gives the optional arguments.
     */
    public final ScopePage couponScopeof(String coupon, Consumer<With.CouponScopeof> options) {
        With.CouponScopeof given = new With.CouponScopeof();
        options.accept(given);
        return ScopePage.of(send("COUPON.SCOPEOF", Arguments.flatten(new Object[] {coupon, given.cursor,
                given.count})));
    }

    /**
     * COUPON.PUT: Moves a grant in from another system, with no event. Replies 1, or 0 if the user has it already.
     *
     * @param coupon The coupon's name.
     * @param user The user who has the grant.
     */
    public final long couponPut(String coupon, String user) {
        return Decode.integer(send("COUPON.PUT", new Object[] {coupon, user}));
    }

    /**
     * COUPON.PUT: Moves a grant in from another system, with no event. Replies 1, or 0 if the user has it already.
     *
     * @param coupon The coupon's name.
     * @param user The user who has the grant.
     * @param options Gives the optional arguments.
     */
    public final long couponPut(String coupon, String user, Consumer<With.CouponPut> options) {
        With.CouponPut given = new With.CouponPut();
        options.accept(given);
        return Decode.integer(send("COUPON.PUT", Arguments.flatten(new Object[] {coupon, user, given.grant, given.state,
                given.claimed, given.expires, given.order, given.ended, given.id, given.until, given.update,
                given.check, given.forgotten})));
    }

    /**
     * COUPON.PUTCOUNT: Raises a count of claims to cover grants that another system has forgotten. Replies how many
     * claims that added.
     *
     * @param coupon The coupon's name.
     * @param n How many claims there have been, including the grants that are here.
     */
    public final long couponPutcount(String coupon, long n) {
        return Decode.integer(send("COUPON.PUTCOUNT", new Object[] {coupon, n}));
    }

    /**
     * COUPON.PUTCOUNT: Raises a count of claims to cover grants that another system has forgotten. Replies how many
     * claims that added.
     *
     * @param coupon The coupon's name.
     * @param n How many claims there have been, including the grants that are here.
     * @param options Gives the optional arguments.
     */
    public final long couponPutcount(String coupon, long n, Consumer<With.CouponPutcount> options) {
        With.CouponPutcount given = new With.CouponPutcount();
        options.accept(given);
        return Decode.integer(send("COUPON.PUTCOUNT", Arguments.flatten(new Object[] {coupon, n, given.user, given.day,
                given.used})));
    }

    /**
     * COUPON.PUTREFUND: Notes that an order has refunded a grant, and so cannot take it again. Replies 1, or 0 if the
     * grant knows that order.
     *
     * @param user The user who has the grant.
     * @param grant The grant's id.
     * @param order The order that refunded it.
     * @param time When it did so.
     */
    public final boolean couponPutrefund(String user, long grant, String order, Instant time) {
        return Decode.bool(send("COUPON.PUTREFUND", new Object[] {user, grant, order, time}));
    }

    /**
     * COUPON.STATUSES: Replies each coupon's name, and what a new user's claim of it would get now.
     */
    public final List<CouponStatus> couponStatuses() {
        return Decode.list(send("COUPON.STATUSES", new Object[] {}), item1 -> CouponStatus.of(item1));
    }

    /**
     * COUPON.STATUSES: Replies each coupon's name, and what a new user's claim of it would get now.
     *
     * @param options Gives the optional arguments.
     */
    public final List<CouponStatus> couponStatuses(Consumer<With.CouponStatuses> options) {
        With.CouponStatuses given = new With.CouponStatuses();
        options.accept(given);
        return Decode.list(send("COUPON.STATUSES", Arguments.flatten(new Object[] {given.first, given.limit})), item1 ->
                CouponStatus.of(item1));
    }

    /**
     * EVENTS.READ: Replies a topic's events in order, and with BLOCK waits for the first.
     *
     * @param topic The topic. Each has its own ids and consumers. One of todo, coupon, board, change.
     */
    public final List<Event> eventsRead(String topic) {
        return Decode.list(send("EVENTS.READ", new Object[] {topic}), item1 -> Event.of(item1));
    }

    /**
     * EVENTS.READ: Replies a topic's events in order, and with BLOCK waits for the first.
     *
     * @param topic The topic. Each has its own ids and consumers. One of todo, coupon, board, change.
     * @param options Gives the optional arguments.
     */
    public final List<Event> eventsRead(String topic, Consumer<With.EventsRead> options) {
        With.EventsRead given = new With.EventsRead();
        options.accept(given);
        return Decode.list(send("EVENTS.READ", Arguments.flatten(new Object[] {topic, given.after, given.consumer,
                given.count, given.block})), item1 -> Event.of(item1));
    }

    /**
     * EVENTS.ACK: Stores that a consumer has handled a topic's events up to an id.
     *
     * @param topic The topic. Each has its own ids and consumers. One of todo, coupon, board, change.
     * @param consumer The consumer's name. Its first ACK creates it.
     * @param id The last event that it has handled, or 0 for none yet. A position never moves back.
     */
    public final void eventsAck(String topic, String consumer, long id) {
        send("EVENTS.ACK", new Object[] {topic, consumer, id});
    }

    /**
     * EVENTS.INFO: Replies a topic's oldest and newest ids, its counts and its consumers.
     *
     * @param topic The topic. Each has its own ids and consumers. One of todo, coupon, board, change.
     */
    public final Topic eventsInfo(String topic) {
        return Topic.of(send("EVENTS.INFO", new Object[] {topic}));
    }

    /**
     * EVENTS.FORGET: Forgets a consumer's position. Replies 1 if it had one.
     *
     * @param topic The topic. Each has its own ids and consumers. One of todo, coupon, board, change.
     * @param consumer The consumer's name.
     */
    public final boolean eventsForget(String topic, String consumer) {
        return Decode.bool(send("EVENTS.FORGET", new Object[] {topic, consumer}));
    }

    /**
     * EVENTS.FORGET: Forgets a consumer's position. Replies 1 if it had one.
     *
     * @param topic The topic. Each has its own ids and consumers. One of todo, coupon, board, change.
     * @param consumer The consumer's name.
     * @param options Gives the optional arguments.
     */
    public final boolean eventsForget(String topic, String consumer, Consumer<With.EventsForget> options) {
        With.EventsForget given = new With.EventsForget();
        options.accept(given);
        return Decode.bool(send("EVENTS.FORGET", Arguments.flatten(new Object[] {topic, consumer, given.tenant})));
    }

    /**
     * USER.ERASE: Removes a person from todos, coupons, boards and events, and within a day from all files.
     *
     * @param user The user, who on boards is a member.
     */
    public final void userErase(String user) {
        send("USER.ERASE", new Object[] {user});
    }

    /**
     * SOURCE.SEEK: Sets a partition's offset, whatever it was.
     *
     * @param source The source's name.
     * @param partition A name for one ordered run of messages, such as orders/3.
     * @param offset The offset to go on from. Messages are skipped if it is later, and applied again if it is earlier.
     */
    public final void sourceSeek(String source, String partition, long offset) {
        send("SOURCE.SEEK", new Object[] {source, partition, offset});
    }

    /**
     * SOURCE.DROP: Forgets a source, with its offsets and dead letters.
     *
     * @param source The source's name.
     */
    public final void sourceDrop(String source) {
        send("SOURCE.DROP", new Object[] {source});
    }

    /**
     * SOURCE.OFFSET: Replies the offset from which a partition goes on, which is 0 if it is new.
     *
     * @param source The source's name.
     * @param partition A name for one ordered run of messages, such as orders/3.
     */
    public final long sourceOffset(String source, String partition) {
        return Decode.integer(send("SOURCE.OFFSET", new Object[] {source, partition}));
    }

    /**
     * SOURCE.INFO: Replies each partition's offset, and how many dead letters the source has.
     *
     * @param source The source's name.
     */
    public final Source sourceInfo(String source) {
        return Source.of(send("SOURCE.INFO", new Object[] {source}));
    }

    /**
     * SOURCE.LIST: Replies the names of all sources, sorted.
     */
    public final List<String> sourceList() {
        return Decode.list(send("SOURCE.LIST", new Object[] {}), item1 -> Decode.text(item1));
    }

    /**
     * SOURCE.LETTERS: Replies a source's dead letters, oldest first.
     *
     * @param source The source's name.
     */
    public final List<Letter> sourceLetters(String source) {
        return Decode.list(send("SOURCE.LETTERS", new Object[] {source}), item1 -> Letter.of(item1));
    }

    /**
     * SOURCE.LETTERS: Replies a source's dead letters, oldest first.
     *
     * @param source The source's name.
     * @param options Gives the optional arguments.
     */
    public final List<Letter> sourceLetters(String source, Consumer<With.SourceLetters> options) {
        With.SourceLetters given = new With.SourceLetters();
        options.accept(given);
        return Decode.list(send("SOURCE.LETTERS", Arguments.flatten(new Object[] {source, given.after, given.count})),
                item1 -> Letter.of(item1));
    }

    /**
     * SOURCE.DISCARD: Removes dead letters without applying them, and replies how many there were.
     *
     * @param source The source's name.
     * @param ids Up to 10,000 ids.
     */
    public final long sourceDiscard(String source, List<Long> ids) {
        return Decode.integer(send("SOURCE.DISCARD", Arguments.flatten(new Object[] {source, ids.toArray()})));
    }

    /**
     * SOURCE.RANGES: Replies a partition's offset for each range of the slots that this shard has.
     *
     * @param source The source's name.
     * @param partition A name for one ordered run of messages, such as orders/3.
     */
    public final List<SlotRange> sourceRanges(String source, String partition) {
        return Decode.list(send("SOURCE.RANGES", new Object[] {source, partition}), item1 -> SlotRange.of(item1));
    }
}
