package io.firn.sync;

import io.firn.problem.ErrorCode;
import io.firn.problem.FirnException;
import io.firn.problem.Problem;
import io.firn.publication.Attempts;
import io.firn.publication.Bookmarks;
import io.firn.publication.ChangePlanner;
import io.firn.publication.Manifest;
import io.firn.publication.Owners;
import io.firn.publication.Planner;
import io.firn.publication.ShapeChange;
import io.firn.publication.StreamId;
import io.firn.publication.Undertakings;
import io.firn.registry.Tap;
import io.firn.registry.TapStream;
import io.firn.source.Projection;
import io.firn.source.SourceTable;
import io.firn.source.TypeRules;
import io.firn.table.MetadataColumns;
import io.firn.table.Range;
import io.firn.table.TableName;
import io.firn.table.TableSchema;
import io.firn.target.Changes;
import io.firn.target.Destination;
import io.firn.target.Publication;
import io.firn.target.PublicationMethod;
import io.firn.target.TableFormat;
import io.firn.target.TableShape;
import io.firn.target.TableState;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/** Gathers the facts about one table, asks the planner and the target's guards, and changes nothing. */
@Component
public class Drafts {

    /** A publication that is decided but not begun. It may be begun only if it has no blockers. */
    public record Draft(
            Projection projection,
            Publication publication,
            ShapeChange change,
            boolean takesOver,
            List<Problem> blockers) {

        public Draft blockedBy(List<Problem> others) {
            return new Draft(projection, publication, change, takesOver, others);
        }

        public Draft unblocked() {
            if (!blockers.isEmpty()) {
                throw Problem.of(blockers).exception();
            }
            return this;
        }
    }

    /** Which stream has rows, with which columns, and whether its run may write a table that is not its own. */
    public record Offer(Tap tap, TapStream stream, Projection projection, boolean takeOver) {

        public StreamId id() {
            return new StreamId(tap.id(), stream.source());
        }
    }

    private final Attempts attempts;
    private final Owners owners;
    private final Bookmarks bookmarks;
    private final Undertakings undertakings;

    Drafts(Attempts attempts, Owners owners, Bookmarks bookmarks, Undertakings undertakings) {
        this.attempts = attempts;
        this.owners = owners;
        this.bookmarks = bookmarks;
        this.undertakings = undertakings;
    }

    public static Problem missing(TableName table) {
        return ErrorCode.SOURCE_TABLE_MISSING.problem(
                "The source has no table %s. Names are case-sensitive: compare it with the tap's catalog, or take it out of the tap."
                        .formatted(table));
    }

    /** Throws where a fault leaves nothing to plan, with any blockers found before it. */
    Draft draft(Load load, SourceTable source, Destination destination) {
        TapStream stream = load.stream();
        Offer offer = new Offer(load.tap(), stream, load.tap().projection(source, stream.columns()), load.takeOver());
        if (load.manner() != Load.Manner.WHOLE) {
            return changes(offer, load.manner() == Load.Manner.REFRESH ? Instant.now() : null, false, destination);
        }
        List<Problem> blockers = new ArrayList<>(offer.projection().blockers());
        Range range = range(load, offer.projection(), blockers);
        blockers.addAll(stream.masks().blockers(offer.projection().schema(), range));
        Planner.Facts facts = facts(offer, load.scope(), destination, blockers);
        Planner.Plan plan = Planner.plan(facts);
        blockers.addAll(plan.blockers());
        if (plan.method() == PublicationMethod.REPLACE && load.request().kind() == SyncRequest.Kind.SYNC) {
            changedMapping(offer).ifPresent(blockers::add);
        }
        if (plan.method() == PublicationMethod.MERGE && load.movesBookmark()) {
            changedMasks(load).ifPresent(blockers::add);
        }
        return guarded(offer, facts, plan, range, destination, blockers);
    }

    /**
     * The same for a batch of changes.
     *
     * @param truncatedAt when the rows that the batch lacks were deleted, if they were
     */
    public Draft changes(Offer offer, @Nullable Instant truncatedAt, boolean withUnchanged, Destination destination) {
        Tap tap = offer.tap();
        List<Problem> blockers = new ArrayList<>(offer.projection().blockers());
        blockers.addAll(offer.stream().masks().blockers(offer.projection().schema(), null));
        Planner.Facts facts = facts(offer, Planner.Scope.ALL_ROWS, destination, blockers);
        Instant versionedAt = tap.onTypeChange() == Tap.OnTypeChange.VERSION ? Instant.now() : null;
        Planner.Plan plan = ChangePlanner.plan(
                facts,
                new ChangePlanner.Batch(
                        truncatedAt, withUnchanged, !tap.hardDelete(), versionedAt, destination::compare));
        Changes changes = plan.changes();
        if (changes != null
                && (!changes.versioned().isEmpty()
                        || !changes.widened().isEmpty()
                        || plan.blockers().stream().anyMatch(blocker -> blocker.code() == ErrorCode.TYPE_CHANGED))) {
            changedMapping(offer).ifPresent(blockers::add);
        }
        blockers.addAll(plan.blockers());
        return guarded(offer, facts, plan, null, destination, blockers);
    }

    /** For a batch that has all the table's rows and no blocker as changes: nothing stays of the table but what it has. */
    public Draft replacement(Offer offer, Destination destination) {
        List<Problem> blockers = new ArrayList<>();
        Planner.Facts facts = facts(offer, Planner.Scope.ALL_ROWS, destination, blockers);
        Planner.Plan plan = Planner.plan(facts);
        blockers.addAll(plan.blockers());
        return guarded(offer, facts, plan, null, destination, blockers);
    }

    private Planner.Facts facts(Offer offer, Planner.Scope scope, Destination destination, List<Problem> blockers) {
        TableName table = offer.stream().target();
        TableFormat format = offer.tap().format();
        TableSchema schema = MetadataColumns.appendTo(offer.projection().schema());
        TableShape shape = orBlocked(blockers, () -> destination.shape(schema, format));
        String physical = destination.physicalName(table);
        TableState found = destination.inspect(table).orElse(null);
        reservation(physical, offer).ifPresent(blockers::add);
        StreamId owner = found == null ? null : owners.of(physical, found).orElse(null);
        boolean takeOver = offer.takeOver()
                || (found != null
                        && owner == null
                        && bookmarks
                                .of(offer.id())
                                .filter(Bookmarks.Standing::mayTakeOver)
                                .isPresent());
        boolean converted = takeOver && found != null && owners.isConverted(physical, found);
        boolean inherited = scope == Planner.Scope.RANGE
                && format == TableFormat.NATIVE
                && offer.tap().typeRules().mapping() == TypeRules.Mapping.PIPELINEWISE;
        TableShape wanted = inherited && found != null ? InheritedShape.of(shape, found.shape(), destination) : shape;
        return new Planner.Facts(offer.id(), table, format, wanted, scope, found, owner, takeOver, converted);
    }

    private static Draft guarded(
            Offer offer,
            Planner.Facts facts,
            Planner.Plan plan,
            @Nullable Range range,
            Destination destination,
            List<Problem> blockers) {
        TableState found = facts.found();
        Publication publication = new Publication(
                facts.table(),
                facts.format(),
                MetadataColumns.appendTo(offer.projection().schema()),
                facts.wanted(),
                plan.method(),
                plan.addedColumns(),
                range,
                plan.changes(),
                found,
                offer.stream().readers(),
                offer.tap().archive(offer.stream().source()));
        if (found == null || found.kind().format().equals(Optional.of(facts.format()))) {
            blockers.addAll(destination.guard(publication));
        }
        boolean takesOver = found != null && !offer.id().equals(facts.owner());
        return new Draft(offer.projection(), publication, plan.change(), takesOver, List.copyOf(blockers));
    }

    private static @Nullable Range range(Load load, Projection projection, List<Problem> blockers) {
        SyncRequest.Slice slice = load.slice();
        if (slice == null) {
            return null;
        }
        if (!load.tap().hardDelete()) {
            blockers.add(
                    ErrorCode.HARD_DELETE_REQUIRED.problem(
                            "A PartialSync deletes the rows that have left its range, so it needs hard_delete: true on the tap."));
        }
        return orBlocked(blockers, () -> projection.range(slice.column(), slice.start(), slice.end()));
    }

    private static <T> T orBlocked(List<Problem> blockers, Supplier<T> step) {
        try {
            return step.get();
        } catch (FirnException e) {
            blockers.add(e.problem());
            throw Problem.of(blockers).exception();
        }
    }

    /** One edit of the mapping retypes many columns, which a routine sync must not do to their readers. */
    private Optional<Problem> changedMapping(Offer offer) {
        String now = offer.tap().typeRules().identity().get(TypeRules.MAPPING);
        return attempts.lastFinalized(offer.id())
                .map(attempt -> attempt.decision().identity().get(TypeRules.MAPPING))
                .filter(then -> !then.equals(now))
                .map(then -> ErrorCode.SCHEMA_MISMATCH.problem(
                        "%s was published with type_mapping %s, and the tap now has %s. Run a full_sync to retype it, or put the mapping back."
                                .formatted(offer.stream().target(), then, now)));
    }

    /** With sync_start_from even a full_sync only merges, which would leave the earlier rows unmasked. */
    private Optional<Problem> changedMasks(Load load) {
        return attempts.lastFinalized(load.id())
                .map(attempt -> attempt.decision().identity().get(Tap.MASKS))
                .filter(then -> !then.equals(load.stream().masks().fingerprint()))
                .map(then -> ErrorCode.INVALID_TRANSFORMATION.problem(
                        "The transformations of %s have changed, and its sync_start_from would leave earlier rows as they are. For one run, set drop_target_table or remove sync_start_from."
                                .formatted(load.stream().source())));
    }

    private Optional<Problem> reservation(String physical, Offer load) {
        return attempts.reserving(physical)
                .filter(attempt -> !attempt.stream().equals(load.id()))
                .map(Manifest::refusal)
                .or(() -> undertakings.reservation(
                        physical, load.stream().target(), load.tap().id()));
    }
}
