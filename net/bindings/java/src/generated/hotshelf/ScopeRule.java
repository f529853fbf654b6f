// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.util.List;

/**
 * A rule of a coupon's scope.
 */
public record ScopeRule(String store, String product) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static ScopeRule of(Object reply) {
        if (reply == null) {
            return null;
        }
        List<?> fields = (List<?>) reply;
        return new ScopeRule(
                Decode.text(Decode.item(fields, 0)),
                Decode.text(Decode.item(fields, 1)));
    }
}
