"""The faults of the shards' soak. Each does its harm, and returns what mends it, or None."""
import collections
import signal
import time

from bridged_shards import ranges_of

AT_ONCE = 2
FAULTS_PER_RECOVERY = 10
STAGES = "copying", "frozen", "released"


class Faults:
    def __init__(self, shards, rng):
        self.shards, self.rng = shards, rng
        self.counts = collections.Counter()
        self.lasting = []  # of (until when, what mends it)
        self.began = time.monotonic()

    def note(self, what, whom):
        self.counts[what] += 1
        print(f"{time.monotonic() - self.began:7.2f} {what}: {whom}", flush=True)

    def kill(self, node):
        node.kill()
        return node.start

    def freeze(self, node):
        node.freeze()
        return node.thaw

    def restart_in_place(self, node):
        node.process.send_signal(signal.SIGUSR2)

    def cut_from_all(self, node):
        return self.shards.bridge.cut([node.host], self.shards.bridge.hosts)

    def cut_from_all_but_clients(self, node):
        return self.shards.bridge.cut([node.host], set(self.shards.bridge.hosts) - {self.shards.bridge.own})

    def cut_from_etcd(self, node):
        return self.shards.bridge.cut([node.host], [self.shards.etcd_host])

    def cut_from_own_shard(self, node):
        return self.shards.bridge.cut([node.host], [each.host for each in self.shards.nodes_of(node.shard)])

    def cut_then_kill(self, node):
        """It dies with writes that no other node has."""
        mend = self.cut_from_own_shard(node)
        time.sleep(0.3)
        node.kill()
        mend()
        return node.start

    def cut_etcd_from_all(self, _):
        return self.shards.bridge.cut([self.shards.etcd_host], self.shards.bridge.hosts)

    def cut_shard_from_catalog(self, node):
        others = self.shards.names[1:] if node.shard == "a" else node.shard
        return self.shards.bridge.cut([each.host for each in self.shards.nodes_of("a")],
                                      [each.host for each in self.shards.nodes if each.shard in others])

    HARMS = (kill, kill, kill, cut_then_kill, cut_then_kill, freeze, freeze, restart_in_place, restart_in_place,
             cut_from_all, cut_from_all_but_clients, cut_from_all_but_clients, cut_from_own_shard, cut_from_etcd,
             cut_etcd_from_all, cut_shard_from_catalog, cut_shard_from_catalog)

    def victim(self, name, wants_leader):
        """It is running, and so no other fault is yet to start or thaw it."""
        leader = self.shards.leader(name)
        running = [node for node in self.shards.nodes_of(name) if node.process and not node.is_frozen]
        node = self.rng.choice([node for node in running if (node is leader) == wants_leader] or running)
        return node, "leader" if node is leader else "follower"

    def harm(self, harm, node, role):
        mend = harm(self, node)
        is_of_node = harm not in (Faults.cut_etcd_from_all, Faults.cut_shard_from_catalog)
        self.note(harm.__name__ + f" of a {role}" * is_of_node, node.name)
        return mend

    def begin_move(self, source, target):
        """Returns the source's leader, or None if it has not taken the move."""
        leader = self.shards.leader(source)
        entries = ((leader and leader.ask("CLUSTER", "MAP")) or {}).get("shards", [])
        ranges = [each for entry in entries if entry["name"] == source for each in ranges_of(entry)]
        if not ranges:
            return None
        first, last = self.rng.choices(ranges, [last - first + 1 for first, last in ranges])[0]
        size = min(self.rng.choice([200, 1000, 3000]), last - first + 1)
        first = self.rng.randint(first, last - size + 1)
        return leader.ask("SHARD.MOVE", first, first + size - 1, target) and leader

    def stage_near(self, leader, wanted):
        """Returns the move's stage once that is the wanted one or later, or the wait has been long."""
        deadline = time.monotonic() + 0.5
        while True:
            info = leader.ask("SHARD.INFO")
            stage = info["move"]["stage"] if info and info["move"] else "over" if info else "unknown"
            if stage not in STAGES[:STAGES.index(wanted)] or time.monotonic() > deadline:
                return stage

    def rebalance(self, harm):
        """The optional harm hits one of the move's two ends. Another fault may be in the way, so it tries again."""
        deadline = time.monotonic() + 60
        while True:
            source, target = self.rng.sample(self.shards.names, 2)
            victim = self.victim(self.rng.choice([source, target]), wants_leader=True)
            if leader := self.begin_move(source, target):
                break
            self.pass_time(0.2)
            assert time.monotonic() < deadline, "no shard takes a move"
        if not harm:
            self.note("move", f"{source} to {target}")
            return None
        stage = self.stage_near(leader, self.rng.choice(STAGES))
        mend = self.harm(harm, *victim)
        self.note(f"move, hit when {stage}", f"{source} to {target}")
        return mend

    def pass_time(self, seconds):
        end = time.monotonic() + seconds
        self.lasting.sort(key=lambda fault: fault[0])
        while self.lasting and self.lasting[0][0] <= end:
            until, mend = self.lasting.pop(0)
            time.sleep(max(until - time.monotonic(), 0))
            mend()
        time.sleep(max(end - time.monotonic(), 0))
        assert not self.shards.dead(), f"these have ended by themselves: {self.shards.dead()}"

    def await_fewer_than(self, count):
        while len(self.lasting) >= count:
            self.pass_time(0.05)

    def inflict(self, count):
        """Faults overlap, and some outlast the lease. Every so often, all must come to rest."""
        for number in range(1, count + 1):
            self.await_fewer_than(AT_ONCE)
            harm, kind = self.rng.choice(self.HARMS), self.rng.random()
            if kind < 0.4:
                mend = self.rebalance(harm if kind < 0.3 else None)
            else:
                mend = self.harm(harm, *self.victim(self.rng.choice(self.shards.names), kind < 0.85))
            if mend:
                self.lasting.append((time.monotonic() + self.rng.choice([0.2, 1, 3, 4, 6]), mend))
            self.pass_time(self.rng.uniform(0.3, 2))
            if number % FAULTS_PER_RECOVERY == 0 or number == count:
                self.await_fewer_than(1)
                self.shards.await_rest()
                self.note("recovery", f"after {number} faults")
