// Made by net/bindings/generate. Do not edit.
package hotshelf;

import java.util.List;
import java.util.Map;

/**
 * A todo, the actions that its kind blocks, and its effect on gates. These may be null: blocks.
 */
public record ExplainedTodo(String effect, List<String> blocks, Todo todo) {
    /**
     * Reads one out of a reply to {@link Hotshelf#call}, or out of an event's record.
     */
    public static ExplainedTodo of(Object reply) {
        if (reply == null) {
            return null;
        }
        Map<?, ?> fields = (Map<?, ?>) reply;
        return new ExplainedTodo(
                Decode.text(fields.get("effect")),
                Decode.list(fields.get("blocks"), item1 -> Decode.text(item1)),
                Todo.of(fields.get("todo")));
    }
}
