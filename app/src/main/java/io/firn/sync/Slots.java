package io.firn.sync;

import io.firn.lease.Lease;
import io.firn.lease.Leases;
import io.firn.problem.ErrorCode;
import io.firn.problem.FirnException;
import io.firn.problem.Halt;
import io.firn.problem.Problem;
import io.firn.publication.Bookmarks;
import io.firn.publication.StreamId;
import io.firn.registry.Tap;
import io.firn.registry.TapStream;
import io.firn.source.ChangeLog;
import io.firn.state.TapLogs;
import io.firn.table.LogMark;
import io.firn.table.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.springframework.stereotype.Component;

/** Has a source keep its log for tables that another tool is still replicating, so that Firn can go on where that one stops. */
@Component
public class Slots {
    /** The source keeps every change of these tables after the mark. */
    public record Slot(LogMark mark, List<TableName> tables) {}

    private final Leases leases;
    private final Bookmarks bookmarks;
    private final TapLogs logs;

    Slots(Leases leases, Bookmarks bookmarks, TapLogs logs) {
        this.leases = leases;
        this.bookmarks = bookmarks;
        this.logs = logs;
    }

    /** The lease of the tap's log keeps anyone from moving the new slot before the streams hold it. */
    public Slot make(Tap tap) {
        ChangeLog log = tap.log();
        List<TableName> tables = followable(tap);
        Halt halt = new Halt();
        try (Lease lease = leases.acquire(StreamId.logLeaseName(tap.id()), halt, halt)) {
            logs.enrol(tap.id());
            log.prepare(tables, halt);
            String end = log.end(halt);
            lease.guard(() -> tables.forEach(table -> bookmarks.hold(new StreamId(tap.id(), table), end)));
            Map<TableName, Bookmarks.Standing> standings = bookmarks.ofTap(tap.id());
            String latest = tables.stream()
                    .flatMap(table ->
                            Optional.ofNullable(standings.get(table)).map(Bookmarks.Standing::heldFrom).stream())
                    .reduce((one, other) -> log.predates(one, other) ? other : one)
                    .orElse(end);
            return new Slot(new LogMark(latest, "", ""), tables);
        }
    }

    /** A slot holds back the source's log, so none is made while a table cannot be followed. */
    private static List<TableName> followable(Tap tap) {
        Survey survey = Survey.of(tap, SyncRequest.ROUTINE);
        List<TapStream> streams = survey.streams().stream()
                .filter(stream -> stream.replication().followsLog())
                .toList();
        if (streams.isEmpty()) {
            throw ErrorCode.LOG_UNAVAILABLE.exception(
                    "The tap '%s' has no LOG_BASED table, so it needs no slot.".formatted(tap.id()));
        }

        List<Problem> blockers = new ArrayList<>();
        for (TapStream stream : streams) {
            try {
                survey.require(stream);
            } catch (FirnException e) {
                blockers.add(e.problem());
            }
        }
        if (!blockers.isEmpty()) {
            throw Problem.of(blockers.stream().distinct().toList()).exception();
        }
        return streams.stream().map(TapStream::source).toList();
    }
}
