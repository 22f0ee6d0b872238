package io.firn.snowflakedouble;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** CREATE for tables of every form and for views. */
final class CreateTable {
    private final Creation creation;
    private Table.Form form;
    private final List<TableElements.Definition> columns = new ArrayList<>();
    private final List<TableEdit> edits = new ArrayList<>();
    private final Options options;
    private final String text;
    private boolean partitioned;
    private Name like;
    private boolean clones;
    private Query query;

    CreateTable(Tokens in, Creation creation, Table.Form form, Token first) {
        this.creation = creation;
        this.form = form;
        TableElements elements = new TableElements(in);
        if (in.at("(")) {
            in.enclosedList(() ->
                    elements.atConstraint() ? edits.add(elements.constraint(null)) : columns.add(elements.column()));
        } else if (in.accept("LIKE")) {
            like = in.name();
        } else if ((form == Table.Form.NATIVE || form == Table.Form.ICEBERG) && in.accept("CLONE")) {
            like = in.name();
            clones = true;
        }
        partitioned = (form == Table.Form.ICEBERG || form == Table.Form.EXTERNAL)
                && in.accept("PARTITION BY")
                && !in.enclosedList(new ExpressionParser(in)::expression).isEmpty();
        if (in.accept("CLUSTER BY")) {
            edits.add(elements.clusterBy());
        }
        if (form == Table.Form.EXTERNAL && in.at("WITH LOCATION")) {
            in.next();
        }
        options = Options.parse(in, "COPY GRANTS", "COPY TAGS");
        if (in.acceptAny("WITH ROW ACCESS POLICY", "ROW ACCESS POLICY") != null) {
            edits.add(elements.rowAccessPolicy());
        }
        if (like == null && in.accept("AS")) {
            query = new QueryParser(in).query();
        }
        if (query == null && (form == Table.Form.VIEW || form == Table.Form.DYNAMIC)) {
            throw in.unexpected();
        }
        text = in.since(first);
    }

    Command command() {
        return new Command(
                query == null ? Command.Sort.CREATE_TABLE : Command.Sort.CREATE_TABLE_AS_SELECT,
                run -> creation.perform(run, place -> build(run, place)));
    }

    private Table build(Run run, Account.Place place) {
        if (form == Table.Form.NATIVE && !creation.isTemporary() && Parameter.defaultsToIceberg(place.container())) {
            form = Table.Form.ICEBERG;
        }
        Table table = new Table(form, place, run.account.tick());
        Table replaced = (Table) creation.predecessor(run);
        if (replaced != null && (replaced.form == Table.Form.VIEW) != (form == Table.Form.VIEW)) {
            throw SqlError.compilation(
                    1998, "42710", "Object '" + table.name + "' already exists as " + replaced.specificKind());
        }
        Set<String> copied = copied();
        Table model = like == null ? null : run.viewpoint().table(like, "SELECT");
        configure(run, table);
        if (clones) {
            adopt(table, model);
        }
        Translator translator = new Translator(
                run,
                form == Table.Form.VIEW
                        ? new Viewpoint(run.session, run.session.role, place.container().parent, place.container())
                        : run.viewpoint());
        Relation rows = query == null ? null : translator.relation(query, null);
        if (model != null) {
            imitate(run, table, model);
        }
        define(run, table, rows);
        List<Delta> contents = new ArrayList<>();
        if (form == Table.Form.VIEW) {
            table.definition = query;
        } else {
            run.account.duck.execute(table.columns.stream()
                    .map(column -> ", " + column.storage + " " + column.type.storage())
                    .collect(Collectors.joining("", "CREATE TABLE " + table.storage + " (rid BIGINT", ")")));
            run.onFailure(() -> table.discard(run.account));
            if (clones) {
                // A clone has its source's stored rows, behind the same policies.
                translator.sources.ignoresPolicies = true;
                if (model.policy != null) {
                    List<String> arguments = model.policy.columns().stream()
                            .map(column -> column.name)
                            .toList();
                    table.policy = new Policy.Use(model.policy.policy(), table.columns(arguments));
                }
                rows = translator.relation(
                        new QueryParser(new Tokens("SELECT * FROM " + like, false, Map.of())).query(), null);
            }
            if (rows != null) {
                contents.add(Delta.compute(
                        run,
                        table,
                        Dml.insertion(
                                translator, table, table.columns, rows.values("given"), "(" + rows.sql() + ") given"),
                        false,
                        false));
            }
        }
        run.beforeCommit();
        Delta.apply(run.account, contents);
        contents.forEach(Delta::discard);
        Table donor = replaced == null ? model : replaced;
        if (donor != null) {
            inherit(table, donor, copied);
        }
        return table;
    }

    /** A clone is of its source's kind, and keeps the parameters that were set on that. */
    private void adopt(Table table, Table source) {
        if (source.form != form || source.isManagedElsewhere()) {
            throw SqlError.invalid(
                    "A " + source.specificKind() + " cannot be cloned as a " + table.specificKind() + ".");
        }
        if (source.isTransient && creation.lifetime() == null && !table.parent.isTransient) {
            throw SqlError.invalid("Transient object cannot be cloned to a permanent object.");
        }
        source.parameters.forEach(table.parameters::put);
        table.volume = source.volume;
        table.comment = source.comment;
    }

    private Set<String> copied() {
        Set<String> copied = new HashSet<>(options.list("COPY", List.of()));
        Stream.of("GRANTS", "TAGS").filter(what -> options.flag("COPY " + what)).forEach(copied::add);
        if (!Set.of("GRANTS", "TAGS", "COMMENTS").containsAll(copied)) {
            throw SqlError.invalid("invalid value " + copied + " for parameter 'COPY'");
        }
        if (!copied.isEmpty() && !creation.replace() && like == null) {
            throw SqlError.invalid(
                    "Invalid operation COPY " + String.join(", ", copied) + " without specifying source object.");
        }
        return copied;
    }

    private void configure(Run run, Table table) {
        table.text = text;
        if (form != Table.Form.NATIVE
                && form != Table.Form.VIEW
                && (creation.isTemporary() || (form == Table.Form.HYBRID && creation.lifetime() != null))) {
            throw SqlError.unsupported(creation.lifetime() + " " + table.specificKind());
        }
        switch (form) {
            case ICEBERG -> configureIceberg(run, table);
            case DYNAMIC -> {
                if (options.text("TARGET_LAG", null) == null) {
                    throw SqlError.invalid("Missing option(s): [TARGET_LAG]");
                }
                run.viewpoint().get("WAREHOUSE", Name.parse(options.text("WAREHOUSE", "\"\"")));
                List.of("REFRESH_MODE", "INITIALIZE").forEach(key -> options.text(key, null));
            }
            case EXTERNAL -> {
                table.files = new ExternalFiles(run, options);
                columns.add(0, new TableElements.Definition("VALUE", new TypeName("VARIANT", List.of()), List.of()));
            }
            default -> table.catalog = "";
        }
        options.applyTo(table, run.viewpoint());
        if (table.isIceberg()) {
            // These are fixed at creation, whatever the containers say later.
            Stream.of(Parameter.ICEBERG_VERSION, Parameter.STORAGE_SERIALIZATION_POLICY)
                    .forEach(fixed -> table.parameters.put(fixed.name(), fixed.on(table)));
        }
    }

    private void configureIceberg(Run run, Table table) {
        run.requireWarehouse();
        if (options.has("CATALOG")) {
            Parameter.set(table, "CATALOG", options.text("CATALOG", ""));
        }
        String catalog = Parameter.CATALOG.on(table);
        table.catalog = catalog.isEmpty() ? "SNOWFLAKE" : Name.parse(catalog).last();
        String volume = options.text("EXTERNAL_VOLUME", Parameter.EXTERNAL_VOLUME.on(table));
        table.volume =
                volume.isEmpty() ? "SNOWFLAKE_MANAGED" : Name.parse(volume).last();
        table.baseLocation = options.text("BASE_LOCATION", null);
        if (!table.volume.equals("SNOWFLAKE_MANAGED")) {
            run.viewpoint().get("EXTERNAL VOLUME", Name.of(table.volume));
            if (creation.lifetime() != null || table.parent.isTransient) {
                throw SqlError.invalid("A transient Iceberg table needs EXTERNAL_VOLUME = 'SNOWFLAKE_MANAGED'.");
            }
        } else if (table.baseLocation != null) {
            throw SqlError.invalid("BASE_LOCATION is not supported with Snowflake storage.");
        }
        if (table.isManagedElsewhere()) {
            run.viewpoint().get("CATALOG INTEGRATION", Name.of(table.catalog));
            List.of("CATALOG_TABLE_NAME", "CATALOG_NAMESPACE", "METADATA_FILE_PATH", "AUTO_REFRESH")
                    .forEach(key -> options.text(key, null));
            // No catalog is ever asked for the real columns.
            if (columns.isEmpty()) {
                columns.add(new TableElements.Definition("ID", new TypeName("LONG", List.of()), List.of()));
            }
        }
    }

    private void define(Run run, Table table, Relation rows) {
        if (rows != null && columns.isEmpty()) {
            rows.names().forEach(name -> columns.add(new TableElements.Definition(name, null, List.of())));
        }
        if (rows != null && columns.size() != rows.headings().size()) {
            throw SqlError.compilation(2026, "42601", "Invalid column definition list");
        }
        for (int i = 0; i < columns.size(); i++) {
            if (rows == null && columns.get(i).type() == null) {
                throw SqlError.compilation(
                        1003, "42000", "Column '" + columns.get(i).name() + "' has no type.");
            }
            columns.get(i)
                    .addTo(
                            run,
                            table,
                            rows == null ? null : rows.headings().get(i).type());
        }
        if (table.columns.isEmpty()) {
            throw SqlError.compilation(1003, "42000", "A table needs at least one column.");
        }
        Stream.concat(columns.stream().flatMap(column -> column.traits().stream()), edits.stream())
                .forEach(edit -> edit.apply(run, table));
        if (partitioned && !table.clusterBy.isEmpty()) {
            throw SqlError.compilation(99207, "42601", "CLUSTER BY cannot be combined with PARTITION BY.");
        }
        if (form == Table.Form.HYBRID
                && table.constraints("PRIMARY KEY").findAny().isEmpty()) {
            throw SqlError.invalid("A primary key is required for a hybrid table.");
        }
    }

    private static void imitate(Run run, Table table, Table model) {
        for (Column original : model.columns) {
            Column column =
                    new TableElements.Definition(original.name, null, List.of()).addTo(run, table, original.type);
            column.icebergType = table.isIceberg() && model.isIceberg() ? original.icebergType : column.icebergType;
            column.type = column.type.kind() == Type.Kind.TEXT
                    ? column.type.collated(original.type.collation())
                    : column.type;
            column.nullable = original.nullable;
            column.comment = original.comment;
            column.defaultValue = original.defaultValue;
            column.defaultText = original.defaultText;
            column.expression = original.expression;
            column.tags.putAll(original.tags);
            if (original.identity != null) {
                column.count(run.account, original.identity);
            }
        }
        UnaryOperator<List<Column>> own = originals ->
                originals.stream().map(original -> table.column(original.name)).toList();
        model.columns.stream()
                .filter(original -> original.policy != null)
                .forEach(original -> table.column(original.name).policy =
                        new Policy.Use(original.policy.policy(), own.apply(original.policy.columns())));
        model.constraints.forEach(key -> table.constraints.add(new Table.Constraint(
                key.type(),
                "SYS_CONSTRAINT_" + UUID.randomUUID(),
                own.apply(key.columns()),
                key.referenced(),
                key.check(),
                key.rely())));
        table.clusterBy = model.clusterBy;
    }

    private static void inherit(Table table, Table donor, Set<String> copied) {
        table.copiedGrants = copied.contains("GRANTS");
        if (table.copiedGrants) {
            table.grants.addAll(donor.grants);
        }
        Map<Securable, Securable> pairs = new HashMap<>(Map.of(table, donor));
        table.columns.forEach(column -> donor.find(column.name)
                .filter(old -> old.type.equals(column.type))
                .ifPresent(old -> pairs.put(column, old)));
        pairs.forEach((heir, old) -> {
            if (copied.contains("TAGS")) {
                old.tags.forEach(heir.tags::putIfAbsent);
            }
            if (copied.contains("COMMENTS") && heir.comment == null) {
                heir.comment = old.comment;
            }
        });
    }
}
