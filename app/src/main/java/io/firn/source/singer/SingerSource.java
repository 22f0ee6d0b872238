package io.firn.source.singer;

import static java.util.Objects.requireNonNull;

import io.firn.problem.FirnException;
import io.firn.problem.Halt;
import io.firn.problem.Prerequisite;
import io.firn.source.JsonStreamContext;
import io.firn.source.Pipe;
import io.firn.source.RecordReceiver;
import io.firn.source.RecordRules;
import io.firn.source.RecordSource;
import io.firn.table.TableName;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A Singer tap. Its messages can always be pushed, and with an executable Firn runs it too. */
record SingerSource(RecordRules rules, @Nullable Executable executable) implements RecordSource {

    @Override
    public Set<Delivery> deliveries() {
        return executable == null ? EnumSet.of(Delivery.PUSH) : EnumSet.allOf(Delivery.class);
    }

    @Override
    public List<Prerequisite> check(List<TableName> tables) {
        if (executable == null) {
            return List.of(Prerequisite.met(
                    "messages", "The tap has no executable, and takes the messages that are pushed to it."));
        }
        List<Prerequisite> found = new ArrayList<>();
        try {
            executable.file();
            found.add(Prerequisite.met("executable", executable.name() + " is in FIRN_SINGER_TAPS_DIR."));
            found.add(Prerequisite.met(
                    "discovery",
                    discover(new Halt())
                            .map(streams -> "The tap has %d streams.".formatted(streams.size()))
                            .orElse("The tap has no discovery, so only a sync can show that its config is right.")));
        } catch (FirnException e) {
            found.add(
                    found.isEmpty()
                            ? Prerequisite.unmet("executable", executable.name() + " cannot be run.", e.getMessage())
                            : Prerequisite.unmet(
                                    "discovery",
                                    e.getMessage(),
                                    "Correct db_conn, or what the tap complains of. A request for its catalog gives the whole error."));
        }
        return found;
    }

    @Override
    public Optional<List<Declaration>> discover(Halt halt) {
        return discover(stream -> JsonStreamContext.NONE, halt);
    }

    @Override
    public Optional<List<Declaration>> discover(Function<String, JsonStreamContext> contexts, Halt halt) {
        return Optional.ofNullable(executable)
                .flatMap(program -> Catalog.discover(program, halt))
                .map(catalog -> catalog.declarations(rules.flattening(), contexts));
    }

    @Override
    public void pull(RecordReceiver receiver, Halt halt) {
        Optional<Catalog.Selected> catalog =
                Catalog.discover(requireNonNull(executable), halt).map(found -> found.selecting(receiver));
        try (TapProcess process = executable.sync(catalog.map(Catalog.Selected::text), receiver.storedCheckpoint())) {
            new Messages(
                            rules,
                            catalog.map(Catalog.Selected::ids).orElse(StreamIds.NONE),
                            catalog.map(Catalog.Selected::deselected).orElse(Map.of()),
                            receiver)
                    .read(process.output(), false, halt);
        }
    }

    @Override
    public void push(Pipe body, boolean declaredGzip, RecordReceiver receiver, Halt halt) {
        new Messages(rules, StreamIds.NONE, Map.of(), receiver).read(body, declaredGzip, halt);
    }
}
