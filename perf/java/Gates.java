package bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import hotshelf.Hotshelf;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import redis.clients.jedis.Jedis;

/**
 * Gates attached|jedis DIR|PORT USERS SEED ROUND_MS FILE: writes the checks a second to FILE. The drivers are those of
 * perf/workloads/todo_lists.c. As in C, a check includes the choosing and naming of its driver, and is verified.
 */
@State(Scope.Thread)
public class Gates {
    private static final int BLOCKED_ONE_IN = 10;
    private static final int BLOCKING = 2;
    private static final int OPEN = 0;
    private static final int START_AT = 6;

    /** A peer has one HGETALL to run. Its client knows the kinds by heart, and never asks whether they are paused. */
    private static final Map<String, Set<String>> BLOCKS =
            Map.of("deposit", Set.of("withdraw"), "licence", Set.of("quote", "grab"));

    @Param("")
    public String where;
    @Param("0")
    public int users;
    @Param("0")
    public long seed;

    private SplittableRandom random;
    private Hotshelf shelf;
    private Jedis peer;

    public static void main(String[] words) throws RunnerException, IOException {
        TimeValue round = TimeValue.milliseconds(Long.parseLong(words[4]));
        double score = new Runner(new OptionsBuilder().include("Gates." + words[0]).param("where", words[1])
                .param("users", words[2]).param("seed", words[3]).forks(1).warmupIterations(3).warmupTime(round)
                .measurementIterations(1).measurementTime(round).shouldFailOnError(true).build())
                .runSingle().getPrimaryResult().getScore();
        Files.writeString(Path.of(words[5]), Double.toString(score));
    }

    @Setup
    public void open(BenchmarkParams run) {
        random = new SplittableRandom(seed);
        if (run.getBenchmark().endsWith("jedis")) {
            peer = new Jedis("127.0.0.1", Integer.parseInt(where));
        } else {
            shelf = Hotshelf.attach(Path.of(where));
        }
    }

    @TearDown
    public void close() {
        if (peer != null) {
            peer.close();
        } else {
            shelf.close();
        }
    }

    @Benchmark
    public List<?> attached() {
        int driver = random.nextInt(users);
        return verified(driver, shelf.todoGate(name(driver), "grab"));
    }

    @Benchmark
    public List<?> jedis() {
        int driver = random.nextInt(users);
        long now = System.currentTimeMillis();
        List<String> blockers = new ArrayList<>();
        peer.hgetAll(name(driver).getBytes(UTF_8)).forEach((field, packed) -> {
            ByteBuffer todo = ByteBuffer.wrap(packed).order(ByteOrder.LITTLE_ENDIAN);
            if (todo.get(0) == BLOCKING && todo.get(1) == OPEN && todo.getDouble(START_AT) <= now) {
                String kindAndRef = new String(field, UTF_8);
                if (BLOCKS.get(kindAndRef.substring(0, kindAndRef.indexOf(':'))).contains("grab")) {
                    blockers.add(kindAndRef);
                }
            }
        });
        return verified(driver, blockers);
    }

    /** With six digits or more. */
    private static String name(int driver) {
        return driver < 100_000 ? "driver:" + Integer.toString(1_000_000 + driver).substring(1) : "driver:" + driver;
    }

    private static List<?> verified(int driver, List<?> blockers) {
        if (blockers.size() != (driver % BLOCKED_ONE_IN == 0 ? 1 : 0)) {
            throw new IllegalStateException("driver " + driver + " is blocked by " + blockers);
        }
        return blockers;
    }
}
