package io.firn.snowflakedouble;

import io.firn.snowflakedouble.Type.Kind;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The Parquet options of a COPY, and the values that a file's columns give under them. */
record ParquetFormat(boolean logicalTypes, boolean binaryAsText, boolean trimSpace, List<String> nullIf) {
    static ParquetFormat of(Options options) {
        String type = options.text("TYPE", "CSV");
        if (!type.equalsIgnoreCase("PARQUET")) {
            throw SqlError.unsupported("loading files of type " + type);
        }
        boolean vectorized = options.flag("USE_VECTORIZED_SCANNER");
        boolean logical = options.flag("USE_LOGICAL_TYPE");
        boolean asText = options.choice("BINARY_AS_TEXT", "TRUE", "FALSE").equals("TRUE");
        ParquetFormat format = new ParquetFormat(
                logical || vectorized,
                asText && !vectorized,
                options.flag("TRIM_SPACE"),
                options.list("NULL_IF", List.of("\\N")));
        options.choice("COMPRESSION", "AUTO", "SNAPPY", "LZO", "NONE");
        options.choice("REPLACE_INVALID_CHARACTERS", "FALSE");
        options.refuseRest();
        return format;
    }

    /** The columns of the file, which the SQL knows as {@code f}, each as a VARIANT. */
    Map<String, Value> columns(Translator translator, String file, boolean byName) {
        List<List<String>> described;
        try {
            described = translator.run.account.duck.query("DESCRIBE SELECT * FROM read_parquet(" + file + ")");
        } catch (SqlError e) {
            throw new SqlError(100152, "22000", "Error parsing the parquet file: " + e.getMessage());
        }
        List<String> names = names(translator.run.account.duck, file);
        Fault corrupting = translator.run.fault(Fault.Effect.CORRUPT);
        Map<String, Value> columns = new LinkedHashMap<>();
        for (int i = 0; i < described.size(); i++) {
            Value value = read(
                    "f.\"" + described.get(i).get(0).replace("\"", "\"\"") + "\"",
                    described.get(i).get(1));
            if (corrupting != null) {
                value = corrupting.corruption.apply(value);
            }
            columns.put(
                    names.get(i),
                    translator.casts.cast(byName && value.kind() == Kind.TEXT ? cleaned(value) : value, Type.VARIANT));
        }
        return columns;
    }

    /** The top-level names as written, which DuckDB changes where two differ only in case. */
    private static List<String> names(Duck duck, String file) {
        List<List<String>> schema =
                duck.query("SELECT name, coalesce(num_children, 0) FROM parquet_schema(" + file + ")");
        List<String> names = new ArrayList<>();
        int nested = 0;
        for (List<String> node : schema.subList(1, schema.size())) {
            if (nested == 0) {
                names.add(node.get(0));
            }
            nested = Math.max(0, nested - 1) + Integer.parseInt(node.get(1));
        }
        return names;
    }

    private Value cleaned(Value text) {
        String sql = trimSpace ? "trim(" + text.sql() + ")" : text.sql();
        for (String marker : nullIf) {
            sql = "nullif(" + sql + ", " + Value.quote(marker) + ")";
        }
        return new Value(sql, Type.TEXT);
    }

    private Value read(String column, String type) {
        if (type.matches("DECIMAL\\(\\d+,\\d+\\)")) {
            return new Value(
                    column, TypeName.parse(new Tokens(type, false, Map.of())).inExpression());
        }
        String micros = "(CAST(epoch_us(" + column + ") AS HUGEINT) * 1000)";
        return switch (type) {
            case "BOOLEAN" -> new Value(column, Type.BOOLEAN);
            case "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT" ->
                new Value(column, Type.number(20, 0));
            case "FLOAT", "DOUBLE" -> new Value("CAST(" + column + " AS DOUBLE)", Type.FLOAT);
            case "VARCHAR", "JSON", "UUID" -> new Value("CAST(" + column + " AS VARCHAR)", Type.TEXT);
            case "BLOB" ->
                binaryAsText ? new Value("decode(" + column + ")", Type.TEXT) : new Value(column, Type.BINARY);
            case "DATE" -> new Value("(" + column + " - DATE '1970-01-01')", Type.DATE);
            case "TIME", "TIME WITH TIME ZONE" ->
                new Value("(epoch_us(CAST(" + column + " AS TIME)) * 1000)", Type.TIME);
            case "TIMESTAMP" ->
                new Value(micros, Type.temporal(logicalTypes ? Kind.TIMESTAMP_NTZ : Kind.TIMESTAMP_LTZ, 6));
            case "TIMESTAMP WITH TIME ZONE" ->
                new Value(micros, Type.temporal(logicalTypes ? Kind.TIMESTAMP_LTZ : Kind.TIMESTAMP_NTZ, 6));
            case "TIMESTAMP_NS" ->
                new Value("CAST(epoch_ns(" + column + ") AS HUGEINT)", logicalTypes ? Type.NTZ : Type.INTEGER);
            default -> Routine.PARSE_JSON.call(Type.VARIANT, "CAST(CAST(" + column + " AS JSON) AS VARCHAR)", "'d'");
        };
    }
}
