package io.firn.sync;

import io.firn.lease.Lease;
import io.firn.problem.Halt;
import io.firn.problem.HaltedException;
import io.firn.registry.Tap;
import io.firn.source.ChangeLog;
import io.firn.source.ReaderId;
import io.firn.state.Readers;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * The lease of a tap's log in the hands of one table, for which all the tap's others wait.
 *
 * @param patience how long the source may take to give a snapshot meanwhile
 */
record LogHold(Lease lease, Duration patience) implements AutoCloseable {

    /** The source gave no snapshot in time. Nothing has been begun. */
    static final class SlowSourceException extends RuntimeException {

        private final transient Tap tap;

        SlowSourceException(Tap tap) {
            super(null, null, false, false);
            this.tap = tap;
        }

        /** Waits for whatever holds a snapshot up. It needs no lease, since its reader's name is nobody else's. */
        void waitOut(TableRun table) {
            ReaderId reader =
                    Readers.of(tap, table.stream().table(), UUID.randomUUID().toString(), 1);
            tap.log()
                    .snapshot(table.stream().table(), reader, table.run().cancellation())
                    .snapshot()
                    .close();
        }
    }

    /** Throws {@link SlowSourceException} once the patience is used up. */
    ChangeLog.Start snapshot(TableWrite write, ReaderId reader) {
        ChangeLog log = write.tap().log();
        Halt cancellation = write.turn().cancellation();
        Halt halt = following(cancellation);
        AtomicBoolean waiting = new AtomicBoolean(true);
        CompletableFuture.delayedExecutor(patience.toMillis(), TimeUnit.MILLISECONDS, Runnable::run)
                .execute(() -> {
                    if (waiting.getAndSet(false)) {
                        halt.raise(HaltedException.Reason.CANCELLED);
                    }
                });
        try {
            ChangeLog.Start start = log.snapshot(write.stream().source(), reader, halt);
            if (waiting.getAndSet(false)) {
                return start;
            }
            start.snapshot().close();
        } catch (RuntimeException e) {
            if (waiting.getAndSet(false)) {
                throw e;
            }
        }
        cancellation.check();
        throw new SlowSourceException(write.tap());
    }

    @Override
    public void close() {
        lease.close();
    }

    /** The snapshot obeys it long after this hold has ended, so the subscription lasts as long as the run. */
    private static Halt following(Halt cancellation) {
        Halt halt = new Halt();
        cancellation.whenRaised(() -> {
            try {
                cancellation.check();
            } catch (HaltedException e) {
                halt.raise(e.reason());
            }
        });
        return halt;
    }
}
