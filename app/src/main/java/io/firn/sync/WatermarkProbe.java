package io.firn.sync;

import static java.util.Objects.requireNonNull;

import io.firn.problem.Halt;
import io.firn.publication.Bookmark;
import io.firn.source.OpenTransaction;
import io.firn.source.Projection;
import io.firn.source.ReaderId;
import io.firn.source.Selection;
import io.firn.source.Snapshot;
import io.firn.source.SourceTable;
import io.firn.table.Adjustments;
import io.firn.table.DiscardingSink;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Asks the source how far an INCREMENTAL stream's watermark may move. It must come before the snapshot whose rows are read. */
final class WatermarkProbe {

    /** A first load waits so long for open transactions, since one that stays open makes the next sync read all rows again. */
    private static final Duration FIRST_LOAD_PATIENCE = Duration.ofSeconds(2);

    private static final Duration POLL = Duration.ofMillis(100);

    private final Load load;
    private final String column;
    private final Halt halt;

    WatermarkProbe(Load load, Halt halt) {
        this.load = load;
        this.column = requireNonNull(load.stream().replication().key());
        this.halt = halt;
    }

    /** The watermark that holds once the load has been published. Its rows are not yet counted. */
    Bookmark.KeyMark next(ReaderId reader) {
        Projection projection;
        ReplicationKey.Value greatest;
        Instant at;
        try (Snapshot snapshot = load.tap().source().snapshot(load.stream().source(), reader, halt)) {
            projection = load.tap().projection(snapshot.table(), load.stream().columns());
            MethodRules.require(load.stream(), projection);
            at = snapshot.takenAt();
            greatest = greatest(projection.only(column), snapshot);
        }
        WatermarkRule rule = Increments.rule(load, projection);
        Bookmark.KeyMark from = base(projection, rule, greatest, at);
        if (from.pending() == null && (greatest == null || !rule.isAbove(greatest, from.value()))) {
            return Bookmark.KeyMark.at(column, from.value());
        }
        Optional<Set<OpenTransaction>> open = openTransactions(projection.table())
                .map(found -> from.value() == null ? afterWaiting(found, at) : found);
        return rule.next(from, new WatermarkRule.Observation(at, greatest, open.orElse(null)));
    }

    /** Empty if the source hides them, as it does those of a foreign table's own server. */
    Optional<Set<OpenTransaction>> openTransactions(SourceTable table) {
        return table.kind() == SourceTable.Kind.FOREIGN_TABLE
                ? Optional.empty()
                : load.tap().source().openTransactions(halt);
    }

    /** The stored watermark, unless the key has another type now, or a reload finds that its values have started again. */
    private Bookmark.KeyMark base(
            Projection projection, WatermarkRule rule, ReplicationKey.@Nullable Value greatest, Instant at) {
        Bookmark from = load.from();
        if (from == null
                || (from.schema() != null
                        && !from.schema()
                                .column(column)
                                .equals(projection.schema().column(column)))) {
            return Bookmark.KeyMark.at(column, null);
        }
        Bookmark.KeyMark stored = rule.trusted(requireNonNull(from.key()), at);
        if (load.manner() == Load.Manner.INCREMENT) {
            return stored;
        }
        String value = stored.value();
        boolean reached = value != null
                && greatest != null
                && greatest.compareTo(rule.key().parse(value)) >= 0;
        return Bookmark.KeyMark.at(column, reached ? value : null);
    }

    private ReplicationKey.@Nullable Value greatest(Projection keyOnly, Snapshot snapshot) {
        ReplicationKey key = new ReplicationKey(keyOnly, column);
        AtomicReference<ReplicationKey.@Nullable Value> found = new AtomicReference<>();
        keyOnly.read(
                snapshot,
                key.upTo(snapshot.takenAt()),
                Selection.Rows.GREATEST_IN_RANGE,
                new Adjustments(keyOnly.schema(), true),
                () -> new KeyObservingSink(key, (value, hash) -> found.set(value), new DiscardingSink() {
                    @Override
                    public void endRow() {}
                }));
        return found.get();
    }

    /** Those of the transactions that are still open after a short wait. One that is already old is not waited for. */
    private Set<OpenTransaction> afterWaiting(Set<OpenTransaction> open, Instant at) {
        Set<OpenTransaction> left = new HashSet<>(open);
        boolean anyOld = open.stream()
                .map(OpenTransaction::startedAt)
                .anyMatch(start ->
                        start != null && start.plus(FIRST_LOAD_PATIENCE).isBefore(at));
        long deadline = System.nanoTime() + FIRST_LOAD_PATIENCE.toNanos();
        while (!anyOld && !left.isEmpty() && System.nanoTime() - deadline < 0) {
            halt.pause(POLL);
            load.tap().source().openTransactions(halt).ifPresent(now -> {
                Set<String> ids = now.stream().map(OpenTransaction::id).collect(Collectors.toSet());
                left.removeIf(transaction -> !ids.contains(transaction.id()));
            });
        }
        return left;
    }
}
