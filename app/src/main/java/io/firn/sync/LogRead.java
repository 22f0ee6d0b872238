package io.firn.sync;

import static java.util.Objects.requireNonNull;

import io.firn.lease.Lease;
import io.firn.problem.ErrorCode;
import io.firn.problem.FirnException;
import io.firn.problem.Halt;
import io.firn.problem.Problem;
import io.firn.publication.Bookmark;
import io.firn.registry.Tap;
import io.firn.registry.TapStream;
import io.firn.source.ChangeLog;
import io.firn.source.Projection;
import io.firn.source.SourceTable;
import io.firn.state.Continuity;
import io.firn.state.Readers;
import io.firn.table.LogMark;
import io.firn.table.TableName;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One pass over a tap's log, and the changes that it found for each stream. */
final class LogRead implements ChangeLog.Receiver, AutoCloseable {

    /** What the pass means for one stream. */
    sealed interface Finding {}

    /** Nothing has happened to it up to this bookmark. */
    record Idle(Bookmark to) implements Finding {}

    /** Its rows or its columns have changed up to this bookmark. */
    record Changed(Intake intake, Bookmark to) implements Finding {}

    /** The log cannot bring it up to date. */
    record Stale(Reload reload) implements Finding {}

    /** It cannot be followed. */
    record Failed(Problem problem) implements Finding {}

    private static final Logger LOG = LoggerFactory.getLogger(LogRead.class);

    private final Tap tap;
    private final SyncRequest request;
    private final Map<TableName, Bookmark> from;
    private final Path scratch;
    private final long maxBytes;
    private final Map<TableName, Intake> intakes = new HashMap<>();
    private final Map<TableName, Finding> findings = new HashMap<>();
    private boolean reachedEnd;
    private int transactions;

    /** Each bookmark has a mark in the log. */
    LogRead(Tap tap, SyncRequest request, Map<TableName, Bookmark> from, Path scratch, long maxBytes) {
        this.tap = tap;
        this.request = request;
        this.from = from;
        this.scratch = scratch;
        this.maxBytes = maxBytes;
    }

    /** The caller holds the lease of the tap's log. */
    void readTo(String end, Lease logLease, Halt halt) {
        Map<TableName, LogMark> marks = new HashMap<>();
        from.forEach((table, bookmark) -> marks.put(table, requireNonNull(bookmark.log())));
        ChangeLog.Capture capture = tap.log().read(marks, end, this, Readers.ofLog(tap, logLease), halt);
        reachedEnd = capture.reachedEnd();
        from.forEach((table, bookmark) -> findings.put(
                table, judge(table, bookmark, requireNonNull(capture.tables().get(table)), capture.asOf())));
    }

    Tap tap() {
        return tap;
    }

    Map<TableName, Finding> findings() {
        return findings;
    }

    boolean reachedEnd() {
        return reachedEnd;
    }

    /** A change that the table's rows cannot explain is mended by loading them again. */
    static Optional<Reload> remedy(Problem problem) {
        return problem.code() == ErrorCode.BASE_ROW_MISSING
                ? Optional.of(Reload.refresh(problem.detail().replace(" Run a full_sync.", "")))
                : Optional.empty();
    }

    @Override
    public ChangeLog.Feed open(SourceTable table) {
        TapStream stream = tap.tables().find(table.name()).orElseThrow();
        Projection projection = tap.projection(table, stream.columns());
        MethodRules.require(stream, projection);
        Intake intake = new Intake(
                new Drafts.Offer(tap, stream, projection, request.takeOver().contains(table.name())), scratch);
        Optional.ofNullable(intakes.put(table.name(), intake)).ifPresent(Intake::close);
        return new ChangeLog.Feed(projection.selection(null), intake.adjustments(), intake);
    }

    /** With many tables, adding up their sizes after every transaction would cost more than the transaction. */
    @Override
    public boolean isFull() {
        return ++transactions % (1 + intakes.size() / 8) == 0
                && intakes.values().stream()
                                .mapToLong(intake -> intake.batch().bytes())
                                .sum()
                        >= maxBytes;
    }

    @Override
    public void close() {
        for (Intake intake : intakes.values()) {
            try {
                intake.close();
            } catch (FirnException e) {
                LOG.warn("Tap {} may have left scratch files: {}", tap.id(), e.getMessage());
            }
        }
        intakes.clear();
    }

    private Finding judge(TableName table, Bookmark bookmark, ChangeLog.Outcome outcome, Instant asOf) {
        if (outcome instanceof ChangeLog.Failed failed) {
            return remedy(failed.problem()).<Finding>map(Stale::new).orElseGet(() -> new Failed(failed.problem()));
        }
        Optional<Reload> reload = Optional.ofNullable(intakes.get(table))
                .flatMap(intake -> Reload.afterSchemaChange(bookmark, intake.schema(), tap, intake.offer().stream()));
        if (outcome instanceof ChangeLog.Stale stale) {
            return new Stale(reload.orElseGet(() -> Reload.refresh(stale.reason())));
        }
        if (reload.isPresent()) {
            return new Stale(reload.get());
        }
        Intake intake = requireNonNull(intakes.get(table));
        Instant later = bookmark.asOf() != null && bookmark.asOf().isAfter(asOf) ? bookmark.asOf() : asOf;
        Bookmark to = Continuity.bookmark(tap, intake.offer().stream(), later, intake.schema())
                .at(((ChangeLog.Read) outcome).mark(), null);
        return intake.batch().isEmpty() && intake.schema().equals(bookmark.schema())
                ? new Idle(to)
                : new Changed(intake, to);
    }
}
