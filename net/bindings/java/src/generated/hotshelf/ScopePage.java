// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.util.List;
import java.util.Map;

/**
 * Part of a coupon's scope, and the cursor from which to go on, which is 0 at the end.
 */
public record ScopePage(List<String> stores, List<String> products, List<ScopeRule> included, List<ScopeRule> excluded,
        long cursor) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static ScopePage of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new ScopePage(
                Decode.list(fields.get("stores"), item1 -> Decode.text(item1)),
                Decode.list(fields.get("products"), item1 -> Decode.text(item1)),
                Decode.list(fields.get("included"), item1 -> ScopeRule.of(item1)),
                Decode.list(fields.get("excluded"), item1 -> ScopeRule.of(item1)),
                Decode.integer(fields.get("cursor")));
    }
}
