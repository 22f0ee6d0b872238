package io.firn.records;

import io.firn.registry.Tap;
import io.firn.registry.TapStream;
import io.firn.source.PartitionedSource;
import io.firn.source.TableHistory;
import io.firn.target.Destination;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Optional;

/** Answers the questions of a source that pulls one stream. */
record StreamPullContext(Tap tap, TapStream stream, RecordJob.Stores stores, Optional<Instant> caughtUpAt)
        implements PartitionedSource.PullContext {

    @Override
    public TableHistory inspectTable() {
        try (Destination destination = tap.target().connect()) {
            return stores.histories()
                    .observe(
                            tap.target(),
                            stream.target(),
                            destination.inspect(stream.target()).orElse(null),
                            TableHistory::new);
        }
    }

    @Override
    public Path scratch() {
        return stores.directories().scratch();
    }
}
