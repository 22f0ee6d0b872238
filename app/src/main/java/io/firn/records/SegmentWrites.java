package io.firn.records;

import static java.util.Objects.requireNonNull;

import io.firn.lease.Lease;
import io.firn.problem.ErrorCode;
import io.firn.publication.Bookmark;
import io.firn.publication.Bookmarks;
import io.firn.publication.StreamId;
import io.firn.publication.Turn;
import io.firn.registry.Tap;
import io.firn.run.RunTable;
import io.firn.state.Continuity;
import io.firn.sync.Drafts;
import io.firn.sync.Intake;
import io.firn.sync.Sync;
import io.firn.sync.TableRun;
import io.firn.sync.TableWrite;
import io.firn.table.TableName;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Publishes the segments of one run, which holds the lease of their reader.
 *
 * @param resumed the streams whose source goes on from where it was, and does not send their earlier records again
 */
record SegmentWrites(Sync sync, Lease readerLease, RecordOffers offers, Set<TableName> resumed) {

    /** Returns once the segment is finalized. */
    void publish(Segment segment) {
        TableRun table = sync.table(segment.table());
        sync.retries()
                .call(
                        segment.table(),
                        isLast -> sync.services().locks().holding(table, isLast, turn -> {
                            // A pod that wakes could get the stream's lease anew, and lay old records over those of its
                            // successor.
                            readerLease.guard(() -> {});
                            Tap tap = sync.current().get();
                            sync.services().locks().settle(tap, table, turn);
                            Bookmarks.Standing standing = sync.services()
                                    .bookmarks()
                                    .of(table.stream())
                                    .orElse(null);
                            if (Continuity.recordMark(standing)
                                    .filter(segment.mark()::equals)
                                    .isEmpty()) {
                                sync.run().cancellation().check();
                                write(segment, current(tap, segment.intake().offer()), standing, table, turn);
                            }
                            return segment;
                        }));
        table.phase(RunTable.Phase.EXPORTING);
    }

    /** Notes that a table's stream may begin a version that the table does not see. */
    void doubt(TableName table) {
        Bookmarks bookmarks = sync.services().bookmarks();
        StreamId stream = new StreamId(sync.run().tapId(), table);
        readerLease.guard(() -> bookmarks
                .of(stream)
                .map(Bookmarks.Standing::bookmark)
                .filter(bookmark -> !bookmark.equals(bookmark.doubting(true)))
                .ifPresent(bookmark -> bookmarks.put(stream, bookmark.doubting(true), false)));
    }

    private void write(
            Segment segment, Drafts.Offer offer, Bookmarks.@Nullable Standing standing, TableRun table, Turn turn) {
        Tap tap = offer.tap();
        Intake intake = segment.intake();
        Bookmark from = standing == null ? null : standing.bookmark();
        // A stream with a position may stop short of its end, so only its run can say that it is fresh.
        boolean isPositioned = segment.mark().position() != null;
        // Changed masks or exclusions block the first row, and no sooner, since a version that cures them may follow.
        if (from != null
                && segment.changesNoRow()
                && !offer.takeOver()
                && (intake.schema().equals(from.schema())
                        || offers.changedWithholding(offer).isPresent())) {
            Bookmark to = from.at(segment.mark());
            Bookmarks bookmarks = sync.services().bookmarks();
            if (!isPositioned) {
                turn.streamLease()
                        .guard(() -> bookmarks.pass(
                                tap.id(), Map.of(requireNonNull(standing), to.currentAt(Instant.now()))));
            } else if (!Continuity.recordMark(standing)
                    .map(Bookmark.RecordMark::position)
                    .equals(Optional.ofNullable(segment.mark().position()))) {
                turn.streamLease().guard(() -> bookmarks.put(table.stream(), to, false));
            }
            return;
        }
        try (TableWrite write = TableWrite.open(
                tap, offer.stream(), table, turn, sync.services().publications())) {
            Drafts.Draft draft = offers.draft(
                            offer, segment.replacesAt(), intake.batch().hasUnchanged(), write.destination())
                    .unblocked();
            if (from != null && draft.publication().planned() == null) {
                if (resumed.contains(segment.table()) && segment.replacesAt() == null && !offer.takeOver()) {
                    throw Drafts.droppedAtTarget(offer.stream()).exception();
                }
                table.event("table_recreated", "The table was missing, and is made anew.");
            }
            Bookmark to = Continuity.bookmark(tap, offer.stream(), Instant.now(), intake.schema())
                    .at(segment.mark());
            intake.publish(write, draft, from, isPositioned ? to.currentAt(from == null ? null : from.asOf()) : to);
        }
    }

    /** The records were typed and masked on their way in, so they fit only the settings that held then. */
    private static Drafts.Offer current(Tap tap, Drafts.Offer then) {
        return tap.tables()
                .find(then.stream().source())
                .filter(stream -> tap.hardDelete() == then.tap().hardDelete()
                        && tap.identity(stream).equals(then.tap().identity(then.stream())))
                .map(stream -> new Drafts.Offer(tap, stream, then.projection(), then.takeOver()))
                .orElseThrow(() -> ErrorCode.MESSAGES_INTERRUPTED.exception(
                        "The settings of %s changed during the run. Send the messages again, from the tap's stored state."
                                .formatted(then.stream().source())));
    }
}
