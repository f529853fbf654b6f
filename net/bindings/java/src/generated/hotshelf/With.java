// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * The optional arguments of each command.
 */
public final class With {
    private With() {
    }

    /**
     * Of TODO.DEFINE.
     */
    public static final class TodoDefine {
        Object level = Arguments.NONE;
        Object ttl = Arguments.NONE;
        Object onexpire = Arguments.NONE;
        Object blocks = Arguments.NONE;
        Object priority = Arguments.NONE;
        Object keep = Arguments.NONE;
        Object sync = Arguments.NONE;
        Object rate = Arguments.NONE;
        Object nodes = Arguments.NONE;
        Object quiet = Arguments.NONE;
        Object settle = Arguments.NONE;

        TodoDefine() {
        }

        /**
         * The level of new todos. A timed one needs a deadline; a blocking one stops TODO.GATE. One of normal, timed,
         * blocking. Default: normal.
         */
        public TodoDefine level(String level) {
            this.level = Arguments.of("LEVEL", level);
            return this;
        }

        /**
         * A todo added without DUE is due this long after its START, or after it is added. Default: no deadline.
         */
        public TodoDefine ttl(Duration ttl) {
            this.ttl = Arguments.of("TTL", ttl);
            return this;
        }

        /**
         * What a todo does at its deadline: it expires, closes, or stays open and becomes blocking. One of expire,
         * close, block. Default: expire.
         */
        public TodoDefine onexpire(String onexpire) {
            this.onexpire = Arguments.of("ONEXPIRE", onexpire);
            return this;
        }

        /**
         * The actions that its blocking todos stop, with commas between. Default: every action.
         */
        public TodoDefine blocks(List<String> blocks) {
            this.blocks = Arguments.of("BLOCKS", Arguments.commas(blocks));
            return this;
        }

        /**
         * The priority of new todos. Within a level, higher ones are listed first. Default: 0.
         */
        public TodoDefine priority(long priority) {
            this.priority = Arguments.of("PRIORITY", priority);
            return this;
        }

        /**
         * How long a finished todo is kept before it is forgotten. Default: 7d for a new kind, otherwise unchanged.
         */
        public TodoDefine keep(Duration keep) {
            this.keep = Arguments.of("KEEP", keep);
            return this;
        }

        /**
         * With off, TODO.SYNC.BEGIN allows no run, even with FORCE. With add, a run only adds todos that are unknown.
         * One of on, off, add. Default: on.
         */
        public TodoDefine sync(String sync) {
            this.sync = Arguments.of("SYNC", sync);
            return this;
        }

        /**
         * How many runs TODO.SYNC.BEGIN allows in a second, for all users together. Default: no limit.
         */
        public TodoDefine rate(long rate) {
            this.rate = Arguments.of("RATE", rate);
            return this;
        }

        /**
         * The only values of NODE for which TODO.SYNC.BEGIN allows a run, with commas between. Default: any node.
         */
        public TodoDefine nodes(List<String> nodes) {
            this.nodes = Arguments.of("NODES", Arguments.commas(nodes));
            return this;
        }

        /**
         * The least time between two runs for one user. Default: no wait.
         */
        public TodoDefine quiet(Duration quiet) {
            this.quiet = Arguments.of("QUIET", quiet);
            return this;
        }

        /**
         * How far the source may lag. A run skips a todo that a direct call changed less than this before the run
         * began. Default: no lag.
         */
        public TodoDefine settle(Duration settle) {
            this.settle = Arguments.of("SETTLE", settle);
            return this;
        }
    }

    /**
     * Of TODO.ADD.
     */
    public static final class TodoAdd {
        Object level = Arguments.NONE;
        Object due = Arguments.NONE;
        Object priority = Arguments.NONE;
        Object data = Arguments.NONE;
        Object start = Arguments.NONE;
        Object reopen = Arguments.NONE;
        Object ifversion = Arguments.NONE;

        TodoAdd() {
        }

        /**
         * A timed todo needs a deadline; a blocking one stops TODO.GATE. One of normal, timed, blocking. Default: the
         * kind's level.
         */
        public TodoAdd level(String level) {
            this.level = Arguments.of("LEVEL", level);
            return this;
        }

        /**
         * The deadline. It must be in the future, and not before START. Default: the kind's TTL after START or now;
         * with no TTL, none.
         */
        public TodoAdd due(Instant due) {
            this.due = Arguments.of("DUE", due);
            return this;
        }

        /**
         * Within a level, todos of higher priority are listed first. Default: the kind's priority.
         */
        public TodoAdd priority(long priority) {
            this.priority = Arguments.of("PRIORITY", priority);
            return this;
        }

        /**
         * Up to 4 KiB of your own, which is replied with the todo. Default: none.
         */
        public TodoAdd data(String data) {
            this.data = Arguments.of("DATA", data);
            return this;
        }

        /**
         * Until then the todo is left out of gates and default lists. Default: it is shown at once.
         */
        public TodoAdd start(Instant start) {
            this.start = Arguments.of("START", start);
            return this;
        }

        /**
         * Opens the todo afresh if it is finished.
         */
        public TodoAdd reopen() {
            this.reopen = "REOPEN";
            return this;
        }

        /**
         * With REOPEN, refuses with CONFLICT unless the finished todo is at this version. Default: any version.
         */
        public TodoAdd ifversion(long ifversion) {
            this.ifversion = Arguments.of("IFVERSION", ifversion);
            return this;
        }
    }

    /**
     * Of TODO.UPDATE.
     */
    public static final class TodoUpdate {
        Object level = Arguments.NONE;
        Object due = Arguments.NONE;
        Object priority = Arguments.NONE;
        Object data = Arguments.NONE;
        Object ifversion = Arguments.NONE;

        TodoUpdate() {
        }

        /**
         * A timed todo needs a deadline; a blocking one stops TODO.GATE. One of normal, timed, blocking. Default:
         * unchanged, unless a new DUE undoes an escalation.
         */
        public TodoUpdate level(String level) {
            this.level = Arguments.of("LEVEL", level);
            return this;
        }

        /**
         * The new deadline. It must be in the future, and not before START. Default: unchanged.
         */
        public TodoUpdate due(Instant due) {
            this.due = Arguments.of("DUE", due);
            return this;
        }

        /**
         * Within a level, todos of higher priority are listed first. Default: unchanged.
         */
        public TodoUpdate priority(long priority) {
            this.priority = Arguments.of("PRIORITY", priority);
            return this;
        }

        /**
         * Up to 4 KiB of your own, which is replied with the todo. Default: unchanged.
         */
        public TodoUpdate data(String data) {
            this.data = Arguments.of("DATA", data);
            return this;
        }

        /**
         * Refuses with CONFLICT unless the todo is at this version. Default: any version.
         */
        public TodoUpdate ifversion(long ifversion) {
            this.ifversion = Arguments.of("IFVERSION", ifversion);
            return this;
        }
    }

    /**
     * Of TODO.DONE.
     */
    public static final class TodoDone {
        Object ifversion = Arguments.NONE;
        Object create = Arguments.NONE;

        TodoDone() {
        }

        /**
         * Refuses with CONFLICT unless the todo is at this version. Default: any version.
         */
        public TodoDone ifversion(long ifversion) {
            this.ifversion = Arguments.of("IFVERSION", ifversion);
            return this;
        }

        /**
         * Records an unknown todo as finished, so that a late TODO.ADD does not open it.
         */
        public TodoDone create() {
            this.create = "CREATE";
            return this;
        }
    }

    /**
     * Of TODO.CLOSE.
     */
    public static final class TodoClose {
        Object ifversion = Arguments.NONE;
        Object create = Arguments.NONE;
        Object reason = Arguments.NONE;

        TodoClose() {
        }

        /**
         * Refuses with CONFLICT unless the todo is at this version. Default: any version.
         */
        public TodoClose ifversion(long ifversion) {
            this.ifversion = Arguments.of("IFVERSION", ifversion);
            return this;
        }

        /**
         * Records an unknown todo as finished, so that a late TODO.ADD does not open it.
         */
        public TodoClose create() {
            this.create = "CREATE";
            return this;
        }

        /**
         * Why it is closed, in up to 1 KiB. Default: none.
         */
        public TodoClose reason(String reason) {
            this.reason = Arguments.of("REASON", reason);
            return this;
        }
    }

    /**
     * Of TODO.LIST.
     */
    public static final class TodoList {
        Object kind = Arguments.NONE;
        Object state = Arguments.NONE;
        Object limit = Arguments.NONE;

        TodoList() {
        }

        /**
         * Lists only this kind. Default: every kind.
         */
        public TodoList kind(String kind) {
            this.kind = Arguments.of("KIND", kind);
            return this;
        }

        /**
         * Lists all todos in this state, even those not started or of a paused kind. One of open, done, closed,
         * expired, all. Default: open ones that have started, of kinds not paused.
         */
        public TodoList state(String state) {
            this.state = Arguments.of("STATE", state);
            return this;
        }

        /**
         * The most todos to reply. Default: no limit.
         */
        public TodoList limit(long limit) {
            this.limit = Arguments.of("LIMIT", limit);
            return this;
        }
    }

    /**
     * Of TODO.SYNC.BEGIN.
     */
    public static final class TodoSyncBegin {
        Object node = Arguments.NONE;
        Object force = Arguments.NONE;

        TodoSyncBegin() {
        }

        /**
         * Where in your application the call comes from, to compare with the kind's NODES. Default: none, so a kind
         * with NODES skips the run.
         */
        public TodoSyncBegin node(String node) {
            this.node = Arguments.of("NODE", node);
            return this;
        }

        /**
         * Ignores the kind's RATE, NODES and QUIET, but not SYNC off.
         */
        public TodoSyncBegin force() {
            this.force = "FORCE";
            return this;
        }
    }

    /**
     * Of TODO.PAUSE.
     */
    public static final class TodoPause {
        Object gate = Arguments.NONE;

        TodoPause() {
        }

        /**
         * Takes it out of gates only, and leaves it in lists.
         */
        public TodoPause gate() {
            this.gate = "GATE";
            return this;
        }
    }

    /**
     * Of TODO.PUT.
     */
    public static final class TodoPut {
        Object level = Arguments.NONE;
        Object due = Arguments.NONE;
        Object priority = Arguments.NONE;
        Object data = Arguments.NONE;
        Object start = Arguments.NONE;
        Object state = Arguments.NONE;
        Object version = Arguments.NONE;
        Object created = Arguments.NONE;
        Object ended = Arguments.NONE;
        Object reason = Arguments.NONE;
        Object forget = Arguments.NONE;
        Object escalated = Arguments.NONE;
        Object baselevel = Arguments.NONE;

        TodoPut() {
        }

        /**
         * A timed todo needs a deadline; a blocking one stops TODO.GATE. One of normal, timed, blocking. Default: the
         * kind's level, or blocking with ESCALATED.
         */
        public TodoPut level(String level) {
            this.level = Arguments.of("LEVEL", level);
            return this;
        }

        /**
         * The deadline, or - for none. One that is past takes effect now, unless ESCALATED. An empty Optional sends -.
         * Default: the kind's TTL after START or now; with no TTL, none.
         */
        public TodoPut due(Optional<Instant> due) {
            this.due = Arguments.of("DUE", due.isEmpty() ? "-" : due.get());
            return this;
        }

        /**
         * Within a level, todos of higher priority are listed first. Default: the kind's priority.
         */
        public TodoPut priority(long priority) {
            this.priority = Arguments.of("PRIORITY", priority);
            return this;
        }

        /**
         * Up to 4 KiB of your own, which is replied with the todo. Default: none.
         */
        public TodoPut data(String data) {
            this.data = Arguments.of("DATA", data);
            return this;
        }

        /**
         * Until then the todo is left out of gates and default lists. Default: it is shown at once.
         */
        public TodoPut start(Instant start) {
            this.start = Arguments.of("START", start);
            return this;
        }

        /**
         * The state to store it in. One of open, done, closed, expired. Default: open.
         */
        public TodoPut state(String state) {
            this.state = Arguments.of("STATE", state);
            return this;
        }

        /**
         * The version to store it with. Default: 1.
         */
        public TodoPut version(long version) {
            this.version = Arguments.of("VERSION", version);
            return this;
        }

        /**
         * When it was created. Default: now.
         */
        public TodoPut created(Instant created) {
            this.created = Arguments.of("CREATED", created);
            return this;
        }

        /**
         * When it was finished. Not for an open todo. Default: now, if it is finished.
         */
        public TodoPut ended(Instant ended) {
            this.ended = Arguments.of("ENDED", ended);
            return this;
        }

        /**
         * Why it was closed, in up to 1 KiB. Only for a closed todo. Default: none.
         */
        public TodoPut reason(String reason) {
            this.reason = Arguments.of("REASON", reason);
            return this;
        }

        /**
         * When to forget a finished todo. If that is past, it is not stored. Default: the kind's KEEP after ENDED.
         */
        public TodoPut forget(Instant forget) {
            this.forget = Arguments.of("FORGET", forget);
            return this;
        }

        /**
         * Says that DUE has already passed under ONEXPIRE block.
         */
        public TodoPut escalated() {
            this.escalated = "ESCALATED";
            return this;
        }

        /**
         * With ESCALATED, the level to go back to if the deadline is moved into the future. One of normal, timed,
         * blocking. Default: the kind's level.
         */
        public TodoPut baselevel(String baselevel) {
            this.baselevel = Arguments.of("BASELEVEL", baselevel);
            return this;
        }
    }

    /**
     * Of TODO.EXPLAIN.
     */
    public static final class TodoExplain {
        Object offset = Arguments.NONE;
        Object limit = Arguments.NONE;

        TodoExplain() {
        }

        /**
         * How many todos to skip. Default: 0.
         */
        public TodoExplain offset(long offset) {
            this.offset = Arguments.of("OFFSET", offset);
            return this;
        }

        /**
         * The most todos to reply. Default: no limit.
         */
        public TodoExplain limit(long limit) {
            this.limit = Arguments.of("LIMIT", limit);
            return this;
        }
    }

    /**
     * Of BOARD.DEFINE.
     */
    public static final class BoardDefine {
        Object order = Arguments.NONE;
        Object ties = Arguments.NONE;
        Object scale = Arguments.NONE;
        Object metric = Arguments.NONE;
        Object score = Arguments.NONE;
        Object period = Arguments.NONE;
        Object zone = Arguments.NONE;
        Object grace = Arguments.NONE;
        Object keep = Arguments.NONE;
        Object starts = Arguments.NONE;

        BoardDefine() {
        }

        /**
         * Whether the highest score ranks first (desc) or the lowest (asc). One of desc, asc. Default: desc.
         */
        public BoardDefine order(String order) {
            this.order = Arguments.of("ORDER", order);
            return this;
        }

        /**
         * How equal scores rank: by who reached the score first, by member name, or with a shared rank (1, 2, 2, 4).
         * One of first, member, shared. Default: first.
         */
        public BoardDefine ties(String ties) {
            this.ties = Arguments.of("TIES", ties);
            return this;
        }

        /**
         * How many decimals values and scores have, from 0 to 6. Default: 4.
         */
        public BoardDefine scale(long scale) {
            this.scale = Arguments.of("SCALE", scale);
            return this;
        }

        /**
         * A number that is kept for each member. Repeat it for up to 16 metrics. Default: one metric, score sum.
         */
        public BoardDefine metric(List<MetricDefinition> metric) {
            this.metric = Arguments.each(metric, item -> Arguments.of("METRIC", item.words()));
            return this;
        }

        /**
         * How the score is computed, from metric names, numbers, + - * /, brackets, if, min, max and abs. Up to 1,024
         * bytes. Default: the first metric.
         */
        public BoardDefine score(String score) {
            this.score = Arguments.of("SCORE", score);
            return this;
        }

        /**
         * Starts the board empty every calendar day, ISO week or month. One of day, week, month. Default: no periods.
         */
        public BoardDefine period(String period) {
            this.period = Arguments.of("PERIOD", period);
            return this;
        }

        /**
         * The IANA time zone of periods and window steps, such as Asia/Shanghai. Default: UTC.
         */
        public BoardDefine zone(String zone) {
            this.zone = Arguments.of("ZONE", zone);
            return this;
        }

        /**
         * How long a period still takes writes after it ends, such as 10m. Default: 0s.
         */
        public BoardDefine grace(Duration grace) {
            this.grace = Arguments.of("GRACE", grace);
            return this;
        }

        /**
         * How many periods before the current one stay readable, up to 10,000. Default: 7 for a new board, otherwise
         * unchanged.
         */
        public BoardDefine keep(long keep) {
            this.keep = Arguments.of("KEEP", keep);
            return this;
        }

        /**
         * How much later in local time each period starts, such as 4h for a day that ends with the night shift, or 6d
         * for weeks from Sunday. Default: 0s.
         */
        public BoardDefine starts(Duration starts) {
            this.starts = Arguments.of("STARTS", starts);
            return this;
        }
    }

    /**
     * Of BOARD.RECORD.
     */
    public static final class BoardRecord {
        Object group = Arguments.NONE;
        Object at = Arguments.NONE;
        Object seq = Arguments.NONE;

        BoardRecord() {
        }

        /**
         * Moves the member to this group, where it is ranked as well as board-wide. Default: its current group, if any.
         */
        public BoardRecord group(String group) {
            this.group = Arguments.of("GROUP", group);
            return this;
        }

        /**
         * When it happened, in Unix milliseconds and at most a minute ahead. This picks the period or the window step.
         * Default: now.
         */
        public BoardRecord at(Instant at) {
            this.at = Arguments.of("AT", at);
            return this;
        }

        /**
         * Names the sender, so that a record which is sent twice counts once. A board may have 10,000 producers.
         * Default: no check for replays.
         */
        public BoardRecord seq(Seq seq) {
            this.seq = Arguments.of("SEQ", seq.words());
            return this;
        }
    }

    /**
     * Of BOARD.SET.
     */
    public static final class BoardSet {
        Object group = Arguments.NONE;
        Object period = Arguments.NONE;
        Object amend = Arguments.NONE;

        BoardSet() {
        }

        /**
         * Moves the member to this group, where it is ranked as well as board-wide. Default: its current group, if any.
         */
        public BoardSet group(String group) {
            this.group = Arguments.of("GROUP", group);
            return this;
        }

        /**
         * The period, such as 2026-12-25 (a day), 2026-W52 (a week) or 2026-12 (a month). Default: the current period.
         */
        public BoardSet period(String period) {
            this.period = Arguments.of("PERIOD", period);
            return this;
        }

        /**
         * Lets the write reach a closed period that is still kept, and sends board.amended.
         */
        public BoardSet amend() {
            this.amend = "AMEND";
            return this;
        }
    }

    /**
     * Of BOARD.REMOVE.
     */
    public static final class BoardRemove {
        Object period = Arguments.NONE;
        Object amend = Arguments.NONE;

        BoardRemove() {
        }

        /**
         * The period, such as 2026-12-25 (a day), 2026-W52 (a week) or 2026-12 (a month). Default: the current period.
         */
        public BoardRemove period(String period) {
            this.period = Arguments.of("PERIOD", period);
            return this;
        }

        /**
         * Lets the write reach a closed period that is still kept, and sends board.amended.
         */
        public BoardRemove amend() {
            this.amend = "AMEND";
            return this;
        }
    }

    /**
     * Of BOARD.TOP.
     */
    public static final class BoardTop {
        Object offset = Arguments.NONE;
        Object group = Arguments.NONE;
        Object period = Arguments.NONE;
        Object withmetrics = Arguments.NONE;

        BoardTop() {
        }

        /**
         * How many of the best rows to skip. Default: 0.
         */
        public BoardTop offset(long offset) {
            this.offset = Arguments.of("OFFSET", offset);
            return this;
        }

        /**
         * Ranks only the members of this group. Default: the whole board.
         */
        public BoardTop group(String group) {
            this.group = Arguments.of("GROUP", group);
            return this;
        }

        /**
         * The period, such as 2026-12-25 (a day), 2026-W52 (a week) or 2026-12 (a month). Default: the current period.
         */
        public BoardTop period(String period) {
            this.period = Arguments.of("PERIOD", period);
            return this;
        }

        /**
         * Adds a fourth item to each row: the map of the member's metrics.
         */
        public BoardTop withmetrics() {
            this.withmetrics = "WITHMETRICS";
            return this;
        }
    }

    /**
     * Of BOARD.RANK.
     */
    public static final class BoardRank {
        Object group = Arguments.NONE;
        Object period = Arguments.NONE;

        BoardRank() {
        }

        /**
         * Ranks only the members of this group. Default: the whole board.
         */
        public BoardRank group(String group) {
            this.group = Arguments.of("GROUP", group);
            return this;
        }

        /**
         * The period, such as 2026-12-25 (a day), 2026-W52 (a week) or 2026-12 (a month). Default: the current period.
         */
        public BoardRank period(String period) {
            this.period = Arguments.of("PERIOD", period);
            return this;
        }
    }

    /**
     * Of BOARD.AROUND.
     */
    public static final class BoardAround {
        Object group = Arguments.NONE;
        Object period = Arguments.NONE;
        Object withmetrics = Arguments.NONE;

        BoardAround() {
        }

        /**
         * Ranks only the members of this group. Default: the whole board.
         */
        public BoardAround group(String group) {
            this.group = Arguments.of("GROUP", group);
            return this;
        }

        /**
         * The period, such as 2026-12-25 (a day), 2026-W52 (a week) or 2026-12 (a month). Default: the current period.
         */
        public BoardAround period(String period) {
            this.period = Arguments.of("PERIOD", period);
            return this;
        }

        /**
         * Adds a fourth item to each row: the map of the member's metrics.
         */
        public BoardAround withmetrics() {
            this.withmetrics = "WITHMETRICS";
            return this;
        }
    }

    /**
     * Of BOARD.AMONG.
     */
    public static final class BoardAmong {
        Object period = Arguments.NONE;
        Object withmetrics = Arguments.NONE;

        BoardAmong() {
        }

        /**
         * The period, such as 2026-12-25 (a day), 2026-W52 (a week) or 2026-12 (a month). Default: the current period.
         */
        public BoardAmong period(String period) {
            this.period = Arguments.of("PERIOD", period);
            return this;
        }

        /**
         * Adds a fourth item to each row: the map of the member's metrics.
         */
        public BoardAmong withmetrics() {
            this.withmetrics = "WITHMETRICS";
            return this;
        }
    }

    /**
     * Of BOARD.HISTORY.
     */
    public static final class BoardHistory {
        Object limit = Arguments.NONE;

        BoardHistory() {
        }

        /**
         * The most periods to reply. Default: no limit.
         */
        public BoardHistory limit(long limit) {
            this.limit = Arguments.of("LIMIT", limit);
            return this;
        }
    }

    /**
     * Of BOARD.GROUPS.
     */
    public static final class BoardGroups {
        Object period = Arguments.NONE;
        Object first = Arguments.NONE;
        Object limit = Arguments.NONE;

        BoardGroups() {
        }

        /**
         * The period, such as 2026-12-25 (a day), 2026-W52 (a week) or 2026-12 (a month). Default: the current period.
         */
        public BoardGroups period(String period) {
            this.period = Arguments.of("PERIOD", period);
            return this;
        }

        /**
         * Starts at this name, or at the next after it. Default: the first.
         */
        public BoardGroups first(String first) {
            this.first = Arguments.of("FROM", first);
            return this;
        }

        /**
         * Replies at most so many. Default: no limit.
         */
        public BoardGroups limit(long limit) {
            this.limit = Arguments.of("LIMIT", limit);
            return this;
        }
    }

    /**
     * Of BOARD.FREEZE.
     */
    public static final class BoardFreeze {
        Object period = Arguments.NONE;

        BoardFreeze() {
        }

        /**
         * The period, such as 2026-12-25 (a day), 2026-W52 (a week) or 2026-12 (a month). Default: the current period.
         */
        public BoardFreeze period(String period) {
            this.period = Arguments.of("PERIOD", period);
            return this;
        }
    }

    /**
     * Of BOARD.STAGE.BEGIN.
     */
    public static final class BoardStageBegin {
        Object period = Arguments.NONE;
        Object amend = Arguments.NONE;

        BoardStageBegin() {
        }

        /**
         * The period, such as 2026-12-25 (a day), 2026-W52 (a week) or 2026-12 (a month). Default: the current period.
         */
        public BoardStageBegin period(String period) {
            this.period = Arguments.of("PERIOD", period);
            return this;
        }

        /**
         * Lets the write reach a closed period that is still kept, and sends board.amended.
         */
        public BoardStageBegin amend() {
            this.amend = "AMEND";
            return this;
        }
    }

    /**
     * Of BOARD.STAGE.
     */
    public static final class BoardStage {
        Object group = Arguments.NONE;

        BoardStage() {
        }

        /**
         * Moves the member to this group, where it is ranked as well as board-wide. Default: its current group, if any.
         */
        public BoardStage group(String group) {
            this.group = Arguments.of("GROUP", group);
            return this;
        }
    }

    /**
     * Of BOARD.LIST.
     */
    public static final class BoardList {
        Object first = Arguments.NONE;
        Object limit = Arguments.NONE;

        BoardList() {
        }

        /**
         * Starts at this name, or at the next after it. Default: the first.
         */
        public BoardList first(String first) {
            this.first = Arguments.of("FROM", first);
            return this;
        }

        /**
         * Replies at most so many. Default: no limit.
         */
        public BoardList limit(long limit) {
            this.limit = Arguments.of("LIMIT", limit);
            return this;
        }
    }

    /**
     * Of BOARD.NAMES.
     */
    public static final class BoardNames {
        Object first = Arguments.NONE;
        Object limit = Arguments.NONE;

        BoardNames() {
        }

        /**
         * Starts at this name, or at the next after it. Default: the first.
         */
        public BoardNames first(String first) {
            this.first = Arguments.of("FROM", first);
            return this;
        }

        /**
         * Replies at most so many. Default: no limit.
         */
        public BoardNames limit(long limit) {
            this.limit = Arguments.of("LIMIT", limit);
            return this;
        }
    }

    /**
     * Of BOARD.PERIODS.
     */
    public static final class BoardPeriods {
        Object limit = Arguments.NONE;

        BoardPeriods() {
        }

        /**
         * Replies at most so many. Default: no limit.
         */
        public BoardPeriods limit(long limit) {
            this.limit = Arguments.of("LIMIT", limit);
            return this;
        }
    }

    /**
     * Of ZADD.
     */
    public static final class Zadd {
        Object nx = Arguments.NONE;
        Object xx = Arguments.NONE;
        Object gt = Arguments.NONE;
        Object lt = Arguments.NONE;
        Object ch = Arguments.NONE;

        Zadd() {
        }

        /**
         * Only adds new members, and never updates.
         */
        public Zadd nx() {
            this.nx = "NX";
            return this;
        }

        /**
         * Only updates existing members, and never adds.
         */
        public Zadd xx() {
            this.xx = "XX";
            return this;
        }

        /**
         * Updates a member only if the new score is greater. New members are still added.
         */
        public Zadd gt() {
            this.gt = "GT";
            return this;
        }

        /**
         * Updates a member only if the new score is less. New members are still added.
         */
        public Zadd lt() {
            this.lt = "LT";
            return this;
        }

        /**
         * Counts updated members in the reply, as well as added ones.
         */
        public Zadd ch() {
            this.ch = "CH";
            return this;
        }
    }

    /**
     * Of ZRANGE.
     */
    public static final class Zrange {
        Object limit = Arguments.NONE;
        Object byscore = Arguments.NONE;
        Object rev = Arguments.NONE;

        Zrange() {
        }

        /**
         * How many members of a range by score or name to skip. Default: 0.
         */
        public Zrange limit(Limit limit) {
            this.limit = Arguments.of("LIMIT", limit.words());
            return this;
        }

        /**
         * Takes start and stop as scores, which may be -inf or +inf. A ( before one excludes it. LIMIT needs this or
         * BYLEX.
         */
        public Zrange byscore() {
            this.byscore = "BYSCORE";
            return this;
        }

        /**
         * Goes from the highest down. With BYSCORE or BYLEX, start is then the higher end.
         */
        public Zrange rev() {
            this.rev = "REV";
            return this;
        }
    }

    /**
     * Of ZRANGEBYSCORE.
     */
    public static final class Zrangebyscore {
        Object limit = Arguments.NONE;

        Zrangebyscore() {
        }

        /**
         * How many members of a range by score or name to skip. Default: 0.
         */
        public Zrangebyscore limit(Limit limit) {
            this.limit = Arguments.of("LIMIT", limit.words());
            return this;
        }
    }

    /**
     * Of ZREVRANGEBYSCORE.
     */
    public static final class Zrevrangebyscore {
        Object limit = Arguments.NONE;

        Zrevrangebyscore() {
        }

        /**
         * How many members of a range by score or name to skip. Default: 0.
         */
        public Zrevrangebyscore limit(Limit limit) {
            this.limit = Arguments.of("LIMIT", limit.words());
            return this;
        }
    }

    /**
     * Of ZRANGESTORE.
     */
    public static final class Zrangestore {
        Object limit = Arguments.NONE;
        Object byscore = Arguments.NONE;
        Object bylex = Arguments.NONE;
        Object rev = Arguments.NONE;

        Zrangestore() {
        }

        /**
         * How many members of a range by score or name to skip. Default: 0.
         */
        public Zrangestore limit(Limit limit) {
            this.limit = Arguments.of("LIMIT", limit.words());
            return this;
        }

        /**
         * Takes start and stop as scores, which may be -inf or +inf. A ( before one excludes it. LIMIT needs this or
         * BYLEX.
         */
        public Zrangestore byscore() {
            this.byscore = "BYSCORE";
            return this;
        }

        /**
         * Takes start and stop as names, as ZRANGEBYLEX does.
         */
        public Zrangestore bylex() {
            this.bylex = "BYLEX";
            return this;
        }

        /**
         * Goes from the highest down. With BYSCORE or BYLEX, start is then the higher end.
         */
        public Zrangestore rev() {
            this.rev = "REV";
            return this;
        }
    }

    /**
     * Of SCAN.
     */
    public static final class Scan {
        Object match = Arguments.NONE;
        Object count = Arguments.NONE;
        Object type = Arguments.NONE;

        Scan() {
        }

        /**
         * Replies only the names that match this glob pattern, with *, ? and [...]. Default: all names.
         */
        public Scan match(String match) {
            this.match = Arguments.of("MATCH", match);
            return this;
        }

        /**
         * About how many names to look at in this call. Default: 10.
         */
        public Scan count(long count) {
            this.count = Arguments.of("COUNT", count);
            return this;
        }

        /**
         * Replies only keys of this type. Every key is a zset. Default: all keys.
         */
        public Scan type(String type) {
            this.type = Arguments.of("TYPE", type);
            return this;
        }
    }

    /**
     * Of COUPON.DEFINE.
     */
    public static final class CouponDefine {
        Object amount = Arguments.NONE;
        Object percent = Arguments.NONE;
        Object cap = Arguments.NONE;
        Object minspend = Arguments.NONE;
        Object type = Arguments.NONE;
        Object peruser = Arguments.NONE;
        Object perday = Arguments.NONE;
        Object daystock = Arguments.NONE;
        Object zone = Arguments.NONE;
        Object start = Arguments.NONE;
        Object end = Arguments.NONE;
        Object valid = Arguments.NONE;
        Object onrefund = Arguments.NONE;
        Object priority = Arguments.NONE;
        Object keep = Arguments.NONE;
        Object data = Arguments.NONE;
        Object audience = Arguments.NONE;
        Object stack = Arguments.NONE;
        Object check = Arguments.NONE;

        CouponDefine() {
        }

        /**
         * A fixed discount, in minor units. Default: PERCENT is needed instead.
         */
        public CouponDefine amount(long amount) {
            this.amount = Arguments.of("AMOUNT", amount);
            return this;
        }

        /**
         * A discount in percent: above 0, at most 100, with up to two decimals. Default: AMOUNT is needed instead.
         */
        public CouponDefine percent(BigDecimal percent) {
            this.percent = Arguments.of("PERCENT", percent);
            return this;
        }

        /**
         * With PERCENT, the largest discount, in minor units. Default: no cap.
         */
        public CouponDefine cap(long cap) {
            this.cap = Arguments.of("CAP", cap);
            return this;
        }

        /**
         * What a cart's lines in scope must add up to, in minor units. Default: no minimum.
         */
        public CouponDefine minspend(long minspend) {
            this.minspend = Arguments.of("MINSPEND", minspend);
            return this;
        }

        /**
         * A shipping coupon comes off the shipping fee. COUPON.PRICE applies the types in the order product, store,
         * redpacket, shipping. One of store, shipping, redpacket, product. Default: store.
         */
        public CouponDefine type(String type) {
            this.type = Arguments.of("TYPE", type);
            return this;
        }

        /**
         * How many one user may claim in all. Default: 1.
         */
        public CouponDefine peruser(long peruser) {
            this.peruser = Arguments.of("PERUSER", peruser);
            return this;
        }

        /**
         * How many one user may claim in a calendar day. Default: no limit.
         */
        public CouponDefine perday(long perday) {
            this.perday = Arguments.of("PERDAY", perday);
            return this;
        }

        /**
         * How many all users together may claim in a calendar day. Default: no limit.
         */
        public CouponDefine daystock(long daystock) {
            this.daystock = Arguments.of("DAYSTOCK", daystock);
            return this;
        }

        /**
         * The IANA time zone of those days, such as Asia/Shanghai. Default: UTC.
         */
        public CouponDefine zone(String zone) {
            this.zone = Arguments.of("ZONE", zone);
            return this;
        }

        /**
         * When claims begin. Default: at once.
         */
        public CouponDefine start(Instant start) {
            this.start = Arguments.of("START", start);
            return this;
        }

        /**
         * When claims end. Default: never.
         */
        public CouponDefine end(Instant end) {
            this.end = Arguments.of("END", end);
            return this;
        }

        /**
         * How long after its claim a grant expires. Default: grants expire at END, or else never.
         */
        public CouponDefine valid(Duration valid) {
            this.valid = Arguments.of("VALID", valid);
            return this;
        }

        /**
         * Whether COUPON.REFUND makes a used grant ready again, or leaves it used. One of restore, keep. Default:
         * restore.
         */
        public CouponDefine onrefund(String onrefund) {
            this.onrefund = Arguments.of("ONREFUND", onrefund);
            return this;
        }

        /**
         * Coupons of higher priority come first on a store's page. Default: 0.
         */
        public CouponDefine priority(long priority) {
            this.priority = Arguments.of("PRIORITY", priority);
            return this;
        }

        /**
         * How long a grant that has ended stays in its wallet. After that it cannot be refunded. Default: 30d for a new
         * coupon, otherwise unchanged.
         */
        public CouponDefine keep(Duration keep) {
            this.keep = Arguments.of("KEEP", keep);
            return this;
        }

        /**
         * Up to 4 KiB of your own, which is replied with the coupon. Default: none.
         */
        public CouponDefine data(String data) {
            this.data = Arguments.of("DATA", data);
            return this;
        }

        /**
         * A push coupon is on no page and cannot be claimed, only given. One of public, push. Default: public.
         */
        public CouponDefine audience(String audience) {
            this.audience = Arguments.of("AUDIENCE", audience);
            return this;
        }

        /**
         * An order may have only one grant of all the coupons in this group. Default: COUPON.PRICE takes the type as
         * the group, and checkout has no rule.
         */
        public CouponDefine stack(String stack) {
            this.stack = Arguments.of("STACK", stack);
            return this;
        }

        /**
         * Changes nothing, and only replies or refuses as the command would.
         */
        public CouponDefine check() {
            this.check = "CHECK";
            return this;
        }
    }

    /**
     * Of COUPON.CLAIM.
     */
    public static final class CouponClaim {
        Object id = Arguments.NONE;

        CouponClaim() {
        }

        /**
         * Makes a retry safe: while the user's wallet has a grant of this coupon from this ID, that is the reply.
         * Default: every call is a new claim.
         */
        public CouponClaim id(String id) {
            this.id = Arguments.of("ID", id);
            return this;
        }
    }

    /**
     * Of COUPON.WALLET.
     */
    public static final class CouponWallet {
        Object state = Arguments.NONE;
        Object after = Arguments.NONE;
        Object limit = Arguments.NONE;
        Object checkout = Arguments.NONE;

        CouponWallet() {
        }

        /**
         * Lists only the grants in this state. One of ready, held, used, expired, revoked, all. Default: ready and
         * held.
         */
        public CouponWallet state(String state) {
            this.state = Arguments.of("STATE", state);
            return this;
        }

        /**
         * For paging: the last grant id of the page before. Default: from the oldest.
         */
        public CouponWallet after(long after) {
            this.after = Arguments.of("AFTER", after);
            return this;
        }

        /**
         * The most grants to reply. Default: no limit.
         */
        public CouponWallet limit(long limit) {
            this.limit = Arguments.of("LIMIT", limit);
            return this;
        }

        /**
         * Lists only ready grants: those that a new order can take, or those that it cannot because of PAUSE ALL or a
         * block of the user. One of usable, paused, blocked. Default: no such filter.
         */
        public CouponWallet checkout(String checkout) {
            this.checkout = Arguments.of("CHECKOUT", checkout);
            return this;
        }
    }

    /**
     * Of COUPON.GIVE.
     */
    public static final class CouponGive {
        Object id = Arguments.NONE;

        CouponGive() {
        }

        /**
         * Makes a retry safe: a user who has a grant of this coupon from this ID gets no other. Default: every call
         * makes new claims.
         */
        public CouponGive id(String id) {
            this.id = Arguments.of("ID", id);
            return this;
        }
    }

    /**
     * Of COUPON.SCOPE.
     */
    public static final class CouponScope {
        Object products = Arguments.NONE;

        CouponScope() {
        }

        /**
         * The products to which it applies. An empty Optional sends ALL. Default: every product.
         */
        public CouponScope products(Optional<List<String>> products) {
            this.products = Arguments.of("PRODUCTS", products.isEmpty() ? "ALL" :
                    Arguments.counted(products.get().toArray()));
            return this;
        }
    }

    /**
     * Of COUPON.PAGE.
     */
    public static final class CouponPage {
        Object type = Arguments.NONE;

        CouponPage() {
        }

        /**
         * Lists only the coupons of this type. One of store, shipping, redpacket, product. Default: every type.
         */
        public CouponPage type(String type) {
            this.type = Arguments.of("TYPE", type);
            return this;
        }
    }

    /**
     * Of COUPON.QUOTE.
     */
    public static final class CouponQuote {
        Object shipping = Arguments.NONE;
        Object order = Arguments.NONE;

        CouponQuote() {
        }

        /**
         * The shipping fee, in minor units, which shipping coupons come off. Default: 0.
         */
        public CouponQuote shipping(long shipping) {
            this.shipping = Arguments.of("SHIPPING", shipping);
            return this;
        }

        /**
         * The grants that this order holds or has used count as ready, so that a changed cart can be priced again.
         * Default: only ready grants are tried.
         */
        public CouponQuote order(String order) {
            this.order = Arguments.of("ORDER", order);
            return this;
        }
    }

    /**
     * Of COUPON.HOLD.
     */
    public static final class CouponHold {
        Object duration = Arguments.NONE;

        CouponHold() {
        }

        /**
         * How long until the hold lapses by itself. Default: 15m.
         */
        public CouponHold duration(Duration duration) {
            this.duration = Arguments.of("FOR", duration);
            return this;
        }
    }

    /**
     * Of COUPON.PAUSE.
     */
    public static final class CouponPause {
        Object all = Arguments.NONE;

        CouponPause() {
        }

        /**
         * Also stops ready grants from being quoted, held or used, until COUPON.RESUME.
         */
        public CouponPause all() {
            this.all = "ALL";
            return this;
        }
    }

    /**
     * Of COUPON.LIST.
     */
    public static final class CouponList {
        Object first = Arguments.NONE;
        Object limit = Arguments.NONE;

        CouponList() {
        }

        /**
         * Starts at this name, or at the next after it. Default: the first.
         */
        public CouponList first(String first) {
            this.first = Arguments.of("FROM", first);
            return this;
        }

        /**
         * Replies at most so many. Default: no limit.
         */
        public CouponList limit(long limit) {
            this.limit = Arguments.of("LIMIT", limit);
            return this;
        }
    }

    /**
     * Of COUPON.PRICE.
     */
    public static final class CouponPrice {
        Object shipping = Arguments.NONE;
        Object order = Arguments.NONE;
        Object using = Arguments.NONE;

        CouponPrice() {
        }

        /**
         * The shipping fee, in minor units, which shipping coupons come off. Default: 0.
         */
        public CouponPrice shipping(long shipping) {
            this.shipping = Arguments.of("SHIPPING", shipping);
            return this;
        }

        /**
         * The grants that this order holds or has used count as ready, so that a changed cart can be priced again.
         * Default: only ready grants are tried.
         */
        public CouponPrice order(String order) {
            this.order = Arguments.of("ORDER", order);
            return this;
        }

        /**
         * A count, and then that many grants: the only ones to try. Default: all of the user's.
         */
        public CouponPrice using(List<Long> using) {
            this.using = Arguments.of("USING", Arguments.counted(using.toArray()));
            return this;
        }
    }

    /**
     * Of COUPON.BLOCK.
     */
    public static final class CouponBlock {
        Object duration = Arguments.NONE;

        CouponBlock() {
        }

        /**
         * How long from now the block lasts. It replaces any earlier one. Default: until COUPON.UNBLOCK.
         */
        public CouponBlock duration(Duration duration) {
            this.duration = Arguments.of("FOR", duration);
            return this;
        }
    }

    /**
     * Of COUPON.SCOPEOF.
     */
    public static final class CouponScopeof {
        Object cursor = Arguments.NONE;
        Object count = Arguments.NONE;

        CouponScopeof() {
        }

        /**
         * For the next page: the cursor of the page before, which is 0 after the last. Default: the first page.
         */
        public CouponScopeof cursor(long cursor) {
            this.cursor = Arguments.of("CURSOR", cursor);
            return this;
        }

        /**
         * About how many names and rules a page has. Default: 10000.
         */
        public CouponScopeof count(long count) {
            this.count = Arguments.of("COUNT", count);
            return this;
        }
    }

    /**
     * Of COUPON.PUT.
     */
    public static final class CouponPut {
        Object grant = Arguments.NONE;
        Object state = Arguments.NONE;
        Object claimed = Arguments.NONE;
        Object expires = Arguments.NONE;
        Object order = Arguments.NONE;
        Object ended = Arguments.NONE;
        Object id = Arguments.NONE;
        Object until = Arguments.NONE;
        Object update = Arguments.NONE;
        Object check = Arguments.NONE;
        Object forgotten = Arguments.NONE;

        CouponPut() {
        }

        /**
         * The grant's id in the other system, which it keeps. Default: a new id.
         */
        public CouponPut grant(long grant) {
            this.grant = Arguments.of("GRANT", grant);
            return this;
        }

        /**
         * A ready grant whose expiry has passed is stored as expired. One of ready, held, used, expired, revoked.
         * Default: ready.
         */
        public CouponPut state(String state) {
            this.state = Arguments.of("STATE", state);
            return this;
        }

        /**
         * When it was claimed. It counts towards the daily limits of that day. Default: ENDED, or else now.
         */
        public CouponPut claimed(Instant claimed) {
            this.claimed = Arguments.of("CLAIMED", claimed);
            return this;
        }

        /**
         * When it expires. - means never. An empty Optional sends -. Default: as for a claim made at CLAIMED.
         */
        public CouponPut expires(Optional<Instant> expires) {
            this.expires = Arguments.of("EXPIRES", expires.isEmpty() ? "-" : expires.get());
            return this;
        }

        /**
         * The order that holds it or has used it. Default: none, so a used grant cannot be refunded.
         */
        public CouponPut order(String order) {
            this.order = Arguments.of("ORDER", order);
            return this;
        }

        /**
         * When it was used, expired or revoked. The coupon's KEEP runs from then. Default: now, or for an expired grant
         * its expiry if that is earlier.
         */
        public CouponPut ended(Instant ended) {
            this.ended = Arguments.of("ENDED", ended);
            return this;
        }

        /**
         * The ID of its claim. A user gets one grant of the coupon for each ID. Default: none.
         */
        public CouponPut id(String id) {
            this.id = Arguments.of("ID", id);
            return this;
        }

        /**
         * When the hold lapses. A held grant needs this, and ORDER. Default: the grant is not held.
         */
        public CouponPut until(Instant until) {
            this.until = Arguments.of("UNTIL", until);
            return this;
        }

        /**
         * If the user has the grant already, brings it up to date where that undoes nothing, and replies 2; or else
         * leaves it as it is, and replies 3.
         */
        public CouponPut update() {
            this.update = "UPDATE";
            return this;
        }

        /**
         * Changes nothing, and replies as the command would if there were stock.
         */
        public CouponPut check() {
            this.check = "CHECK";
            return this;
        }

        /**
         * It has left its wallet, and how it ended is not known: it is only counted, and its ids are remembered. This
         * needs GRANT and STATE expired.
         */
        public CouponPut forgotten() {
            this.forgotten = "FORGOTTEN";
            return this;
        }
    }

    /**
     * Of COUPON.PUTCOUNT.
     */
    public static final class CouponPutcount {
        Object user = Arguments.NONE;
        Object day = Arguments.NONE;
        Object used = Arguments.NONE;

        CouponPutcount() {
        }

        /**
         * The user who made them, and whose limits count them. Default: they are all users' claims, and count only
         * towards the stock.
         */
        public CouponPutcount user(String user) {
            this.user = Arguments.of("USER", user);
            return this;
        }

        /**
         * A time in the day of the latest claims. Default: none of them was made today.
         */
        public CouponPutcount day(DayCount day) {
            this.day = Arguments.of("DAY", day.words());
            return this;
        }

        /**
         * Without USER: how many of all the claims were used. Default: 0.
         */
        public CouponPutcount used(long used) {
            this.used = Arguments.of("USED", used);
            return this;
        }
    }

    /**
     * Of COUPON.STATUSES.
     */
    public static final class CouponStatuses {
        Object first = Arguments.NONE;
        Object limit = Arguments.NONE;

        CouponStatuses() {
        }

        /**
         * Starts at this name, or at the next after it. Default: the first.
         */
        public CouponStatuses first(String first) {
            this.first = Arguments.of("FROM", first);
            return this;
        }

        /**
         * Replies at most so many. Default: no limit.
         */
        public CouponStatuses limit(long limit) {
            this.limit = Arguments.of("LIMIT", limit);
            return this;
        }
    }

    /**
     * Of EVENTS.READ.
     */
    public static final class EventsRead {
        Object after = Arguments.NONE;
        Object consumer = Arguments.NONE;
        Object count = Arguments.NONE;
        Object block = Arguments.NONE;

        EventsRead() {
        }

        /**
         * Starts after the event with this id. It cannot go with AS. Default: where AS says, or else at the oldest
         * event kept.
         */
        public EventsRead after(long after) {
            this.after = Arguments.of("AFTER", after);
            return this;
        }

        /**
         * Starts after this consumer's last EVENTS.ACK. Reading does not move that position. Default: no consumer.
         */
        public EventsRead consumer(String consumer) {
            this.consumer = Arguments.of("AS", consumer);
            return this;
        }

        /**
         * The most events to reply. Inside an EXEC, more than 5000 counts as 5000. Default: 100.
         */
        public EventsRead count(long count) {
            this.count = Arguments.of("COUNT", count);
            return this;
        }

        /**
         * How long to wait if there is no event yet. It does not wait inside an EXEC. Default: no wait.
         */
        public EventsRead block(Duration block) {
            this.block = Arguments.of("BLOCK", block);
            return this;
        }
    }

    /**
     * Of EVENTS.FORGET.
     */
    public static final class EventsForget {
        Object tenant = Arguments.NONE;

        EventsForget() {
        }

        /**
         * The tenant whose consumer it is. This needs the right admin. Default: the caller's own tenant.
         */
        public EventsForget tenant(String tenant) {
            this.tenant = Arguments.of("TENANT", tenant);
            return this;
        }
    }

    /**
     * Of SOURCE.LETTERS.
     */
    public static final class SourceLetters {
        Object after = Arguments.NONE;
        Object count = Arguments.NONE;

        SourceLetters() {
        }

        /**
         * Starts after the letter with this id. Default: from the oldest.
         */
        public SourceLetters after(long after) {
            this.after = Arguments.of("AFTER", after);
            return this;
        }

        /**
         * The most letters to reply. Default: 10.
         */
        public SourceLetters count(long count) {
            this.count = Arguments.of("COUNT", count);
            return this;
        }
    }
}
