// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.util.List;
import java.util.Map;

/**
 * What one grant takes off a cart, and each line's share of that.
 */
public record Discount(long grant, String coupon, long discount, List<Long> shares) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static Discount of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new Discount(
                Decode.integer(fields.get("grant")),
                Decode.text(fields.get("coupon")),
                Decode.integer(fields.get("discount")),
                Decode.list(fields.get("shares"), item1 -> Decode.integer(item1)));
    }
}
