package io.firn.target.snowflake;

import io.firn.problem.Halt;
import io.firn.problem.LogContext;
import io.firn.table.TableName;
import io.firn.target.Inlet;
import io.firn.target.StreamSettings;
import io.firn.target.Streamer;
import java.net.URI;
import java.util.Optional;

/** Snowpipe Streaming into a database. */
record SnowflakeStreamer(Settings settings) implements Streamer {

    static final String NEEDS_BEARER =
            "Snowpipe Streaming takes no password, and Firn cannot stream with the pod's cloud identity. Give the target a private_key, a token, OAuth client credentials or a workload_identity_token.";

    @Override
    public Optional<String> objection() {
        return settings.credential() instanceof Credential.Bearer ? Optional.empty() : Optional.of(NEEDS_BEARER);
    }

    @Override
    public boolean trusts(String host) {
        URI own = settings.url();
        return own.getScheme().equals("https")
                ? Settings.isSnowflakeHost(host) || host.equalsIgnoreCase(own.getAuthority())
                : host.matches("(localhost|127\\.0\\.0\\.1):" + own.getPort()) || host.equals(own.getAuthority());
    }

    @Override
    public TableName address(TableName table, StreamSettings stream) {
        return stream.pipe() == null ? table : new TableName(table.schema(), Sql.resolve(stream.pipe()));
    }

    @Override
    public Inlet connect(TableName address, StreamSettings stream, Halt halt) {
        return LogContext.current()
                .ofTable(address.schema(), address.name())
                .call(() -> new SnowflakeInlet(settings, stream, address, halt));
    }
}
