package io.firn.target.snowflake;

import io.firn.problem.Prerequisite;
import io.firn.table.TableName;
import io.firn.target.Converter;
import io.firn.target.DeepCheck;
import io.firn.target.Destination;
import io.firn.target.Linker;
import io.firn.target.Streamer;
import io.firn.target.Target;
import io.firn.target.TypeProbe;
import io.firn.target.Unloader;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;

/** A database in a Snowflake account. */
record SnowflakeTarget(Settings settings, Path scratch, KnownAccounts accounts) implements Target {

    @Override
    public Set<Capability> capabilities() {
        return settings.external() == null
                ? Set.of(Capability.NATIVE_TABLES, Capability.GRANTS)
                : Set.of(Capability.NATIVE_TABLES, Capability.GRANTS, Capability.ARCHIVE);
    }

    @Override
    public SortedMap<String, String> identity() {
        return settings.identity();
    }

    @Override
    public String place() {
        return settings.account().toUpperCase(Locale.ROOT) + "/" + settings.database();
    }

    @Override
    public List<Prerequisite> check() {
        return new Checks(settings, scratch).run();
    }

    @Override
    public Optional<TypeProbe> typeProbe() {
        return Optional.of(new SnowflakeTypeProbe(ScratchSchema.tagged(settings), scratch));
    }

    @Override
    public Optional<DeepCheck> deepCheck() {
        return Optional.of(new SnowflakeDeepCheck(ScratchSchema.tagged(settings), scratch));
    }

    @Override
    public TableName storedName(TableName name) {
        return new TableName(StoredTypes.name(name.schema()), StoredTypes.name(name.name()));
    }

    @Override
    public Destination connect() {
        return new SnowflakeDestination(settings, accounts, false);
    }

    @Override
    public Destination connectToPublish() {
        return new SnowflakeDestination(settings, accounts, true);
    }

    @Override
    public Optional<Converter> converter() {
        return Optional.of(new SnowflakeConverter(settings));
    }

    @Override
    public Optional<Streamer> streamer() {
        return Optional.of(new SnowflakeStreamer(settings));
    }

    @Override
    public Optional<Unloader> unloader() {
        return Optional.of(new SnowflakeUnloader(settings));
    }

    @Override
    public Optional<Linker> linker() {
        return Optional.of(new SnowflakeLinker(settings));
    }
}
