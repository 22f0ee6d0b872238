package io.firn.snowflakedouble;

import io.firn.snowflakedouble.Type.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The grammar of column definitions and constraints, which CREATE TABLE and ALTER TABLE share. */
final class TableElements {
    /** A column. Its type is null where it is left to a query; its traits are applied once all columns exist. */
    record Definition(String name, TypeName type, List<TableEdit> traits) {
        Column addTo(Run run, Table table, Type inferred) {
            if (Set.of(
                            "CURRENT_DATE",
                            "CURRENT_ROLE",
                            "CURRENT_TIME",
                            "CURRENT_TIMESTAMP",
                            "CURRENT_USER",
                            "LOCALTIME",
                            "LOCALTIMESTAMP")
                    .contains(name)) {
                throw SqlError.invalid("invalid column definition name '" + name + "' (ANSI reserved)");
            }
            if (table.find(name).isPresent()) {
                throw SqlError.compilation(2025, "42S21", "duplicate column name '" + name + "'");
            }
            Column column = new Column(name, table, run.account.tick());
            if (table.isIceberg()) {
                TypeName.Iceberg iceberg = type == null
                        ? TypeName.iceberg(
                                inferred.kind() == Kind.TEXT
                                        ? Type.TEXT
                                        : inferred.kind() == Kind.BINARY ? Type.BINARY : inferred,
                                table.icebergVersion())
                        : type.inIcebergTable(table.icebergVersion());
                column.type = iceberg.type();
                column.icebergType = iceberg.stored();
            } else {
                column.type = type != null
                        ? type.inNativeTable()
                        : inferred.kind() == Kind.NULL ? Type.TEXT : inferred.collated(inferred.collation());
            }
            String collation = (table.isIceberg()
                            ? Parameter.ICEBERG_DEFAULT_DDL_COLLATION
                            : Parameter.DEFAULT_DDL_COLLATION)
                    .on(table);
            if (column.type.kind() == Kind.TEXT && !collation.isEmpty()) {
                column.type = column.type.collated(collation);
            }
            column.structure = type == null ? null : type.structure();
            // Describing a structure refuses a field of a type that the table cannot have.
            column.describeType();
            table.columns.add(column);
            return column;
        }
    }

    private final Tokens in;
    private final ExpressionParser expressions;

    TableElements(Tokens in) {
        this.in = in;
        this.expressions = new ExpressionParser(in);
    }

    boolean atConstraint() {
        return Stream.of("CONSTRAINT", "PRIMARY KEY", "UNIQUE", "FOREIGN KEY", "CHECK")
                .anyMatch(in::at);
    }

    Definition column() {
        String name = in.identifier();
        TypeName type = in.at(",") || in.at(")") || in.at("COMMENT") ? null : TypeName.parse(in);
        List<TableEdit> traits = new ArrayList<>();
        for (TableEdit trait = trait(name); trait != null; trait = trait(name)) {
            traits.add(trait);
        }
        return new Definition(name, type, traits);
    }

    /** A constraint on the named column, or one that names its own columns if that is null. */
    TableEdit constraint(String column) {
        String given = in.accept("CONSTRAINT") ? in.identifier() : null;
        String type = column != null && in.at("REFERENCES")
                ? "FOREIGN KEY"
                : in.expect("PRIMARY KEY", "UNIQUE", "FOREIGN KEY", "CHECK");
        Expr check = type.equals("CHECK") ? in.enclosed(expressions::expression) : null;
        List<String> names = column != null ? List.of(column) : check == null ? in.identifiers() : List.of();
        Name parent = type.equals("FOREIGN KEY") && in.expect("REFERENCES") != null ? in.name() : null;
        List<String> parentNames = parent != null && in.at("(") ? in.identifiers() : List.of();
        List<String> properties = Stream.generate(() -> in.acceptAny(
                        "NOT ENFORCED",
                        "ENFORCED",
                        "RELY",
                        "NORELY",
                        "NOT DEFERRABLE",
                        "ENABLE",
                        "DISABLE",
                        "NOVALIDATE"))
                .takeWhile(Objects::nonNull)
                .toList();
        return (run, table) -> {
            List<Column> columns = table.columns(names);
            String name = given == null ? "SYS_CONSTRAINT_" + UUID.randomUUID() : given;
            if (table.constraints.stream().anyMatch(other -> other.name().equals(name))) {
                throw SqlError.exists(name);
            }
            if (type.equals("PRIMARY KEY")) {
                checkPrimaryKey(table, columns);
            }
            Table.Constraint referenced = parent == null
                    ? null
                    : referenced(
                            parent.last().equals(table.name) && !table.exists()
                                    ? table
                                    : run.viewpoint().table(parent, "REFERENCES"),
                            parentNames,
                            columns.size());
            table.constraints.add(
                    new Table.Constraint(type, name, columns, referenced, check, properties.contains("RELY")));
        };
    }

    TableEdit maskingPolicy(String column) {
        Name policy = in.name();
        List<String> using = in.accept("USING") ? in.identifiers() : List.of(column);
        return (run, table) -> attach(run, table.column(column), "MASKING POLICY", policy, table.columns(using));
    }

    TableEdit rowAccessPolicy() {
        Name policy = in.name();
        in.expect("ON");
        List<String> columns = in.identifiers();
        return (run, table) -> attach(run, table, "ROW ACCESS POLICY", policy, table.columns(columns));
    }

    TableEdit clusterBy() {
        in.accept("LINEAR");
        Token first = in.peek(0);
        List<Expr> keys = in.enclosedList(expressions::expression);
        String text = "LINEAR" + in.since(first);
        return (run, table) -> {
            if (table.form == Table.Form.HYBRID) {
                throw SqlError.unsupported("clustering a hybrid table");
            }
            Translator translator = new Translator(run);
            keys.forEach(key -> translator.value(
                    key,
                    Scope.of(table.columns.stream()
                            .map(column -> new Scope.Field(Name.of(), column.name, Sources.stored(column, "t")))
                            .toList())));
            table.clusterBy = text;
        };
    }

    static TableEdit edit(String column, Consumer<Column> change) {
        return (run, table) -> change.accept(table.column(column));
    }

    static TableEdit tagColumn(String column, Map<Name, String> tags) {
        return (run, table) -> tags.forEach((tag, value) ->
                Options.tag(table.column(column), run.viewpoint().get("TAG", tag), value));
    }

    private TableEdit trait(String name) {
        if (atConstraint() || in.at("REFERENCES")) {
            return constraint(name);
        }
        String keyword = in.acceptAny(
                "NOT NULL",
                "NULL",
                "COMMENT",
                "COLLATE",
                "DEFAULT",
                "AS",
                "AUTOINCREMENT",
                "IDENTITY",
                "WITH MASKING POLICY",
                "MASKING POLICY",
                "WITH TAG",
                "TAG");
        return keyword == null
                ? null
                : switch (keyword) {
                    case "NOT NULL", "NULL" -> edit(name, column -> column.nullable = keyword.equals("NULL"));
                    case "COMMENT" -> {
                        String comment = in.string();
                        yield edit(name, column -> column.comment = comment);
                    }
                    case "COLLATE" -> {
                        String collation = in.string();
                        yield edit(name, column -> {
                            if (((Table) column.parent).isManagedElsewhere() || column.type.kind() != Kind.TEXT) {
                                throw SqlError.unsupported("collation on column " + name);
                            }
                            column.type = column.type.collated(collation.isEmpty() ? null : collation);
                        });
                    }
                    case "DEFAULT", "AS" -> {
                        Token first = in.peek(0);
                        Expr value = expressions.expression();
                        String text = in.since(first);
                        yield edit(name, column -> {
                            Table table = (Table) column.parent;
                            if (keyword.equals("AS") && table.form != Table.Form.EXTERNAL) {
                                if (table.isIceberg() || table.rows > 0) {
                                    throw SqlError.unsupported("virtual column");
                                }
                                column.expression = text;
                                return;
                            }
                            column.defaultValue = value;
                            column.defaultText = text;
                        });
                    }
                    case "AUTOINCREMENT", "IDENTITY" -> identity(name);
                    case "WITH TAG", "TAG" -> tagColumn(name, in.enclosed(() -> Options.tags(in)));
                    default -> maskingPolicy(name);
                };
    }

    private TableEdit identity(String name) {
        List<Integer> pair = in.at("(")
                ? in.enclosedList(in::integer)
                : List.of(
                        in.acceptAny("START WITH", "START") == null ? 1 : in.integer(),
                        in.acceptAny("INCREMENT BY", "INCREMENT") == null ? 1 : in.integer());
        in.acceptAny("ORDER", "NOORDER");
        return (run, table) ->
                table.column(name).count(run.account, new Column.Identity(pair.get(0), pair.get(pair.size() - 1)));
    }

    private static void checkPrimaryKey(Table table, List<Column> columns) {
        if (table.constraints("PRIMARY KEY").findAny().isPresent()) {
            throw SqlError.invalid("primary key already exists for table '" + table.name + "'");
        }
        for (Column column : columns) {
            Kind kind = column.type.kind();
            boolean unfit = table.isIceberg()
                    ? kind == Kind.FLOAT || kind == Kind.VARIANT
                    : table.form == Table.Form.HYBRID && (kind.isJson() || kind == Kind.TIMESTAMP_TZ);
            if (unfit) {
                throw SqlError.invalid(
                        "Column '" + column.name + "' of type " + column.type + " cannot be part of the primary key.");
            }
            // The key of an Iceberg table does not bring NOT NULL with it.
            column.nullable &= table.isIceberg();
        }
    }

    private static Table.Constraint referenced(Table parent, List<String> names, int width) {
        return Stream.concat(parent.constraints("PRIMARY KEY"), parent.constraints("UNIQUE"))
                .filter(key -> key.columns().size() == width
                        && (names.isEmpty()
                                ? key.type().equals("PRIMARY KEY")
                                : key.columns().equals(parent.columns(names))))
                .findFirst()
                .orElseThrow(() -> SqlError.invalid(
                        "Table '" + parent.name + "' has no primary or unique key that matches the foreign key."));
    }

    private static void attach(Run run, Securable holder, String kind, Name name, List<Column> columns) {
        Policy policy = (Policy) run.viewpoint().get(kind, name);
        if (holder.policy != null) {
            throw SqlError.invalid("'" + holder.name + "' is already attached to another " + kind);
        }
        if (!policy.arguments.values().stream()
                .map(Type::kind)
                .toList()
                .equals(columns.stream().map(column -> column.type.kind()).toList())) {
            throw SqlError.invalid("Column data types do not match those of the " + kind);
        }
        holder.policy = new Policy.Use(policy, columns);
    }
}
