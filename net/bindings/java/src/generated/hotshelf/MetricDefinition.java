// Made by net/bindings/generate. Do not edit.
package hotshelf;

/**
 * An argument of several values.
 *
 * @param name The metric's name: up to 64 letters, digits and _, with no digit first.
 * @param fold How recorded values combine: their sum, the latest, the highest or the lowest. One of sum, last, max,
 * min.
 * @param window Makes the sum metric before it count only recent values. Default: values count for ever.
 * @param carry Makes the metric before it start each period at the member's latest value. Members then keep their
 * groups too.
 */
public record MetricDefinition(String name, String fold, Window window, boolean carry) {
    /**
     * With no options.
     */
    public MetricDefinition(String name, String fold) {
        this(name, fold, null, false);
    }

    Object[] words() {
        return new Object[] {name, fold, window == null ? Arguments.NONE : Arguments.of("WINDOW", window.words()),
                Arguments.flag("CARRY", carry)};
    }
}
