package io.firn.source.mysql;

import io.firn.problem.Failures;
import io.firn.problem.HaltedException;
import io.firn.source.ChangeLog;
import io.firn.source.ChangeLog.Capture;
import io.firn.source.ChangeLog.Feed;
import io.firn.source.ChangeLog.Outcome;
import io.firn.source.ChangeLog.Receiver;
import io.firn.source.mysql.Placement.Place;
import io.firn.table.LogMark;
import io.firn.table.TableName;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One call of {@link ChangeLog#read}. */
final class LogRead {

    private final Binlog binlog;
    private final Placement placement;
    private final Map<TableName, LogMark> marks;
    private final Receiver receiver;
    private final Map<TableName, Outcome> outcomes = new HashMap<>();

    /** By the names that {@link BinlogSettings#identify} gives. */
    private final Map<TableName, FollowedTable> followed = new HashMap<>();

    /** What each table's next mark is to hold, where it holds any. */
    private final Map<TableName, String> innoDbIds = new HashMap<>();

    LogRead(Binlog binlog, Placement placement, Map<TableName, LogMark> marks, Receiver receiver) {
        this.binlog = binlog;
        this.placement = placement;
        this.marks = marks;
        this.receiver = receiver;
    }

    Capture run(MySqlCatalog catalog, Position endPosition, long serverId) {
        Instant began = binlog.now();
        Coordinate newest = binlog.end();
        Coordinate end = endPosition.coordinate() == null
                ? placement.fresh(endPosition).boundary().place()
                : endPosition.coordinate();
        Map<TableName, LoggedTable> tables = LoggedTable.describe(binlog.session(), catalog, marks.keySet());
        UnloggedDdlDetector detector = new UnloggedDdlDetector(binlog);
        marks.forEach((name, mark) -> open(name, tables.get(name), mark, detector));
        Vetting.vet(binlog, followed);

        Optional<Coordinate> from = followed.values().stream()
                .filter(FollowedTable::isLive)
                .map(FollowedTable::mark)
                .min(Comparator.naturalOrder())
                .filter(earliest -> earliest.isBefore(end));
        Boundary reached = null;
        Gtids seen = new Gtids();
        if (from.isPresent()) {
            Replay replay = new Replay(binlog, followed, from.get(), receiver::isFull);
            reached = binlog.read(from.get(), end, serverId, replay);
            seen = replay.seen();
        }
        Coordinate stop = reached == null ? end : reached.place();
        for (FollowedTable table : followed.values()) {
            Outcome read = new ChangeLog.Read(advanced(table, stop, reached, seen));
            outcomes.put(table.table().name(), table.setback().orElse(read));
        }
        return new Capture(outcomes, !stop.isBefore(end), stop.isBefore(newest) ? timeOfNext(stop, began) : began);
    }

    private void open(TableName name, @Nullable LoggedTable table, LogMark mark, UnloggedDdlDetector detector) {
        try {
            if (table == null) {
                throw new Grants(binlog.session()).explainAbsence(name);
            } else if (!table.readable()) {
                throw new Grants(binlog.session()).unreadable(name);
            }
            Feed feed = receiver.open(table.table());
            TableShape marked = mark.definition().isEmpty() ? null : TableShape.parse(mark.definition());
            if (marked != null && !placement.isFromHere(mark)) {
                marked = marked.undated();
            }
            String markedIds = marked == null ? null : marked.innoDbIds();
            FollowedTable opened = new FollowedTable(
                    table, placement.of(mark), marked == null ? null : marked.withInnoDbIds(null), feed, binlog);
            if (detector.wasRecreated(name, markedIds)) {
                opened.spoil(
                        "was truncated, rebuilt or replaced, and under binlog_do_db or binlog_ignore_db the log may lack such statements");
            }
            Optional.ofNullable(detector.idsToMark(name, markedIds)).ifPresent(ids -> innoDbIds.put(name, ids));
            followed.put(binlog.settings().identify(name), opened);
        } catch (HaltedException e) {
            throw e;
        } catch (RuntimeException e) {
            outcomes.put(name, new ChangeLog.Failed(Failures.problem(e)));
        }
    }

    private LogMark advanced(FollowedTable table, Coordinate stop, @Nullable Boundary reached, Gtids seen) {
        Place place = table.place();
        TableShape shape =
                table.table().shape().withInnoDbIds(innoDbIds.get(table.table().name()));
        if (stop.isBefore(table.mark())) {
            return marks.getOrDefault(table.table().name(), placement.mark(place, shape));
        } else if (reached != null) {
            place = new Place(
                    reached, place.gtids() == null ? null : place.gtids().then(seen));
        }
        return placement.mark(place, shape);
    }

    /** Everything before the next transaction has been read. */
    private Instant timeOfNext(Coordinate stop, Instant latest) {
        return binlog.firstAfter(stop)
                .map(Binlog.Next::time)
                .filter(latest::isAfter)
                .orElse(latest);
    }
}
