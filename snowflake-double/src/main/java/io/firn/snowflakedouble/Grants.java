package io.firn.snowflakedouble;

import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;

/** GRANT and REVOKE. Membership of a role is kept as USAGE on that role. */
final class Grants {
    private static final List<String> ON_TABLES = List.of(
            "SELECT",
            "INSERT",
            "UPDATE",
            "DELETE",
            "TRUNCATE",
            "REFERENCES",
            "EVOLVE SCHEMA",
            "APPLYBUDGET",
            "SELECT ERROR TABLE");

    private static final List<String> ON_ICEBERG_TABLES =
            List.of("SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "APPLYBUDGET");

    private final Tokens in;

    Grants(Tokens in) {
        this.in = in;
    }

    Command parse(boolean granting) {
        boolean membership = in.at("ROLE") || in.at("DATABASE ROLE");
        List<String> privileges = membership ? List.of("USAGE") : in.list(this::privilege);
        String scope = membership ? "ON" : in.expect("ON ACCOUNT", "ON ALL", "ON FUTURE", "ON");
        boolean many = scope.equals("ON ALL") || scope.equals("ON FUTURE");
        ObjectKind kind = many ? ObjectKind.parsePlural(in) : scope.equals("ON") ? ObjectKind.parse(in) : null;
        String namespace =
                many ? in.expect("IN SCHEMA", "IN DATABASE").substring(3) : kind == null ? null : kind.namespace();
        Name name = kind == null ? null : in.name();
        in.expect(granting ? "TO" : "FROM");
        String granteeKind = Objects.toString(in.acceptAny("DATABASE ROLE", "ROLE", "USER", "SHARE"), "ROLE");
        Name granteeName = in.name();
        String suffix = Objects.toString(
                in.acceptAny(
                        "WITH GRANT OPTION", "COPY CURRENT GRANTS", "REVOKE CURRENT GRANTS", "CASCADE", "RESTRICT"),
                "");
        return Command.effect(granting ? Command.Sort.GRANT : Command.Sort.REVOKE, run -> {
            Viewpoint viewpoint = run.viewpoint();
            Securable named = name == null ? run.account.root : viewpoint.get(namespace, name);
            Securable grantee = viewpoint.get(granteeKind, granteeName);
            if (membership
                    && granting
                    && (named == grantee || new Viewpoint(run.session, named, null, null).plays(grantee))) {
                throw SqlError.invalid("Granting role " + named.name + " would create a cycle.");
            }
            boolean future = scope.equals("ON FUTURE");
            List<Securable> objects = scope.equals("ON ALL")
                    ? named.tree()
                            .filter(object -> object.specificKind().equals(kind.phrase()))
                            .toList()
                    : List.of(named);
            for (Securable object : objects) {
                String on = future ? kind.phrase() : object.specificKind();
                List<Securable.Grant> grants = future ? object.futureGrants : object.grants;
                for (String privilege : expand(privileges, on)) {
                    authorize(viewpoint, object, privilege);
                    if (privilege.equals("OWNERSHIP") && granting && !future) {
                        transfer(object, grantee, suffix);
                        continue;
                    }
                    Predicate<Securable.Grant> same = grant -> grant.privilege().equals(privilege)
                            && grant.grantee() == grantee
                            && (!future || grant.on().equals(on));
                    boolean option = suffix.equals("WITH GRANT OPTION")
                            || grants.stream().filter(same).anyMatch(Securable.Grant::option);
                    grants.removeIf(same);
                    if (granting) {
                        grants.add(new Securable.Grant(
                                privilege, on, grantee, option, run.session.role, run.account.tick()));
                    }
                }
            }
        });
    }

    /** Gives a new object its schema's future grants, or else its database's. */
    static void applyFuture(Securable object) {
        List<Securable.Grant> due = object.lineage()
                .map(level -> level.futureGrants.stream()
                        .filter(grant -> grant.on().equals(object.specificKind()))
                        .toList())
                .filter(grants -> !grants.isEmpty())
                .findFirst()
                .orElse(List.of());
        for (Securable.Grant grant : due) {
            if (grant.privilege().equals("OWNERSHIP")) {
                object.owner = grant.grantee();
            } else {
                object.grants.add(grant);
            }
        }
    }

    private String privilege() {
        StringBuilder words = new StringBuilder(in.word());
        while (!in.at("ON") && !in.at(",")) {
            words.append(' ').append(in.word());
        }
        return words.toString();
    }

    private static List<String> expand(List<String> privileges, String kind) {
        boolean ofTable = new ObjectKind(kind).namespace().equals("TABLE");
        List<String> onTable = kind.equals("ICEBERG TABLE") ? ON_ICEBERG_TABLES : ON_TABLES;
        if (privileges.get(0).matches("ALL( PRIVILEGES)?")) {
            return ofTable ? onTable : List.of("USAGE", "MODIFY", "MONITOR");
        }
        for (String privilege : privileges) {
            if (ofTable && !onTable.contains(privilege) && !privilege.equals("OWNERSHIP")) {
                throw SqlError.compilation(
                        3008, "42601", "Invalid object type '" + kind + "' for privilege '" + privilege + "'.");
            }
        }
        return privileges;
    }

    private static void authorize(Viewpoint viewpoint, Securable object, String privilege) {
        boolean delegated = object.grants.stream()
                .anyMatch(grant ->
                        grant.option() && grant.privilege().equals(privilege) && viewpoint.plays(grant.grantee()));
        boolean allowed = object.parent != null && object.parent.managedAccess
                ? viewpoint.owns(object.parent)
                : viewpoint.owns(object) || delegated;
        if (!allowed && !viewpoint.managesGrants()) {
            throw SqlError.denied(object);
        }
    }

    private static void transfer(Securable object, Securable owner, String suffix) {
        if (suffix.startsWith("REVOKE")) {
            object.grants.clear();
        }
        if (!object.grants.isEmpty() && !suffix.startsWith("COPY")) {
            throw new SqlError(
                    3036,
                    "23001",
                    "SQL execution error: Dependent grant of privilege '"
                            + object.grants.get(0).privilege() + "' on securable '" + object.fullName()
                            + "' exists. It must be revoked first.");
        }
        object.owner = owner;
    }
}
