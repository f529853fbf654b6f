// Made by net/bindings/generate. Do not edit.
package hotshelf;

/**
 * An argument of several values.
 *
 * @param score A floating-point number; -inf and +inf are allowed.
 * @param member A member's name.
 */
public record ScoreAndMember(double score, String member) {
    Object[] words() {
        return new Object[] {score, member};
    }
}
