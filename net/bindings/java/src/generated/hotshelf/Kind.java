// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * A kind of todo: its definition, its switches, and its number of open todos. These may be null: ttl, blocks, rate,
 * nodes, quiet, settle.
 */
public record Kind(String kind, String level, Duration ttl, String onexpire, List<String> blocks, long priority,
        Duration keep, String sync, Long rate, List<String> nodes, Duration quiet, boolean paused, boolean allPaused,
        long open, Duration settle, boolean gatePaused, boolean allGatePaused) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static Kind of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new Kind(
                Decode.text(fields.get("kind")),
                Decode.text(fields.get("level")),
                Decode.duration(fields.get("ttl")),
                Decode.text(fields.get("onexpire")),
                Decode.list(fields.get("blocks"), item1 -> Decode.text(item1)),
                Decode.integer(fields.get("priority")),
                Decode.duration(fields.get("keep")),
                Decode.text(fields.get("sync")),
                Decode.integer(fields.get("rate")),
                Decode.list(fields.get("nodes"), item1 -> Decode.text(item1)),
                Decode.duration(fields.get("quiet")),
                Decode.bool(fields.get("paused")),
                Decode.bool(fields.get("all_paused")),
                Decode.integer(fields.get("open")),
                Decode.duration(fields.get("settle")),
                Decode.bool(fields.get("gate_paused")),
                Decode.bool(fields.get("all_gate_paused")));
    }
}
