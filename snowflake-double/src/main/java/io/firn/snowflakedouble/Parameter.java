package io.firn.snowflakedouble;

import java.time.ZoneId;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;

/** The parameters that the double knows. Setting any other is refused. */
enum Parameter {
    ABORT_DETACHED_QUERY("false"),
    AUTOCOMMIT("true"),
    BINARY_INPUT_FORMAT("HEX", "HEX"),
    CLIENT_MEMORY_LIMIT("1536"),
    CLIENT_METADATA_REQUEST_USE_CONNECTION_CTX("false"),
    CLIENT_OUT_OF_BAND_TELEMETRY_ENABLED("false"),
    CLIENT_PREFETCH_THREADS("4"),
    CLIENT_RESULT_CHUNK_SIZE("160"),
    CLIENT_RESULT_COLUMN_CASE_INSENSITIVE("false"),
    CLIENT_SESSION_KEEP_ALIVE("false"),
    CLIENT_SESSION_KEEP_ALIVE_HEARTBEAT_FREQUENCY("3600"),
    CLIENT_TELEMETRY_ENABLED("false"),
    CLIENT_TIMESTAMP_TYPE_MAPPING("TIMESTAMP_LTZ", "TIMESTAMP_[LN]TZ"),
    CLIENT_VALIDATE_DEFAULT_PARAMETERS("false"),
    DATE_INPUT_FORMAT("AUTO", "AUTO"),
    DATE_OUTPUT_FORMAT("YYYY-MM-DD", ".+"),
    ERROR_ON_NONDETERMINISTIC_MERGE("true"),
    ERROR_ON_NONDETERMINISTIC_UPDATE("false"),
    JDBC_QUERY_RESULT_FORMAT("ARROW", "ARROW|JSON"),
    JDBC_TREAT_DECIMAL_AS_INT("true"),
    JDBC_TREAT_TIMESTAMP_NTZ_AS_UTC("false"),
    JDBC_USE_SESSION_TIMEZONE("true"),
    LOCK_TIMEOUT("43200"),
    MULTI_STATEMENT_COUNT("1", "1"),
    NEW_SQL_FORMAT("false"),
    OPT_OUT_ERROR_LOGGING("false"),
    PREVENT_UNLOAD_TO_INLINE_URL("false"),
    PREVENT_UNLOAD_TO_INTERNAL_STAGES("false"),
    QUERY_TAG("", ".{0,2000}"),
    QUOTED_IDENTIFIERS_IGNORE_CASE("false"),
    ROWS_PER_RESULTSET("0"),
    STATEMENT_TIMEOUT_IN_SECONDS("172800"),
    TIMESTAMP_INPUT_FORMAT("AUTO", "AUTO"),
    TIMESTAMP_LTZ_OUTPUT_FORMAT("", ".*"),
    TIMESTAMP_NTZ_OUTPUT_FORMAT("YYYY-MM-DD HH24:MI:SS.FF3", ".*"),
    TIMESTAMP_OUTPUT_FORMAT("YYYY-MM-DD HH24:MI:SS.FF3 TZHTZM", ".+"),
    TIMESTAMP_TZ_OUTPUT_FORMAT("", ".*"),
    TIMEZONE("America/Los_Angeles", ".+"),
    TIME_INPUT_FORMAT("AUTO", "AUTO"),
    TIME_OUTPUT_FORMAT("HH24:MI:SS", ".+"),
    TRANSACTION_ABORT_ON_ERROR("false"),
    USE_CACHED_RESULT("true"),

    // From here on, parameters of tables and their containers.
    CATALOG("", ".*"),
    CHANGE_TRACKING("false"),
    DATA_RETENTION_TIME_IN_DAYS("1", "[1-8]?\\d|90"),
    DEFAULT_DDL_COLLATION("", ".*"),
    DEFAULT_METADATA_WRITE_FORMAT("SNOWFLAKE", "SNOWFLAKE|ICEBERG"),
    ENABLE_DATA_COMPACTION("true"),
    ENABLE_ICEBERG_MERGE_ON_READ("true"),
    ENABLE_SCHEMA_EVOLUTION("false"),
    ERROR_LOGGING("false"),
    EXTERNAL_VOLUME("", ".*"),
    ICEBERG_DEFAULT_DDL_COLLATION("", ".*"),
    ICEBERG_MERGE_ON_READ_BEHAVIOR("AUTO", "AUTO|ENABLED|DISABLED"),
    ICEBERG_VERSION("2", "[23]"),
    MAX_DATA_EXTENSION_TIME_IN_DAYS("14"),
    STORAGE_SERIALIZATION_POLICY("OPTIMIZED", "COMPATIBLE|OPTIMIZED"),
    TARGET_FILE_SIZE("AUTO", "AUTO|16MB|32MB|64MB|128MB");

    final String fallback;
    private final Pattern allowed;

    Parameter(String fallback) {
        this(fallback, fallback.matches("\\d+") ? "\\d{1,9}" : "true|false");
    }

    Parameter(String fallback, String allowed) {
        this.fallback = fallback;
        this.allowed = Pattern.compile(allowed, Pattern.CASE_INSENSITIVE | Pattern.DOTALL);
    }

    static Parameter named(String name, Securable object) {
        return Arrays.stream(values())
                .filter(parameter -> parameter.name().equalsIgnoreCase(name) && parameter.appliesTo(object))
                .findFirst()
                .orElseThrow(() -> SqlError.compilation(1006, "22023", "invalid parameter '" + name + "'"));
    }

    static void set(Securable object, String name, String value) {
        Parameter parameter = named(name, object);
        if (!parameter.allowed.matcher(value).matches()
                || (parameter == TIMEZONE && !ZoneId.getAvailableZoneIds().contains(value))) {
            throw SqlError.invalid("invalid value [" + value + "] for parameter '" + parameter + "'");
        }
        object.parameters.put(
                parameter.name(), parameter.type().equals("BOOLEAN") ? value.toLowerCase(Locale.ROOT) : value);
    }

    boolean appliesTo(Securable object) {
        boolean ofSession = compareTo(CATALOG) < 0;
        return switch (object.kind) {
            case "ACCOUNT" -> true;
            case "SESSION", "USER" -> ofSession;
            case "DATABASE", "SCHEMA" -> !ofSession;
            default ->
                !ofSession
                        && this != DEFAULT_METADATA_WRITE_FORMAT
                        && object instanceof Table table
                        && (table.isIceberg() || !isForIceberg());
        };
    }

    String type() {
        return fallback.matches("\\d+") ? "NUMBER" : fallback.matches("true|false") ? "BOOLEAN" : "STRING";
    }

    /** The nearest of the object and its containers that sets this parameter. */
    Optional<Securable> setter(Securable object) {
        return object.lineage()
                .filter(level -> level.parameters.containsKey(name()))
                .findFirst();
    }

    String on(Securable object) {
        return setter(object).map(level -> level.parameters.get(name())).orElse(fallback);
    }

    /** Whether CREATE TABLE and ALTER TABLE mean an Iceberg table in this schema. */
    static boolean defaultsToIceberg(Securable schema) {
        return DEFAULT_METADATA_WRITE_FORMAT.on(schema).equalsIgnoreCase("ICEBERG");
    }

    boolean isOn(Securable object) {
        return on(object).equals("true");
    }

    private boolean isForIceberg() {
        return name().contains("ICEBERG")
                || EnumSet.of(
                                CATALOG,
                                ENABLE_DATA_COMPACTION,
                                EXTERNAL_VOLUME,
                                STORAGE_SERIALIZATION_POLICY,
                                TARGET_FILE_SIZE)
                        .contains(this);
    }
}
