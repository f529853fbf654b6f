// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.time.Instant;
import java.util.Map;

/**
 * A message that could not be applied. These may be null: key, value, time, part.
 */
public record Letter(long id, String partition, long offset, String reason, Instant rejected, String key, String value,
        Instant time, Object part) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static Letter of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new Letter(
                Decode.integer(fields.get("id")),
                Decode.text(fields.get("partition")),
                Decode.integer(fields.get("offset")),
                Decode.text(fields.get("reason")),
                Decode.time(fields.get("rejected")),
                Decode.text(fields.get("key")),
                Decode.text(fields.get("value")),
                Decode.time(fields.get("time")),
                Decode.any(fields.get("part")));
    }
}
