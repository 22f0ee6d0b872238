package io.firn.sync;

import static java.util.Objects.requireNonNull;

import io.firn.problem.Halt;
import io.firn.problem.Warning;
import io.firn.publication.Bookmark;
import io.firn.publication.Turn;
import io.firn.registry.Replication;
import io.firn.source.Projection;
import io.firn.source.ReaderId;
import io.firn.source.Selection;
import io.firn.source.Snapshot;
import io.firn.source.SourceTable;
import io.firn.state.Continuity;
import io.firn.state.Readers;
import io.firn.table.Adjustments;
import io.firn.table.DiscardingSink;
import io.firn.target.Awaited;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Which rows a sync reads of an INCREMENTAL stream, and whether they hold anything new. An idle stream wakes no warehouse. */
final class Increments {

    private static final Warning DELETES_NOT_SEEN = Warning.of(
            "deletes_not_seen",
            "INCREMENTAL does not see deletes, or updates that do not raise the replication_key. Deleted rows stay in the table until a full_sync or a repair. LOG_BASED sees both.");

    private static final Warning TRANSACTIONS_HIDDEN = Warning.of(
            "transactions_hidden",
            "The source does not show its open transactions, so each sync reads the rows of the table's lookback again, and a transaction that stays open for longer is missed. A primary shows them, on MySQL and MariaDB to a user with the PROCESS privilege.");

    private static final class MoreRowsException extends RuntimeException {}

    private Increments() {}

    static WatermarkRule rule(Load load, Projection projection) {
        Replication replication = load.stream().replication();
        return new WatermarkRule(
                new ReplicationKey(projection, requireNonNull(replication.key())), replication.lookback());
    }

    /** What a plan says of the method's limits. */
    static List<Warning> warnings(Load load, SourceTable table) {
        if (load.stream().replication().key() == null) {
            return List.of();
        }
        return new WatermarkProbe(load, new Halt()).openTransactions(table).isPresent()
                ? List.of(DELETES_NOT_SEEN)
                : List.of(DELETES_NOT_SEEN, TRANSACTIONS_HIDDEN);
    }

    /** The stream's next bookmark if it is idle: its columns are the same, and so are the rows from its watermark on. */
    static Optional<Bookmark> bookmarkIfIdle(Load load, Turn turn) {
        Bookmark from = requireNonNull(load.from());
        Bookmark.KeyMark mark = requireNonNull(from.key());
        ReaderId reader = Readers.of(
                load.tap(),
                load.stream().source(),
                load.tap().target().identity().toString(),
                turn.streamLease().epoch());
        Bookmark.KeyMark next =
                mark.pending() == null ? mark : new WatermarkProbe(load, turn.cancellation()).next(reader);
        try (Snapshot snapshot = load.tap().source().snapshot(load.stream().source(), reader, turn.cancellation())) {
            Projection projection =
                    load.tap().projection(snapshot.table(), load.stream().columns());
            if (!projection.schema().equals(from.schema())
                    || !rule(load, projection).trusted(mark, snapshot.takenAt()).equals(mark)) {
                return Optional.empty();
            }
            WatermarkDigest read = new WatermarkDigest(projection, mark);
            WatermarkDigest toReadNext = new WatermarkDigest(projection, next);
            RowFilter rows = rows(load, projection, false);
            Adjustments adjustments = projection.adjustments();
            projection.read(
                    snapshot,
                    rows.range(),
                    rows.rows(),
                    adjustments,
                    () -> load.stream()
                            .masks()
                            .apply(projection.schema(), adjustments, read.watch(toReadNext.watch(new DiscardingSink() {
                                @Override
                                public void endRow() {
                                    if (read.rows() > mark.ties()) {
                                        throw new MoreRowsException();
                                    }
                                }
                            }))));
            return read.rows() == 0 || read.mark().equals(mark)
                    ? Optional.of(
                            Continuity.bookmark(load.tap(), load.stream(), snapshot.takenAt(), projection.schema())
                                    .at(null, toReadNext.mark()))
                    : Optional.empty();
        } catch (MoreRowsException e) {
            return Optional.empty();
        }
    }

    /**
     * Which rows of a snapshot the next sync will bring: those from the watermark on, unless they are just as they were loaded.
     *
     * @param found the watermark with the count and digest of the snapshot's rows
     */
    static Optional<Awaited> awaited(@Nullable Bookmark from, Projection projection, Bookmark.@Nullable KeyMark found) {
        Bookmark.KeyMark mark = from == null ? null : from.key();
        if (mark == null || mark.equals(found)) {
            return Optional.empty();
        }
        return Optional.of(
                mark.value() == null
                        ? Awaited.ALL
                        : new Awaited(new ReplicationKey(projection, mark.column()).from(mark.value())));
    }

    /**
     * The rows to read: those from the watermark on, and those whose key is NULL.
     *
     * @param allRows whether earlier rows are needed too, as far back as {@code sync_start_from} allows
     */
    static RowFilter rows(Load load, Projection projection, boolean allRows) {
        WatermarkRule rule = rule(load, projection);
        String watermark = allRows
                ? null
                : rule.trusted(requireNonNull(requireNonNull(load.from()).key()), Instant.now())
                        .value();
        if (watermark != null) {
            return new RowFilter(rule.key().from(watermark), Selection.Rows.IN_RANGE_OR_NULL);
        }
        SyncRequest.Slice slice = load.slice();
        return RowFilter.of(slice == null ? null : projection.range(slice.column(), slice.start(), null));
    }
}
