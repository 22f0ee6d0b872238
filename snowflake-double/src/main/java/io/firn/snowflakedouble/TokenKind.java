package io.firn.snowflakedouble;

import java.util.Optional;

/** A kind of token that stands for a user, named as the driver's authenticator is. */
public enum TokenKind {
    PROGRAMMATIC_ACCESS_TOKEN("PROGRAMMATIC_ACCESS_TOKEN", ""),
    OAUTH("OAUTH", ""),
    WORKLOAD_IDENTITY("WORKLOAD_IDENTITY_FEDERATION", "WIF.OIDC.");

    /** The value of {@code X-Snowflake-Authorization-Token-Type} in the REST APIs. */
    final String header;

    /** What precedes the token in a REST API's {@code Authorization} header. */
    final String prefix;

    TokenKind(String header, String prefix) {
        this.header = header;
        this.prefix = prefix;
    }

    void assign(Securable user, String token) {
        user.parameters.put(name(), token);
    }

    Optional<Securable> userOf(Account account, String token) {
        return account.root.children.stream()
                .filter(child -> child.kind.equals("USER") && token.equals(child.parameters.get(name())))
                .findAny();
    }
}
