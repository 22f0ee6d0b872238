package io.firn.snowflakedouble;

import java.util.function.Predicate;

/** Chooses what happens to some statements. A fault strikes once unless its method or {@link #times} says otherwise. */
public final class Faults {
    private final Account account;
    private final Predicate<Received> chosen;
    private final Integer times;

    Faults(Account account, Predicate<Received> chosen, Integer times) {
        this.account = account;
        this.chosen = chosen;
        this.times = times;
    }

    public Faults times(int count) {
        return new Faults(account, chosen, count);
    }

    public Faults always() {
        return times(Integer.MAX_VALUE);
    }

    /** Holds the statement before its names are resolved. The history shows it as queued. */
    public Fault holdBeforeCompile() {
        return arm(Fault.Effect.HOLD_BEFORE_COMPILE, null, 1);
    }

    /** Holds the statement after it has read its input and before it takes effect. The history shows it as running. */
    public Fault holdBeforeCommit() {
        return arm(Fault.Effect.HOLD_BEFORE_COMMIT, null, 1);
    }

    /** Fails the statement before it has any effect. */
    public Fault fail(int code, String sqlState, String message) {
        return arm(Fault.Effect.FAIL, new SqlError(code, sqlState, message), 1);
    }

    /** Runs the statement to its end, but gives the driver a network failure in place of the reply. */
    public Fault loseReply() {
        return arm(Fault.Effect.LOSE_REPLY, null, 1);
    }

    /** Makes a SHOW find more objects than its cap, the real ones last: it fails without LIMIT and is full with one. */
    public Fault cutOff() {
        return arm(Fault.Effect.CUT_OFF, null, 1);
    }

    /** Keeps every chosen statement out of the query history and status until the fault is released. */
    public Fault hideFromHistory() {
        return arm(Fault.Effect.HIDE_FROM_HISTORY, null, Integer.MAX_VALUE);
    }

    /** Gives every chosen history query a full page of other, newer statements. */
    public Fault floodHistory() {
        return arm(Fault.Effect.FLOOD_HISTORY, null, Integer.MAX_VALUE);
    }

    /** Refuses SYSTEM$ABORT_SESSION in every chosen statement, for lack of privileges. */
    public Fault refuseAbortSession() {
        return arm(Fault.Effect.REFUSE_ABORT, null, Integer.MAX_VALUE);
    }

    /**
     * Makes every chosen COPY change the values of one kind, such as {@code FLOAT} or {@code DATE}, without an error.
     *
     * @param expression DuckDB's SQL, in which {@code ?} is the value as the double stores it
     */
    public Fault corrupt(String kind, String expression) {
        return arm(
                Fault.Effect.CORRUPT,
                null,
                new Fault.Corruption(Type.Kind.valueOf(kind), expression),
                Integer.MAX_VALUE);
    }

    /** Makes every chosen SHOW GRANTS ON print database roles with their database, as before the bundle 2026_06. */
    public Fault qualifyDatabaseRoles() {
        return arm(Fault.Effect.QUALIFY_DATABASE_ROLES, null, Integer.MAX_VALUE);
    }

    private Fault arm(Fault.Effect effect, SqlError error, int usualTimes) {
        return arm(effect, error, null, usualTimes);
    }

    private Fault arm(Fault.Effect effect, SqlError error, Fault.Corruption corruption, int usualTimes) {
        Fault fault = new Fault(account, effect, error, corruption, chosen, times == null ? usualTimes : times);
        account.change(() -> account.faults.add(fault));
        return fault;
    }
}
