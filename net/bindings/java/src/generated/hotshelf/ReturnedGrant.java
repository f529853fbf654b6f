// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.time.Instant;
import java.util.Map;

/**
 * A grant, and whether this release or refund changed it. These may be null: expires, order, ended.
 */
public record ReturnedGrant(long id, String coupon, String user, String state, Instant claimed, Instant expires, String
        order, Instant ended, boolean changed) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static ReturnedGrant of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new ReturnedGrant(
                Decode.integer(fields.get("id")),
                Decode.text(fields.get("coupon")),
                Decode.text(fields.get("user")),
                Decode.text(fields.get("state")),
                Decode.time(fields.get("claimed")),
                Decode.time(fields.get("expires")),
                Decode.text(fields.get("order")),
                Decode.time(fields.get("ended")),
                Decode.bool(fields.get("changed")));
    }
}
