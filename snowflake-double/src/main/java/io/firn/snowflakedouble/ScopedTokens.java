package io.firn.snowflakedouble;

import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** The key-pair JWTs and other tokens that the account host takes, and the scoped tokens that it gives for them. */
final class ScopedTokens {
    private static final long JWT_SECONDS = 3600;
    private static final long SCOPED_SECONDS = 600;
    private static final String ROLE = "session:role:";

    /** Who calls. */
    record Bearer(Securable user, Securable role, long expiry) {}

    private final Account account;
    private final Map<String, Bearer> issued = new HashMap<>();

    ScopedTokens(Account account) {
        this.account = account;
    }

    /** The caller of the account host. Without a token type, the token is taken for a key-pair JWT. */
    Bearer ofCredential(String type, String token) {
        if (type.isEmpty() || type.equals("KEYPAIR_JWT")) {
            return ofJwt(token);
        }
        return Stream.of(TokenKind.values())
                .filter(kind -> kind.header.equals(type) && token.startsWith(kind.prefix))
                .flatMap(kind -> kind.userOf(account, token.substring(kind.prefix.length())).stream())
                .map(user -> new Bearer(user, defaultRole(user), Long.MAX_VALUE))
                .findAny()
                .orElseThrow(() -> new SqlError(401, "390303", "Invalid OAuth access token."));
    }

    /** The holder of a user's private key, with the role of the claim {@code scp}, or else the user's default role. */
    private Bearer ofJwt(String jwt) {
        JsonNode claims;
        try {
            claims = Wire.JSON.readTree(Base64.getUrlDecoder().decode(jwt.split("\\.")[1]));
        } catch (RuntimeException e) {
            throw invalid();
        }
        String subject = claims.path("sub").asString("");
        long expiry = Math.min(claims.path("exp").asLong(0), claims.path("iat").asLong(0) + JWT_SECONDS);
        if (!subject.matches("[A-Z0-9_-]+\\.[^a-z]+")
                || !claims.path("iss").asString("").startsWith(subject + ".SHA256:")
                || expiry <= Instant.now().getEpochSecond()) {
            throw invalid();
        }
        Securable user = account.provide("USER", subject.substring(subject.indexOf('.') + 1));
        if (!Logins.holdsKey(user, jwt)) {
            throw invalid();
        }
        String scope = claims.path("scp").asString("");
        return new Bearer(
                user, scope.startsWith(ROLE) ? role(scope.substring(ROLE.length())) : defaultRole(user), expiry);
    }

    /** The scope is the ingest host, and may name a role too. */
    String issue(Bearer caller, String type, Map<String, String> form, String host) {
        String scope = form.getOrDefault("scope", "");
        String rest = scope.replace(host, "").strip();
        String grant = "urn:ietf:params:oauth:grant-type:" + (type.equals("OAUTH") ? "token-exchange" : "jwt-bearer");
        if (!grant.equals(form.get("grant_type"))
                || !List.of(scope.split(" ")).contains(host)
                || !(rest.isEmpty() || rest.startsWith(ROLE))) {
            throw new SqlError(400, "invalid_scope", "The grant type or the scope is not valid.");
        }
        Securable role = rest.isEmpty() ? caller.role() : role(rest.substring(ROLE.length()));
        long expiry = Instant.now().getEpochSecond() + SCOPED_SECONDS;
        String token = part("{\"alg\":\"none\"}") + "." + part("{\"exp\":" + expiry + "}") + "." + UUID.randomUUID();
        issued.put(token, new Bearer(caller.user(), role, expiry));
        return token;
    }

    Bearer ofScoped(String token) {
        Bearer bearer = issued.get(token);
        if (bearer == null || bearer.expiry() <= Instant.now().getEpochSecond()) {
            throw new SqlError(401, "390318", "The access token is invalid or has expired.");
        }
        return bearer;
    }

    void expireAll() {
        issued.clear();
    }

    private Securable defaultRole(Securable user) {
        return role(user.parameters.getOrDefault("DEFAULT_ROLE", "SYSADMIN"));
    }

    private Securable role(String name) {
        return account.provide("ROLE", Logins.stored(name));
    }

    private static String part(String json) {
        return Base64.getUrlEncoder().withoutPadding().encodeToString(json.getBytes(StandardCharsets.UTF_8));
    }

    private static SqlError invalid() {
        return new SqlError(401, "390144", "JWT token is invalid.");
    }
}
