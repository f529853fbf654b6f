// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.time.Instant;
import java.util.Map;

/**
 * Something that a user has to do. These may be null: start, due, data, ended, reason.
 */
public record Todo(String user, String kind, String ref, String level, String state, long priority, Instant start,
        Instant due, String data, long version, Instant created, Instant ended, String reason) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static Todo of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new Todo(
                Decode.text(fields.get("user")),
                Decode.text(fields.get("kind")),
                Decode.text(fields.get("ref")),
                Decode.text(fields.get("level")),
                Decode.text(fields.get("state")),
                Decode.integer(fields.get("priority")),
                Decode.time(fields.get("start")),
                Decode.time(fields.get("due")),
                Decode.text(fields.get("data")),
                Decode.integer(fields.get("version")),
                Decode.time(fields.get("created")),
                Decode.time(fields.get("ended")),
                Decode.text(fields.get("reason")));
    }
}
