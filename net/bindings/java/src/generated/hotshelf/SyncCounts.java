// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.util.Map;

/**
 * What a reconcile did.
 */
public record SyncCounts(long added, long updated, long done, long skipped) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static SyncCounts of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new SyncCounts(
                Decode.integer(fields.get("added")),
                Decode.integer(fields.get("updated")),
                Decode.integer(fields.get("done")),
                Decode.integer(fields.get("skipped")));
    }
}
