// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.util.Map;

/**
 * What a new user's claim of a coupon would get.
 */
public record CouponStatus(String coupon, String status) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static CouponStatus of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new CouponStatus(
                Decode.text(fields.get("coupon")),
                Decode.text(fields.get("status")));
    }
}
