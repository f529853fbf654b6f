package hotshelf;

import java.lang.ref.Reference;

/**
 * A connection that no other caller shares, for commands that depend on those before them: MULTI, WATCH and WAIT.
 * Closing it discards an open transaction.
 */
public final class Session implements AutoCloseable {
    private final Pool pool;

    Session(Pool pool) {
        this.pool = pool.closedWith(this);
    }

    /**
     * As {@link Hotshelf#call}. In the reply to EXEC, a command that was refused has its {@link Refusal}. An argument
     * that is wrong or too large closes the session, so that no transaction runs with a command missing.
     */
    public Object call(String command, Object... arguments) {
        try {
            return pool.call(command, arguments);
        } catch (NullPointerException | IllegalArgumentException | Refusal.TooLarge unsent) {
            close();
            throw unsent;
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    @Override
    public void close() {
        pool.close();
    }
}
