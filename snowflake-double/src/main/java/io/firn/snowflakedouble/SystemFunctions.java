package io.firn.snowflakedouble;

import io.firn.snowflakedouble.Type.Kind;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.ZoneOffset;
import java.util.List;
import java.util.function.UnaryOperator;

/** Functions of the session and the account. They are evaluated once, while the statement is translated. */
final class SystemFunctions {
    private SystemFunctions() {}

    /** The translated call, or null if it is not of this family. */
    static Value call(Arguments a) {
        Run run = a.translator().run;
        Session session = run.session;
        Value now = Value.constant(run.started / 1_000_000 * 1_000_000, Type.LTZ);
        return switch (a.name()) {
            case "CURRENT_ACCOUNT", "CURRENT_ACCOUNT_NAME" -> text(Account.LOCATOR);
            case "CURRENT_ORGANIZATION_NAME" -> text("LOOPBACK");
            case "CURRENT_REGION" -> text("AWS_US_EAST_1");
            case "CURRENT_VERSION" -> text(Logins.SERVER_VERSION);
            case "CURRENT_ROLE" -> text(session.role.name);
            case "CURRENT_USER" -> text(session.user.name);
            case "CURRENT_DATABASE" -> text(Session.nameOf(session.database));
            case "CURRENT_SCHEMA" -> text(Session.nameOf(session.schema));
            case "CURRENT_WAREHOUSE" -> text(Session.nameOf(session.warehouse));
            case "CURRENT_SESSION" -> text(session.id);
            case "CURRENT_TRANSACTION" -> text(session.transaction == null ? null : session.transaction.id);
            case "LAST_QUERY_ID" -> text(a.count(0, 0).translator().run.session.lastQueryId);
            case "CURRENT_TIMESTAMP", "LOCALTIMESTAMP", "GETDATE" -> now;
            case "CURRENT_DATE" -> a.casts().cast(now, Type.DATE);
            case "CURRENT_TIME" -> a.casts().cast(now, Type.TIME);
            case "SYSDATE" -> new Value(now.sql(), Type.NTZ);
            case "IS_ROLE_IN_SESSION" -> {
                Securable role = run.account.root.child("ROLE", a.constant(0), null);
                yield Value.constant(role != null && run.viewpoint().plays(role), Type.BOOLEAN);
            }
            case "IS_DATABASE_ROLE_IN_SESSION" -> {
                // It takes the stored name within the session's database, so a qualified name gives FALSE.
                Securable role = run.viewpoint().find("DATABASE ROLE", Name.of(a.constant(0)));
                yield Value.constant(role != null && run.viewpoint().plays(role), Type.BOOLEAN);
            }
            case "GET_DDL" -> text(new Ddl(run.viewpoint()).of(a.count(2, 2).constant(0), a.constant(1)));
            case "SYSTEM$CATALOG_LINK_STATUS" ->
                effect(a, name -> LinkedDatabase.named(run, name).status());
            case "SYSTEM$GET_CATALOG_LINKED_DATABASE_CONFIG" ->
                effect(a, name -> LinkedDatabase.named(run, name).config());
            case "SYSTEM$ABORT_SESSION" -> effect(a, id -> abortSession(run, number(id)));
            case "SYSTEM$ABORT_TRANSACTION" -> effect(a, id -> abortTransaction(run, number(id)));
            case "SYSTEM$CANCEL_QUERY" -> effect(a, id -> cancelQuery(run, id));
            case "SYSTEM$CANCEL_ALL_QUERIES" -> effect(a, id -> cancelAll(run, number(id)));
            case "SYSTEM$WAIT" ->
                effect(a, seconds -> {
                    run.await(() -> false, Duration.ofSeconds(number(seconds)));
                    return "waited " + seconds + " seconds";
                });
            default -> null;
        };
    }

    private static Value effect(Arguments a, UnaryOperator<String> effect) {
        return text(
                a.translator().run.describeOnly
                        ? null
                        : effect.apply(a.count(1, 1).constant(0)));
    }

    private static String abortSession(Run run, long id) {
        if (run.fault(Fault.Effect.REFUSE_ABORT) != null) {
            throw SqlError.denied(new Securable("SESSION", String.valueOf(id), null, id));
        }
        Session victim = run.account.sessions.get(id);
        if (victim == null) {
            throw SqlError.compilation(2043, "02000", "Object does not exist, or operation cannot be performed.");
        }
        authorize(run, victim);
        victim.abort();
        return "session [" + id + "] terminated.";
    }

    private static String abortTransaction(Run run, long id) {
        Transaction victim = run.account.transactions.get(id);
        if (victim == null || !victim.isOpen()) {
            return "Could not abort txn: " + id;
        }
        authorize(run, victim.session);
        victim.session.requests.values().stream()
                .filter(other -> other.transactionId == id && other != run)
                .forEach(other -> other.fail(SqlError.canceled()));
        victim.finish(false);
        return "Aborted transaction id: " + id;
    }

    private static String cancelQuery(Run run, String id) {
        Run victim = run.account.runs.get(id);
        if (victim == null || victim.isFinished()) {
            return "Identified SQL statement is not currently executing.";
        }
        authorize(run, victim.session);
        victim.fail(SqlError.canceled());
        return "query [" + id + "] terminated.";
    }

    private static String cancelAll(Run run, long session) {
        List<Run> victims = run.account.runs.values().stream()
                .filter(other -> other.session.id == session && !other.isFinished() && other != run)
                .toList();
        victims.forEach(victim -> cancelQuery(run, victim.received.queryId()));
        return victims.size() + " cancelled.";
    }

    private static void authorize(Run run, Session victim) {
        if (victim.user != run.session.user && !run.session.role.name.equals("ACCOUNTADMIN")) {
            throw SqlError.denied(victim.user);
        }
    }

    private static long number(String text) {
        return new BigDecimal(Conversions.convert(String.valueOf(text), Kind.TEXT, Kind.NUMBER, ZoneOffset.UTC))
                .longValue();
    }

    private static Value text(Object text) {
        return Value.constant(text, Type.TEXT);
    }
}
