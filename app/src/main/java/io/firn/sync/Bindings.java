package io.firn.sync;

import io.firn.problem.FirnException;
import io.firn.publication.AttemptState;
import io.firn.publication.Manifest;
import io.firn.publication.Recovery;
import io.firn.registry.Tap;
import io.firn.registry.TapStream;
import io.firn.state.Readers;
import io.firn.table.TableName;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Ties an unfinished attempt to its tap as that is now. */
final class Bindings {

    private static final Logger LOG = LoggerFactory.getLogger(Bindings.class);

    private Bindings() {}

    static Recovery.Binding of(Tap tap, TableName table) {
        Optional<TapStream> stream = tap.tables().find(table);
        return new Recovery.Binding(
                tap.target(),
                tap.targetEtag(),
                stream.map(tap::identity).orElseGet(TreeMap::new),
                stream.map(TapStream::readers).orElse(List.of()),
                tap.archive(table));
    }

    /** A pod that froze while exporting keeps its snapshot and locks at the source, even if nobody exports again. */
    static void evictExporter(Tap tap, Manifest attempt) {
        if (attempt.state() == AttemptState.PREPARED) {
            try {
                tap.source()
                        .evict(Readers.of(
                                tap,
                                attempt.stream().table(),
                                attempt.decision().physicalTable(),
                                attempt.epoch() + 1));
            } catch (FirnException e) {
                LOG.warn("The source connections of attempt {} could not be ended: {}", attempt.id(), e.getMessage());
            }
        }
    }
}
