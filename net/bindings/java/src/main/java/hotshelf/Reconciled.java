package hotshelf;

/**
 * What {@link Hotshelf#reconcile} did.
 *
 * @param stoppedBy null, or the filter that stopped the run, or "stale" if one that began later has been applied
 */
public record Reconciled(long added, long updated, long done, long skipped, String stoppedBy) {
}
