package io.firn.snowflakedouble;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;

/** A fault that is in force until it has struck as often as was asked, or until it is closed. */
public final class Fault implements AutoCloseable {
    enum Effect {
        HOLD_BEFORE_COMPILE,
        HOLD_BEFORE_COMMIT,
        FAIL,
        LOSE_REPLY,
        CUT_OFF,
        HIDE_FROM_HISTORY,
        FLOOD_HISTORY,
        REFUSE_ABORT,
        CORRUPT,
        QUALIFY_DATABASE_ROLES
    }

    /** What becomes of the values of one kind, as a DuckDB expression in which {@code ?} is the value. */
    record Corruption(Type.Kind kind, String expression) {

        Value apply(Value value) {
            return value.kind() == kind
                    ? new Value("(" + expression.replace("?", value.sql()) + ")", value.type())
                    : value;
        }
    }

    private static final Duration PATIENCE = Duration.ofMinutes(2);

    final Effect effect;
    final SqlError error;
    final Corruption corruption;
    private final Account account;
    private final Predicate<Received> chosen;
    private final int times;
    private final List<Run> struck = new ArrayList<>();
    private boolean released;

    Fault(
            Account account,
            Effect effect,
            SqlError error,
            Corruption corruption,
            Predicate<Received> chosen,
            int times) {
        this.account = account;
        this.effect = effect;
        this.error = error;
        this.corruption = corruption;
        this.chosen = chosen;
        this.times = times;
    }

    /** Waits until the fault has struck, and returns the first statement that it struck. */
    public Received awaitHit() {
        return awaitHits(1).get(0);
    }

    public List<Received> awaitHits(int count) {
        await(() -> struck.size() >= count);
        return hits();
    }

    /** Waits until the fault has struck and every statement that it struck has succeeded or failed. */
    public void awaitFinished() {
        await(() -> !struck.isEmpty() && struck.stream().allMatch(Run::isFinished));
    }

    public List<Received> hits() {
        return account.locked(() -> struck.stream().map(run -> run.received).toList());
    }

    /** Ends the fault: held statements go on, hidden ones appear in the history, and no more are struck. */
    public void release() {
        account.change(() -> {
            released = true;
            account.faults.remove(this);
        });
    }

    @Override
    public void close() {
        release();
    }

    boolean isReleased() {
        return released;
    }

    boolean strikes(Run run) {
        return struck.size() < times && chosen.test(run.received) && struck.add(run);
    }

    private void await(BooleanSupplier condition) {
        if (!account.locked(() -> account.await(condition, PATIENCE))) {
            throw new AssertionError("Waited " + PATIENCE + " for the fault " + effect + ", which struck " + hits());
        }
    }
}
