package io.firn.listing;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.RowMapper;
import org.springframework.jdbc.core.simple.JdbcClient;

/** A query for one page of a table whose rows have a {@code position}. A filter that is absent is left out of the statement. */
public final class Listing {

    private final StringBuilder sql = new StringBuilder();
    private final List<Object> values = new ArrayList<>();

    /** The rows before a position. */
    public Listing(String table, long before) {
        this("*", table, before);
    }

    /** Some of their columns. */
    public Listing(String columns, String table, long before) {
        sql.append("SELECT %s FROM %s WHERE position < ?".formatted(columns, table));
        values.add(before);
    }

    /** The condition has one parameter. */
    public Listing where(String condition, @Nullable Object value) {
        if (value != null) {
            sql.append(" AND ").append(condition);
            values.add(value);
        }
        return this;
    }

    public Listing among(String column, @Nullable Collection<String> texts) {
        return where(column + " = ANY (?)", texts == null ? null : texts.toArray(String[]::new));
    }

    public Listing flag(String expression, @Nullable Boolean wanted) {
        if (wanted != null) {
            sql.append(wanted ? " AND " : " AND NOT ").append(expression);
        }
        return this;
    }

    public <T> List<T> newestFirst(JdbcClient jdbc, int limit, RowMapper<T> mapper) {
        return jdbc.sql(sql + " ORDER BY position DESC LIMIT ?")
                .params(values)
                .param(limit)
                .query(mapper)
                .list();
    }
}
