package io.firn.snowflakedouble;

import io.firn.snowflakedouble.Type.Kind;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The grammar of SHOW, and the filters and the cap that its listings share. */
final class Show {
    private static final int CAP = 10_000;

    private final Tokens in;

    Show(Tokens in) {
        this.in = in;
    }

    Command parse() {
        if (in.accept("GRANTS")) {
            return grants();
        }
        in.accept("TERSE");
        String subject = in.acceptAny(
                "PARAMETERS",
                "TRANSACTIONS",
                "FUTURE GRANTS",
                "OBJECTS",
                "PRIMARY KEYS",
                "UNIQUE KEYS",
                "IMPORTED KEYS",
                "EXPORTED KEYS");
        ObjectKind kind = subject == null ? ObjectKind.parsePlural(in) : null;
        Predicate<String> like = in.accept("LIKE") ? like(in.string()) : name -> true;
        Function<Run, Securable> scope = scope("PARAMETERS".equals(subject));
        if (kind != null || subject.equals("OBJECTS")) {
            return objects(kind, like, scope);
        }
        return command(run -> switch (subject) {
            case "PARAMETERS" -> Listings.parameters(scope.apply(run), like);
            case "TRANSACTIONS" ->
                Listings.transactions(
                        run.account.transactions.values().stream()
                                .filter(open -> open.isOpen()
                                        && (open.session.user == run.session.user
                                                || run.session.role.name.equals("ACCOUNTADMIN"))),
                        false);
            case "FUTURE GRANTS" -> Listings.futureGrants(scope.apply(run));
            default -> Keys.show(subject, run.viewpoint(), scope.apply(run));
        });
    }

    private Command grants() {
        if (in.expect("ON", "TO").equals("ON")) {
            ObjectKind kind = ObjectKind.parse(in);
            Name name = in.name();
            return command(run -> Listings.grants(
                    Stream.of(run.viewpoint().get(kind.namespace(), name)),
                    grantee -> true,
                    run.fault(Fault.Effect.QUALIFY_DATABASE_ROLES) != null));
        }
        String kind = in.expect("DATABASE ROLE", "ROLE", "USER", "SHARE");
        Name name = in.name();
        return command(
                run -> Listings.grants(run.account.root.tree(), run.viewpoint().get(kind, name)::equals, false));
    }

    private static Command command(Function<Run, Rows> listing) {
        return new Command(Command.Sort.SHOW, run -> {
            if (run.fault(Fault.Effect.CUT_OFF) != null) {
                throw overCap();
            }
            return listing.apply(run);
        });
    }

    private Function<Run, Securable> scope(boolean ofSession) {
        if (in.acceptAny("IN", "FOR") == null || in.accept("SESSION")) {
            return run -> ofSession
                    ? run.session.settings
                    : Stream.of(run.session.schema, run.session.database, run.account.root)
                            .filter(Objects::nonNull)
                            .findFirst()
                            .orElseThrow();
        }
        if (in.accept("ACCOUNT")) {
            return run -> run.account.root;
        }
        String kind = Objects.toString(in.acceptAny("DATABASE", "SCHEMA", "TABLE", "USER"), "SCHEMA");
        if (in.atEnd() || in.at("STARTS WITH") || in.at("LIMIT")) {
            return run ->
                    kind.equals("USER") ? run.session.user : run.viewpoint().current(kind);
        }
        Name name = in.name();
        return run -> {
            if (!kind.equals("TABLE") && run.viewpoint().find(kind, name) == null) {
                throw SqlError.compilation(2043, "02000", "Object does not exist, or operation cannot be performed.");
            }
            return run.viewpoint().get(kind, name);
        };
    }

    private Command objects(ObjectKind kind, Predicate<String> like, Function<Run, Securable> scope) {
        String prefix = in.accept("STARTS WITH") ? in.string() : "";
        Integer limit = in.accept("LIMIT") ? in.integer() : null;
        String from = limit != null && in.accept("FROM") ? in.string() : "";
        return new Command(Command.Sort.SHOW, run -> {
            if (limit != null && limit > CAP) {
                throw SqlError.invalid("page size \"" + limit + "\" must be at most " + CAP);
            }
            Viewpoint viewpoint = run.viewpoint();
            Securable container = scope.apply(run);
            if (kind != null && (kind.phrase().equals("SCHEMA") || kind.phrase().equals("DATABASE ROLE"))) {
                container = container.kind.equals("SCHEMA") ? container.parent : container;
            } else if (kind != null && Viewpoint.isTopLevel(kind.phrase())) {
                container = run.account.root;
            }
            List<Securable> found = container
                    .tree()
                    .filter(object -> kind == null ? object instanceof Table : kind.covers(object))
                    .filter(object -> viewpoint.sees(object) || (object.session == null && viewpoint.managesGrants()))
                    .filter(object ->
                            like.test(object.name) && object.name.startsWith(prefix) && object.name.compareTo(from) > 0)
                    .sorted(Comparator.comparing(
                            object -> String.join("\0", object.fullName().parts())))
                    .toList();
            Rows rows = Listings.objects(kind, found, viewpoint);
            if (run.fault(Fault.Effect.CUT_OFF) != null) {
                rows.cells().addAll(0, strangers(rows, prefix));
            }
            if (limit == null && rows.cells().size() > CAP) {
                throw overCap();
            }
            return new Rows(
                    rows.headings(),
                    rows.cells().stream().limit(limit == null ? CAP : limit).toList());
        });
    }

    /** One more row than the cap, about objects that do not exist. */
    private static List<List<String>> strangers(Rows rows, String prefix) {
        return IntStream.rangeClosed(0, CAP)
                .mapToObj(i -> rows.headings().stream()
                        .map(heading -> heading.type().kind() == Kind.TEXT ? prefix + "$OTHER_" + (CAP + i) : "0")
                        .toList())
                .toList();
    }

    private static SqlError overCap() {
        return new SqlError(
                90153,
                "22000",
                "The result set size exceeded the max number of rows(" + CAP
                        + ") supported for SHOW statements. Use LIMIT option to limit result set to a smaller number of rows.");
    }

    private static Predicate<String> like(String pattern) {
        String regex = Pattern.compile("\\\\?.", Pattern.DOTALL)
                .matcher(pattern)
                .replaceAll(match -> Matcher.quoteReplacement(
                        switch (match.group()) {
                            case "%" -> ".*";
                            case "_" -> ".";
                            default -> Pattern.quote(match.group().replaceFirst("^\\\\(?=.)", ""));
                        }));
        return Pattern.compile(regex, Pattern.CASE_INSENSITIVE | Pattern.UNICODE_CASE | Pattern.DOTALL)
                .asMatchPredicate();
    }
}
