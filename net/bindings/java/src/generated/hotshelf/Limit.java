// Made by net/bindings/generate. Do not edit.
package hotshelf;

/**
 * An argument of several values.
 *
 * @param offset How many members of a range by score or name to skip. Default: 0.
 * @param count The most members to take; a negative count means all. Default: no limit.
 */
public record Limit(long offset, long count) {
    Object[] words() {
        return new Object[] {offset, count};
    }
}
