// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.time.Instant;
import java.util.Map;

/**
 * A change. The form of its record depends on its type.
 */
public record Event(long id, String type, Instant time, Object record) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static Event of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new Event(
                Decode.integer(fields.get("id")),
                Decode.text(fields.get("type")),
                Decode.time(fields.get("time")),
                Decode.any(fields.get("record")));
    }
}
