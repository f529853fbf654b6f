// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.util.Map;

/**
 * A ready grant that a price does not use.
 */
public record UnusedGrant(long grant, String coupon, String why) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static UnusedGrant of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new UnusedGrant(
                Decode.integer(fields.get("grant")),
                Decode.text(fields.get("coupon")),
                Decode.text(fields.get("why")));
    }
}
