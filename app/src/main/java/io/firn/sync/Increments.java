package io.firn.sync;

import static java.util.Objects.requireNonNull;

import io.firn.publication.Bookmark;
import io.firn.publication.Turn;
import io.firn.source.Projection;
import io.firn.source.ReaderId;
import io.firn.source.Snapshot;
import io.firn.state.Readers;
import io.firn.table.DiscardingSink;
import io.firn.table.Range;
import io.firn.target.Awaited;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Tells from the source alone whether an INCREMENTAL stream has news, so that an idle one wakes no warehouse. */
final class Increments {

    private static final class MoreRowsException extends RuntimeException {}

    private Increments() {}

    /** The instant as of which the stream has no news: its columns are the same, and so are the rows from its key on. */
    static Optional<Instant> idleAsOf(Load load, Turn turn) {
        Bookmark from = requireNonNull(load.from());
        Bookmark.KeyMark key = requireNonNull(from.key());
        ReaderId reader = Readers.of(
                load.tap(),
                load.stream().source(),
                load.tap().target().identity().toString(),
                turn.streamLease().epoch());
        try (Snapshot snapshot = load.tap().source().snapshot(load.stream().source(), reader, turn.cancellation())) {
            Projection projection =
                    load.tap().projection(snapshot.table(), load.stream().columns());
            if (!projection.schema().equals(from.schema())) {
                return Optional.empty();
            }
            HighWater water = new HighWater(projection, key.column());
            AtomicLong rows = new AtomicLong();
            projection.read(
                    snapshot,
                    range(load, projection, false),
                    projection.adjustments(),
                    () -> load.stream().masks().apply(projection.schema(), water.watch(new DiscardingSink() {
                        @Override
                        public void endRow() {
                            if (rows.incrementAndGet() > key.ties()) {
                                throw new MoreRowsException();
                            }
                        }
                    })));
            boolean same = rows.get() == 0 || water.mark().equals(Optional.of(key));
            return same ? Optional.of(snapshot.takenAt()) : Optional.empty();
        } catch (MoreRowsException e) {
            return Optional.empty();
        }
    }

    /**
     * Which rows of a snapshot the next sync will bring. It leaves the ties only while they are the source's last rows and
     * just as they were loaded, so only then is a difference in them a fault.
     *
     * @param top the snapshot's greatest key, with its ties
     */
    static Optional<Awaited> awaited(@Nullable Bookmark from, Projection projection, Bookmark.@Nullable KeyMark top) {
        Bookmark.KeyMark key = from == null ? null : from.key();
        if (key == null) {
            return Optional.empty();
        }
        if (key.value() == null) {
            return Optional.of(Awaited.ALL);
        }
        return Optional.of(new Awaited(HighWater.from(projection, key.column(), key.value()), !key.equals(top)));
    }

    /**
     * The rows to read: those from the bookmark's key on, ties included.
     *
     * @param allRows whether earlier rows are needed too, as far back as {@code sync_start_from} allows
     */
    static @Nullable Range range(Load load, Projection projection, boolean allRows) {
        Bookmark.KeyMark key = requireNonNull(requireNonNull(load.from()).key());
        if (key.value() != null && !allRows) {
            return HighWater.from(projection, key.column(), key.value());
        }
        SyncRequest.Slice slice = load.slice();
        return slice == null ? null : projection.range(slice.column(), slice.start(), null);
    }
}
