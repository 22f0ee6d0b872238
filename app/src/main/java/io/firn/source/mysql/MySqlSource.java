package io.firn.source.mysql;

import io.firn.problem.ErrorCode;
import io.firn.problem.Halt;
import io.firn.problem.Problem;
import io.firn.source.ChangeLog;
import io.firn.source.OpenTransaction;
import io.firn.source.ReaderId;
import io.firn.source.SchemaListing;
import io.firn.source.Snapshot;
import io.firn.source.SourceTable;
import io.firn.source.jdbc.Connections;
import io.firn.source.jdbc.Definition;
import io.firn.source.jdbc.JdbcSource;
import io.firn.source.jdbc.ServerSettings;
import io.firn.source.jdbc.Session;
import io.firn.source.jdbc.SourceException;
import io.firn.table.TableName;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

final class MySqlSource extends JdbcSource {

    /** Settings that {@code session_sqls} may change. An export takes as long as its table and its target need. */
    private static final String DEFAULTS =
            "SET SESSION net_write_timeout = 3600, wait_timeout = 28800, lock_wait_timeout = 600, ";

    /** Settings that decide which rows are read, how values are printed, and how Firn's own SQL is understood. */
    private static final String FIXED = """
            SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = '', autocommit = 1, sql_auto_is_null = 0,
                sql_select_limit = 18446744073709551615, sql_big_selects = 1, sql_buffer_result = 0,
                sql_quote_show_create = 1
            """;

    private static final String TRANSACTIONS = "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY";

    private final Engine engine;
    private final @Nullable String database;
    private final List<String> schemas;
    private final MySqlCatalog catalog;

    private final MySqlDialect tables;
    private final MySqlDialect primary;
    private final MySqlLog.Options logOptions;

    MySqlSource(
            ServerSettings settings,
            Engine engine,
            @Nullable String database,
            List<String> schemas,
            MySqlLog.Options logOptions) {
        this(
                settings,
                new MySqlDialect(settings.login(), settings.tls(), database),
                engine,
                database,
                schemas,
                logOptions);
    }

    private MySqlSource(
            ServerSettings settings,
            MySqlDialect dialect,
            Engine engine,
            @Nullable String database,
            List<String> schemas,
            MySqlLog.Options logOptions) {
        super(settings, dialect);
        this.tables = dialect;
        this.primary = settings.login().equals(settings.primary())
                ? dialect
                : new MySqlDialect(settings.primary(), settings.primaryTls(), database);
        this.logOptions = logOptions;
        this.engine = engine;
        this.database = database;
        this.schemas = schemas;
        this.catalog = new MySqlCatalog(engine == Engine.MARIADB);
    }

    @Override
    public SortedMap<String, String> identity() {
        SortedMap<String, String> identity = settings.identity();
        identity.put("engine", engine.name().toLowerCase(Locale.ROOT));
        identity.put("dbname", database == null ? "" : database);
        return identity;
    }

    @Override
    public Optional<ChangeLog> log(String tapId) {
        return Optional.of(new MySqlLog(this, catalog, logOptions));
    }

    @Override
    public SchemaListing list(String schema) {
        try (Session session = open(new Halt())) {
            return catalog.list(session, schema, schemas);
        }
    }

    @Override
    public Optional<Problem> whyHidden(TableName table) {
        try (Session session = open(new Halt())) {
            return new Grants(session).hidden(table).map(SourceException::problem);
        }
    }

    @Override
    public Optional<Set<OpenTransaction>> openTransactions(Halt halt) {
        try (Session session = open(halt)) {
            return new OpenTransactionReader(session).read();
        }
    }

    @Override
    public Snapshot snapshot(TableName table, ReaderId reader, Halt halt) {
        return snapshot(table, reader, halt, MySqlSnapshot.Opening.PLAIN);
    }

    /** Whether tables are read from another server than the log is. */
    boolean readsReplica() {
        return !settings.login().address().equals(settings.primary().address());
    }

    /** A prepared session on the server whose log is read, outside the limit. */
    Session openPrimary(Halt halt) {
        return openUncounted(primary, halt);
    }

    /** A prepared session on the server whose tables are read, outside the limit. */
    Session openForTables(Halt halt) {
        return openUncounted(tables, halt);
    }

    private Session openUncounted(MySqlDialect dialect, Halt halt) {
        return Connections.openUncounted(dialect, halt).handTo(session -> {
            prepare(session);
            return session;
        });
    }

    Snapshot snapshot(TableName table, ReaderId reader, Halt halt, MySqlSnapshot.Opening opening) {
        UnaryOperator<Session> enrol = session -> {
            prepare(session);
            ReaderMarks.mark(session, reader);
            return session;
        };
        return connections.openFirstReader(halt).handTo(leader -> {
            ReaderMarks.evictPredecessors(enrol.apply(leader), reader);
            return MySqlSnapshot.take(
                    leader,
                    table,
                    catalog,
                    () -> connections.openFurtherReader(() -> false, halt).map(session -> session.handTo(enrol)),
                    opening);
        });
    }

    @Override
    public void evict(ReaderId reader) {
        try (Session session = connections.open(new Halt())) {
            prepare(session);
            ReaderMarks.evictPredecessors(session, reader);
        }
    }

    @Override
    protected void prepare(Session session) {
        Engine server = Engine.of(session);
        if (engine == Engine.MARIADB && server != engine) {
            throw new SourceException(
                    ErrorCode.SOURCE_UNSUPPORTED, "engine is mariadb, but the server is MySQL.", "Set engine: mysql.");
        }
        server.requireSupportedVersion(session);
        session.execute(DEFAULTS + server.defaults());
        session.execute(TRANSACTIONS);
        if (!settings.sessionSqls().isEmpty()) {
            // The driver would hang up on hearing of another character set, which is set back below.
            session.execute("SET SESSION session_track_system_variables = ''");
            runSessionSqls(session, sql -> sql);
            session.execute("COMMIT AND NO CHAIN NO RELEASE");
            session.execute(TRANSACTIONS);
        }
        session.execute(FIXED + (server == Engine.MARIADB ? ", system_versioning_asof = DEFAULT" : ""));
    }

    @Override
    protected String server(Session session) {
        Engine server = Engine.of(session);
        boolean encrypted = session.queryOne(
                "SHOW SESSION STATUS LIKE 'Ssl_cipher'",
                row -> !row.getString(2).isEmpty());
        return "%s %s, %s%s"
                .formatted(
                        server.product(),
                        session.queryOne("SELECT VERSION()", row -> row.getString(1)),
                        encrypted ? "with TLS" : "without TLS",
                        server == engine ? "" : "; its JSON columns are strings until engine is mariadb");
    }

    @Override
    protected List<SourceTable> catalog(Session session) {
        return catalog.readable(session, schemas).stream()
                .map(Definition::table)
                .toList();
    }

    @Override
    protected List<SourceTable> describe(Session session, Collection<TableName> tables) {
        return catalog.named(session, tables).stream().map(Definition::table).toList();
    }

    @Override
    protected SourceException explainAbsence(Session session, TableName table) {
        return new Grants(session).explainAbsence(table);
    }

    @Override
    protected void probe(Session session, SourceTable table) {
        session.execute("SET SESSION lock_wait_timeout = 5");
        try {
            session.execute("SELECT 1 FROM %s LIMIT 0".formatted(Sql.name(table.name())));
        } catch (SourceException e) {
            // A view may instead lack a privilege of its definer's.
            throw e.code() == ErrorCode.SOURCE_PERMISSION_DENIED && table.kind() == SourceTable.Kind.TABLE
                    ? new Grants(session).unreadable(table.name())
                    : e;
        }
    }

    /** MySQL would otherwise answer from a cache that is up to a day old. MariaDB skips the comment. */
    @Override
    protected String sizeQuery(Session session, Collection<TableName> tables) {
        session.execute("SET SESSION lock_wait_timeout = 5 /*!80003 , information_schema_stats_expiry = 0 */");
        return "SELECT table_schema, table_name, data_length FROM information_schema.tables WHERE data_length IS NOT NULL AND %s AND %s"
                .formatted(
                        Sql.isAmong("table_schema", tables.stream().map(TableName::schema)),
                        Sql.isAmong("table_name", tables.stream().map(TableName::name)));
    }

    /** Only a SELECT without INTO is both a whole statement and a derived table. */
    @Override
    protected List<Optional<String>> firstValues(Session session, String query) {
        String select = query.strip().replaceFirst(";$", "");
        session.execute("PREPARE dynamic_value FROM " + Sql.text(select));
        session.execute("START TRANSACTION READ ONLY");
        List<Optional<String>> values = new ArrayList<>();
        RowStream.read(
                session,
                "SELECT * FROM (\n" + select + "\n) AS dynamic_value LIMIT 2",
                JdbcSource::requireOneColumn,
                (column, row, offset, length) -> values.add(
                        length == RowStream.NULL
                                ? Optional.empty()
                                : Optional.of(new String(row, offset, length, StandardCharsets.UTF_8))));
        return values;
    }
}
