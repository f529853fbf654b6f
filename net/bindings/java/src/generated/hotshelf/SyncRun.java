// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.util.Map;

/**
 * Whether to reconcile now: the run's ticket, or else the filter that stopped it. These may be null: ticket, skipped.
 */
public record SyncRun(boolean run, Long ticket, String skipped) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static SyncRun of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new SyncRun(
                Decode.bool(fields.get("run")),
                Decode.integer(fields.get("ticket")),
                Decode.text(fields.get("skipped")));
    }
}
