package io.firn.sync;

import io.firn.lease.Lease;
import io.firn.problem.LogContext;
import io.firn.problem.Warning;
import io.firn.publication.Bookmark;
import io.firn.publication.Decision;
import io.firn.publication.Export;
import io.firn.publication.Publications;
import io.firn.publication.Publishing;
import io.firn.publication.Turn;
import io.firn.registry.Tap;
import io.firn.registry.TapStream;
import io.firn.run.RunTable;
import io.firn.source.ReaderId;
import io.firn.staging.Part;
import io.firn.staging.PartWriters;
import io.firn.state.Readers;
import io.firn.table.Adjustments;
import io.firn.target.Changes;
import io.firn.target.Destination;
import io.firn.target.Publication;
import io.firn.target.TableShape;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A connection to a stream's target, with the lease of its physical table. The caller holds the stream's lease. */
public record TableWrite(
        Tap tap,
        TapStream stream,
        TableRun table,
        Turn turn,
        Destination destination,
        String physical,
        Lease lease,
        Publications publications)
        implements AutoCloseable {

    /** Writes an attempt's rows. */
    interface Rows {

        /** Gives the replication key that the rows reach, if the stream has one. */
        Optional<Bookmark.KeyMark> writeTo(PartWriters writers);
    }

    public static TableWrite open(Tap tap, TapStream stream, TableRun table, Turn turn, Publications publications) {
        publications.ensureTypesChecked(tap.target(), tap.format(), turn);
        Destination destination = LogContext.current()
                .ofTable(stream.target().schema(), stream.target().name())
                .call(tap.target()::connectToPublish);
        try {
            String physical = destination.physicalName(stream.target());
            table.phase(RunTable.Phase.WAITING);
            Lease lease = publications.lock(physical, turn);
            table.phase(RunTable.Phase.PLANNING);
            return new TableWrite(tap, stream, table, turn, destination, physical, lease, publications);
        } catch (RuntimeException | Error e) {
            destination.close();
            throw e;
        }
    }

    ReaderId reader() {
        return Readers.of(tap, stream.source(), physical, lease.epoch());
    }

    /**
     * Begins an attempt, and exports its rows. The caller completes it once it has let go of the source.
     *
     * @param from where the stream stands now
     * @param to where it stands afterwards; absent if the attempt must not move it
     */
    Publishing export(
            Drafts.Draft draft, @Nullable Bookmark from, @Nullable Bookmark to, Adjustments adjustments, Rows rows) {
        UUID id = UUID.randomUUID();
        Publication publication = draft.unblocked().publication();
        Decision decision = new Decision(
                tap.targetId(), physical, tap.identity(stream), publication, destination.layout(id, publication), to);
        Publishing publishing = publications.begin(lease, turn, id, table.stream(), decision, destination);
        publishing.export((layout, store, scratch) -> {
            String method = publication.method().name().toLowerCase(Locale.ROOT);
            table.event("attempt_started", "Attempt %s publishes %s by %s.".formatted(id, stream.target(), method));
            announceColumns(draft, from);
            try (PartWriters writers = new PartWriters(layout, store, scratch, turn.cancellation(), adjustments)) {
                table.run().progress(stream.source()).rows(writers::rows);
                Optional<Bookmark.KeyMark> key = rows.writeTo(writers);
                List<Part> parts = writers.finish();
                List<Warning> warnings = Stream.concat(
                                draft.warnings(destination).stream(), adjustments.warnings().stream())
                        .toList();
                return new Export(parts, writers.rows(), warnings, key.orElse(null));
            }
        });
        return publishing;
    }

    @Override
    public void close() {
        lease.close();
        destination.close();
    }

    private void announceColumns(Drafts.Draft draft, @Nullable Bookmark from) {
        Publication publication = draft.publication();
        Changes changes = publication.changes();
        for (TableShape.Field column : publication.shape().columns()) {
            String name = column.name();
            if (changes != null && changes.versioned().containsKey(name)) {
                table.event(
                        "column_versioned",
                        "Column %s becomes %s, and the old one stays as %s."
                                .formatted(
                                        name, column.type(), changes.versioned().get(name)));
            } else if (changes != null && changes.widened().contains(name)) {
                table.event("column_widened", "Column %s is widened to %s.".formatted(name, column.type()));
            } else if (publication.addedColumns().contains(name)) {
                table.event("column_added", "Column %s is added, as %s.".formatted(name, column.type()));
            }
        }
        if (changes != null && from != null && from.schema() != null) {
            from.schema().columns().stream()
                    .filter(column -> publication.schema().column(column.name()).isEmpty())
                    .forEach(column -> table.event(
                            "column_dropped",
                            "The source no longer has column %s. It stays in the table.".formatted(column.name())));
        }
    }
}
