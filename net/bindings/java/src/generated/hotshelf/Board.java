// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * A board's definition and state. These may be null: period, current.
 */
public record Board(String board, long members, String order, String ties, long scale, List<Metric> metric, String
        score, String period, String zone, Duration grace, long keep, Duration starts, String current, boolean frozen,
        Map<String, Long> producers, long banned) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static Board of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new Board(
                Decode.text(fields.get("board")),
                Decode.integer(fields.get("members")),
                Decode.text(fields.get("order")),
                Decode.text(fields.get("ties")),
                Decode.integer(fields.get("scale")),
                Decode.list(fields.get("metric"), item1 -> Metric.of(item1)),
                Decode.text(fields.get("score")),
                Decode.text(fields.get("period")),
                Decode.text(fields.get("zone")),
                Decode.duration(fields.get("grace")),
                Decode.integer(fields.get("keep")),
                Decode.duration(fields.get("starts")),
                Decode.text(fields.get("current")),
                Decode.bool(fields.get("frozen")),
                Decode.map(fields.get("producers"), item1 -> Decode.integer(item1)),
                Decode.integer(fields.get("banned")));
    }
}
