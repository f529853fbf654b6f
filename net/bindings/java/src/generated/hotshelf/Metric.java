// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.time.Duration;
import java.util.Map;

/**
 * A metric of a board's definition. These may be null: window, step.
 */
public record Metric(String name, String fold, Duration window, Duration step, boolean carry) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static Metric of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new Metric(
                Decode.text(fields.get("name")),
                Decode.text(fields.get("fold")),
                Decode.duration(fields.get("window")),
                Decode.duration(fields.get("step")),
                Decode.bool(fields.get("carry")));
    }
}
