package io.firn.target.snowflake;

import static java.util.Objects.requireNonNull;

import io.firn.problem.ErrorCode;
import io.firn.problem.FirnException;
import io.firn.problem.Problem;
import io.firn.table.TableName;
import io.firn.target.Changes;
import io.firn.target.Publication;
import io.firn.target.PublicationMethod;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds what a publication to an existing table would destroy, and what would blind the checks of its content. */
final class Guards {

    /** SHOW returns no more rows than this, and does not say when it left some out. */
    private static final int SHOW_LIMIT = 10_000;

    private record Guard(String subject, Supplier<Stream<Problem>> findings) {}

    /** The rows of POLICY_REFERENCES, which has those that come with tags too, and the table's definition. */
    private record Governance(List<Row> policies, Definition definition) {}

    private final Session session;
    private final TableName table;
    private final String name;
    private final Description found;
    private final PublicationMethod method;
    private final Set<String> versioned;
    private final boolean converting;
    private @Nullable Governance governance;

    Guards(PolicyReader policies, Publication publication, Description found) {
        this(policies.session(), publication, found);
    }

    Guards(Session session, Publication publication, Description found) {
        this(session, publication.table(), found, publication.method(), publication.changes(), false);
    }

    private Guards(
            Session session,
            TableName table,
            Description found,
            PublicationMethod method,
            @Nullable Changes changes,
            boolean converting) {
        this.session = session;
        this.table = table;
        this.name = session.qualified(table);
        this.found = found;
        this.method = method;
        this.versioned = changes == null ? Set.of() : changes.versioned().keySet();
        this.converting = converting;
    }

    /** A copy lacks all that a replacement destroys. */
    static Guards ofConversion(Session session, TableName table, Description found) {
        return new Guards(session, table, found, PublicationMethod.REPLACE, null, true);
    }

    List<Problem> blockers() {
        List<Guard> guards = new ArrayList<>();
        if (method == PublicationMethod.REPLACE) {
            guards.add(new Guard("owner", this::owner));
            guards.add(new Guard("streams", this::streams));
            guards.add(new Guard("constraints", this::constraints));
            guards.add(new Guard("inbound foreign keys", this::inboundKeys));
            guards.add(new Guard("column tags", this::columnTags));
            guards.add(new Guard("column definitions", this::computedColumns));
            guards.add(new Guard("clustering", this::clustering));
        }
        guards.add(new Guard("policies", this::policies));
        return guards.stream().flatMap(guard -> evaluate(guard).stream()).toList();
    }

    private List<Problem> evaluate(Guard guard) {
        try {
            return guard.findings().get().distinct().toList();
        } catch (FirnException e) {
            if (e.isTransient()) {
                throw e;
            }
            return List.of(ErrorCode.GUARD_FAILED.problem("The %s of %s cannot be checked, so it is not written. %s"
                    .formatted(guard.subject(), table, e.getMessage())));
        }
    }

    private Stream<Problem> owner() {
        String owner = found.listing().text("owner");
        String type = found.listing().text("owner_role_type");
        String role = session.context().role();
        if (type.equalsIgnoreCase("ROLE") && Sql.denotes(owner, role)) {
            return Stream.empty();
        }
        return Stream.of((converting ? ErrorCode.CONVERSION_BLOCKED : ErrorCode.REPLACEMENT_BLOCKED)
                .problem(
                        "%s is owned by the %s %s, and replacing it would make %s its owner. Connect as the owning account role, or run GRANT OWNERSHIP ON TABLE %s TO ROLE %s COPY CURRENT GRANTS."
                                .formatted(
                                        table,
                                        type.toLowerCase(Locale.ROOT).replace('_', ' '),
                                        owner,
                                        role,
                                        name,
                                        Sql.name(role))));
    }

    private Stream<Problem> streams() {
        List<Row> streams = session.rows("SHOW STREAMS IN ACCOUNT LIMIT " + SHOW_LIMIT);
        if (streams.size() >= SHOW_LIMIT) {
            throw ErrorCode.GUARD_FAILED.exception(
                    "The role sees %d streams or more, which is all that Snowflake lists. Use a role that sees fewer."
                            .formatted(SHOW_LIMIT));
        }
        return streams.stream()
                .filter(stream -> listsTable(stream.text("table_name")) || listsTable(stream.text("base_tables")))
                .map(stream -> lost("the stream %s.%s.%s, which reads it"
                        .formatted(stream.text("database_name"), stream.text("schema_name"), stream.text("name"))));
    }

    /** Snowflake may or may not quote the parts of a name, so quotes are ignored; that can only match too much. */
    private boolean listsTable(String list) {
        return ("," + plain(list) + ",").contains("," + plain(name) + ",");
    }

    private static String plain(String names) {
        return names.replace("\"", "").replaceAll(",\\s+", ",");
    }

    private Stream<Problem> constraints() {
        return ofTable("CONSTRAINT_NAME, CONSTRAINT_TYPE", "TABLE_CONSTRAINTS")
                .filter(row -> !row.is("constraint_type", "PRIMARY KEY"))
                .map(row -> lost(
                        "its %s constraint %s".formatted(row.text("constraint_type"), row.text("constraint_name"))));
    }

    private Stream<Problem> inboundKeys() {
        return session.rows("SHOW EXPORTED KEYS IN TABLE " + name).stream()
                .map(row -> lost("the foreign key %s of %s.%s, which refers to it"
                        .formatted(row.text("fk_name"), row.text("fk_schema_name"), row.text("fk_table_name"))));
    }

    private Stream<Problem> columnTags() {
        List<Problem> listed = session
                .rows("SELECT TAG_NAME, COLUMN_NAME, LEVEL, APPLY_METHOD FROM TABLE(%s(%s, 'TABLE'))"
                        .formatted(session.informationSchema("TAG_REFERENCES_ALL_COLUMNS"), Sql.text(name)))
                .stream()
                .filter(row -> row.is("level", "COLUMN") && !row.is("apply_method", "INHERITED"))
                .map(row -> lost("the tag %s on column %s".formatted(row.text("tag_name"), row.text("column_name"))))
                .toList();
        return listed.isEmpty() && governance().definition().hasColumnTag()
                ? Stream.of(lost("a column tag that the role may not see"))
                : listed.stream();
    }

    private Stream<Problem> computedColumns() {
        Stream<Problem> defaults = ofTable("COLUMN_NAME, COLUMN_DEFAULT, IS_IDENTITY", "COLUMNS")
                .filter(row -> row.is("is_identity", "YES")
                        || row.optional("column_default").isPresent())
                .map(row -> lost((row.is("is_identity", "YES") ? "the identity column " : "the default of column ")
                        + row.text("column_name")));
        Stream<Problem> writeDefaults = found.columns().stream()
                .filter(column -> column.optional("write default").isPresent())
                .map(column -> lost("the default of column " + column.text("name")));
        return Stream.concat(defaults, writeDefaults);
    }

    private Stream<Problem> clustering() {
        boolean clustered = !found.listing().text("cluster_by").isBlank()
                || governance().definition().isClustered();
        return clustered ? Stream.of(lost("its clustering key")) : Stream.empty();
    }

    private Stream<Problem> policies() {
        List<Row> listed = governance().policies();
        Stream<Problem> named = listed.stream()
                .flatMap(row -> policy(
                        row.text("policy_kind"),
                        row.text("policy_name")
                                + row.optional("ref_column_name")
                                        .map(" on column "::concat)
                                        .orElse("")));
        Stream<Problem> unnamed = governance()
                .definition()
                .policyKinds()
                .filter(kind -> listed.stream().noneMatch(row -> row.is("policy_kind", kind)))
                .flatMap(kind -> policy(kind, "that the role may not see"));
        return Stream.of(versionedWithPolicy(), named, unnamed).flatMap(problems -> problems);
    }

    /** The policy would stay with the old column, and leave the new one bare. */
    private Stream<Problem> versionedWithPolicy() {
        Stream<String> listed =
                governance().policies().stream().flatMap(row -> row.optional("ref_column_name").stream());
        Stream<String> described = found.columns().stream()
                .filter(column -> column.optional("policy name").isPresent())
                .map(column -> column.text("name"));
        return Stream.concat(listed, described)
                .filter(versioned::contains)
                .map(column -> ChangeGuards.unversionable(
                        table,
                        column,
                        "has a policy, which the new column would lack",
                        "Move the policy to a view of the table."));
    }

    private Governance governance() {
        if (governance == null) {
            Map<Boolean, List<Row>> rows = policiesAndDefinition().stream()
                    .collect(
                            Collectors.partitioningBy(row -> row.optional("ddl").isPresent()));
            Row definition = requireNonNull(rows.get(true)).stream()
                    .findAny()
                    .orElseThrow(() -> ErrorCode.GUARD_FAILED.exception("Snowflake's answer lacks its definition."));
            session.noteAccount(definition);
            governance = new Governance(requireNonNull(rows.get(false)), new Definition(definition.text("ddl")));
        }
        return governance;
    }

    /**
     * Every publication asks this, so both sources and the account are read in one round trip. POLICY_REFERENCES may
     * refuse a role that has no privilege on policies; the definition then suffices for a method that destroys none.
     */
    private List<Row> policiesAndDefinition() {
        String ddl = "GET_DDL('TABLE', %s) AS DDL, %s".formatted(Sql.text(name), Session.ACCOUNT);
        try {
            return session.rows(("SELECT POLICY_KIND, POLICY_NAME, REF_COLUMN_NAME,"
                            + " NULL AS DDL, NULL AS REGION, NULL AS LOCATOR"
                            + " FROM TABLE(%s(REF_ENTITY_NAME => %s, REF_ENTITY_DOMAIN => 'TABLE'))"
                            + " UNION ALL SELECT NULL, NULL, NULL, %s")
                    .formatted(session.informationSchema("POLICY_REFERENCES"), Sql.text(name), ddl));
        } catch (StatementException e) {
            if (!e.isRefusal() || method == PublicationMethod.REPLACE) {
                throw e;
            }
            return session.rows("SELECT " + ddl);
        }
    }

    private Stream<Row> ofTable(String columns, String view) {
        return session
                .rows("SELECT %s FROM %s WHERE TABLE_SCHEMA = %s AND TABLE_NAME = %s"
                        .formatted(
                                columns,
                                session.informationSchema(view),
                                Sql.text(table.schema()),
                                Sql.text(table.name())))
                .stream();
    }

    private Stream<Problem> policy(String kind, String which) {
        String what = "the " + kind.toLowerCase(Locale.ROOT).replace('_', ' ') + " " + which;
        if (method == PublicationMethod.REPLACE) {
            return Stream.of(lost(what));
        }
        // Of all kinds of policy, this one alone leaves queries as they are.
        return kind.equalsIgnoreCase("STORAGE_LIFECYCLE_POLICY")
                ? Stream.empty()
                : Stream.of(ErrorCode.TABLE_HAS_POLICY.problem(
                        "%s has %s, so Firn cannot prove what it holds. Move the policy to a view of the table, or mask the column in the tap."
                                .formatted(table, what)));
    }

    private Problem lost(String what) {
        if (converting) {
            return ErrorCode.CONVERSION_BLOCKED.problem(
                    "Converting %s would leave behind %s. Remove that first, and restore it afterwards."
                            .formatted(table, what));
        }
        return ErrorCode.REPLACEMENT_BLOCKED.problem(
                "Replacing %s would destroy %s. Remove that first and restore it afterwards, or give the source the table's columns and key."
                        .formatted(table, what));
    }
}
