package library;

import static library.Check.equal;
import static library.Check.thrown;

import hotshelf.Board;
import hotshelf.Desired;
import hotshelf.DesiredTodo;
import hotshelf.Discount;
import hotshelf.Gift;
import hotshelf.Grant;
import hotshelf.Hotshelf;
import hotshelf.Line;
import hotshelf.Metric;
import hotshelf.MetricDefinition;
import hotshelf.Price;
import hotshelf.Read;
import hotshelf.Reads;
import hotshelf.Reconciled;
import hotshelf.Refusal;
import hotshelf.Results;
import hotshelf.Row;
import hotshelf.ScopeRule;
import hotshelf.ScoreAndMember;
import hotshelf.Scored;
import hotshelf.Session;
import hotshelf.Standing;
import hotshelf.SyncCounts;
import hotshelf.Text;
import hotshelf.Todo;
import hotshelf.Window;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.stream.IntStream;

/** Each form of argument and of reply. */
final class Calls {
    private static final Instant NOW = Instant.parse("2030-01-01T00:00:00Z");

    private Calls() {
    }

    /** A directory, or a port. */
    static Hotshelf open(String where) {
        return where.startsWith("/") ? Hotshelf.attach(Path.of(where))
                : Hotshelf.connect("127.0.0.1", Integer.parseInt(where));
    }

    static void all(List<String> words) {
        try (Hotshelf shelf = open(words.get(0))) {
            shelf.clockSet(NOW);
            todos(shelf);
            reconciling(shelf);
            boards(shelf);
            sortedSets(shelf);
            coupons(shelf);
            batches(shelf);
            transactions(shelf);
            anyBytes(shelf, new Random(Long.parseLong(words.get(1))));
            equal(List.of(), shelf.shards());
        }
    }

    private static void todos(Hotshelf shelf) {
        shelf.todoDefine("fine", with -> with.level("blocking").blocks(List.of("grab", "quote"))
                .keep(Duration.ofDays(2)));
        equal(List.of("grab", "quote"), shelf.todoKinds().get(0).blocks());
        equal(Duration.ofDays(2), shelf.todoKinds().get(0).keep());
        Instant due = NOW.plusSeconds(60);
        Todo added = shelf.todoAdd("骑手", "fine", "F-1", with -> with.data("😀").priority(-3).due(due));
        equal(new Todo("骑手", "fine", "F-1", "blocking", "open", -3, null, due, "😀", 1, NOW, null, null), added);
        equal(List.of(added), shelf.todoGate("骑手", "grab"));
        equal(List.of(), shelf.todoGate("骑手", "withdraw"));
        equal(added, Todo.of(shelf.call("todo.get", "骑手", "fine", "F-1")));
        thrown(Refusal.Conflict.class, "", () -> shelf.todoDone("骑手", "fine", "F-1", with -> with.ifversion(9)));
        equal("NOT_FOUND", thrown(Refusal.NotFound.class, "", () -> shelf.todoDone("bob", "fine", "F-2")).word());
        equal("done", shelf.todoDone("bob", "fine", "F-2", with -> with.create()).state());
        thrown(Refusal.Err.class, "unknown command", () -> shelf.call("NO.SUCH"));

        long ticket = shelf.todoSyncBegin("cy", "fine", with -> with.force()).ticket();
        equal(new SyncCounts(2, 0, 0, 0), shelf.todoSync("cy", "fine", ticket,
                List.of(new DesiredTodo("a", Optional.of(due), "x"), new DesiredTodo("b", Optional.empty(), "y"))));
        equal(Arrays.asList(due, null), shelf.todoList("cy").stream().map(Todo::due).toList());
        equal("cy", Todo.of(shelf.eventsRead("todo", with -> with.after(2)).get(0).record()).user());
        equal(4L, shelf.eventsInfo("todo").newest());
    }

    private static void reconciling(Hotshelf shelf) {
        Instant due = NOW.plusSeconds(60);
        equal(new Reconciled(2, 0, 0, 0, null),
                shelf.reconcile("di", "fine", user -> List.of(new Desired("a", due, user), new Desired("b"))));
        thrown(IllegalArgumentException.class, "no change",
                () -> shelf.reconcile("di", "fine", user -> List.of(new Desired("c", null, "-"))));
        equal(new Reconciled(0, 0, 1, 0, null), shelf.reconcile("di", "fine", user -> List.of(new Desired("a"))));
        equal(List.of(List.of("a", due, "di")),
                shelf.todoList("di").stream().map(todo -> List.of(todo.ref(), todo.due(), todo.data())).toList());
        equal("stale", shelf.reconcile("di", "fine", user -> {
            shelf.reconcile(user, "fine", same -> List.of(new Desired("new")));
            return List.of();
        }).stoppedBy());
        equal(List.of("new"), shelf.todoList("di").stream().map(Todo::ref).toList());

        shelf.todoDefine("visa", with -> with.quiet(Duration.ofDays(1)));
        shelf.reconcile("ed", "visa", user -> List.of());
        equal("quiet", shelf.reconcile("ed", "visa", user -> null).stoppedBy());
        equal(1L, shelf.reconcile("ed", "visa", user -> List.of(new Desired("v")), with -> with.force()).added());
    }

    private static void boards(Hotshelf shelf) {
        Window week = new Window(Duration.ofDays(7), Duration.ofDays(1));
        shelf.boardDefine("riders", with -> with.scale(2).score("orders + stars").metric(
                List.of(new MetricDefinition("orders", "sum", week, false), new MetricDefinition("stars", "last"))));
        Board board = shelf.boardInfo("riders");
        equal(List.of(new Metric("orders", "sum", week.duration(), week.step(), false),
                new Metric("stars", "last", null, null, false)), board.metric());
        equal(List.of(board), shelf.boardList());
        BigDecimal score = new BigDecimal("14.75");
        equal(score, shelf.boardRecord("riders", "ann",
                Map.of("orders", new BigDecimal("1E+1"), "stars", new BigDecimal("4.75")), with -> with.group("east")));
        equal(List.of(new Row(1, "ann", score, null)), shelf.boardTop("riders", 5));
        Standing standing = shelf.boardRank("riders", "ann");
        equal(List.of(1L, score, "east"), List.of(standing.rank(), standing.score(), standing.group()));
        equal(0, new BigDecimal("4.75").compareTo(standing.metrics().get("stars")));
        equal(standing.metrics(), shelf.boardTop("riders", 5, with -> with.withmetrics()).get(0).metrics());
        shelf.boardFreeze("riders", Optional.empty());
        equal(true, shelf.boardInfo("riders").frozen());
    }

    private static void sortedSets(Hotshelf shelf) {
        List<Scored> all = List.of(new Scored("a", Double.NEGATIVE_INFINITY), new Scored("b", Double.MIN_NORMAL),
                new Scored("c", 0.1), new Scored("d", Double.MAX_VALUE));
        equal(4L, shelf.zadd("z", all.stream().map(each -> new ScoreAndMember(each.score(), each.member())).toList()));
        equal(all, shelf.zrange("z", 0, -1));
        equal(Arrays.asList(0.1, null), shelf.zmscore("z", List.of("c", "e")));
        equal(null, shelf.zrank("z", "e"));
        equal(List.of("z"), shelf.scan(0).keys());
        equal(true, shelf.expire("z", 100));
        thrown(Refusal.class, "", () -> shelf.zincrby("z", Double.NaN, "a"));
    }

    private static void coupons(Hotshelf shelf) {
        shelf.couponDefine("lunch", 1, with -> with.amount(500));
        shelf.couponScope("lunch", Optional.of(List.of("north", "south")), with -> with.products(Optional.empty()));
        shelf.couponExclude("lunch", "north", "wine");
        equal(List.of(new ScopeRule("north", "wine")), shelf.couponScopeof("lunch").excluded());
        equal("ok", shelf.couponPage("north", "ann").get(0).status());
        Grant grant = shelf.couponClaim("lunch", "ann", with -> with.id("tap"));
        equal(grant, shelf.couponClaim("lunch", "ann", with -> with.id("tap")));
        thrown(Refusal.SoldOut.class, "SOLD_OUT", () -> shelf.couponClaim("lunch", "bob"));
        equal(List.of(new Gift("bob", "SOLD_OUT", null)), shelf.couponGive("lunch", List.of("bob")));
        List<Long> ids = List.of(grant.id());
        equal(new Price(500, List.of(new Discount(grant.id(), "lunch", 500, List.of(500L, 0L))), List.of()),
                shelf.couponPrice("ann", "north", List.of(new Line("rice", 900), new Line("wine", 2000)),
                        with -> with.using(ids)));
        equal("held", shelf.couponHold("ann", "o-1", ids, with -> with.duration(Duration.ofMinutes(1))).get(0).state());
        thrown(Refusal.Held.class, "", () -> shelf.couponUse("ann", "o-2", ids));
        equal(true, shelf.couponRelease("ann", "o-1", ids).get(0).changed());
        equal(500L, shelf.couponWallet("ann").get(0).amount());
        equal(1L, shelf.couponInfo("lunch").issued());
    }

    private static void batches(Hotshelf shelf) {
        Read<List<Todo>> gate = Reads.todoGate("骑手", "grab");
        Read<Standing> unknown = Reads.boardRank("no board", "ann");
        Read<Double> none = Reads.zscore("z", "e");
        Read<Object> write = Read.of("DEL", "z");
        Results results = shelf.readMany(List.of(unknown, gate, write, none));
        equal(shelf.todoGate("骑手", "grab"), results.get(gate));
        equal(null, results.get(none));
        thrown(Refusal.NotFound.class, "no board", () -> results.get(unknown));
        thrown(Refusal.Invalid.class, "", () -> results.get(write));
        equal(4L, shelf.zcard("z"));
        thrown(IllegalArgumentException.class, "not in the batch", () -> results.get(Reads.dbsize()));
        shelf.readMany(List.of());

        List<Read<List<Todo>>> most = IntStream.range(0, Hotshelf.READS_MAX)
                .mapToObj(i -> Reads.todoGate(i % 3 == 0 ? "cy" : "user " + i, "grab")).toList();
        Results all = shelf.readMany(most);
        for (int i = 0; i < most.size(); i++) {
            equal(i % 3 == 0 ? 2 : 0, all.get(most.get(i)).size());
        }
        thrown(IllegalArgumentException.class, "10000", () -> shelf.readMany(Collections.nCopies(10_001, gate)));
    }

    private static void transactions(Hotshelf shelf) {
        thrown(IllegalArgumentException.class, "session()", () -> shelf.call("multi"));
        try (Session session = shelf.session()) {
            session.call("MULTI");
            session.call("ZADD", "t", 1, "a");
            equal(0L, shelf.zcard("t"));
            equal(List.of(1L), session.call("EXEC"));
            session.call("MULTI");
            session.call("ZADD", "t", 1, "b");
            thrown(NullPointerException.class, "", () -> session.call("ZADD", "t", 1, null));
            thrown(IllegalStateException.class, "closed", () -> session.call("EXEC"));
        }
        equal(1L, shelf.zcard("t"));
    }

    /** The sizes cross those at which the native half leaves its stack, and Java its usual array. */
    private static void anyBytes(Hotshelf shelf, Random random) {
        byte[] alphabet = Text.bytes("\0a é骑😀\uFFFD\uDCED\uDCA0\uDCFF");
        for (int size = 0; size < 5000; size += 1 + random.nextInt(4)) {
            byte[] bytes = new byte[size];
            for (int i = 0; i < size; i++) {
                bytes[i] = size % 2 == 0 ? (byte) random.nextInt() : alphabet[random.nextInt(alphabet.length)];
            }
            String text = (String) shelf.call("ECHO", bytes);
            equal(true, Arrays.equals(bytes, Text.bytes(text)));
            equal(text, size % 8 < 2 ? shelf.call("ECHO", text) : Text.of(bytes));
        }
        String user = Text.of(new byte[] {0, -1, '\n', -61});
        equal(user, shelf.todoAdd(user, "fine", "r").user());
        equal(1, ((List<?>) shelf.call("TODO.GATE", new byte[] {0, -1, '\n', -61}, "grab")).size());
    }
}
