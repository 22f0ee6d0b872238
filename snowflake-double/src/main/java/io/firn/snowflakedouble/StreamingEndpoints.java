package io.firn.snowflakedouble;

import com.github.luben.zstd.ZstdInputStream;
import com.sun.net.httpserver.HttpExchange;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/** The REST API of Snowpipe Streaming. One address serves as the account host and as the ingest host. */
final class StreamingEndpoints {
    private static final int MOST_BYTES = 4_000_000;
    private static final String PIPE = "databases/([^/]+)/schemas/([^/]+)/pipes/([^/:]+)";
    private static final Pattern CHANNEL = Pattern.compile("/v2/streaming/" + PIPE + "/channels/([^/]+)");
    private static final Pattern ROWS = Pattern.compile("/v2/streaming/data/" + PIPE + "/channels/([^/]+)/rows");
    private static final Pattern STATUS = Pattern.compile("/v2/streaming/" + PIPE + ":bulk-channel-status");

    private final Account account;
    private final Streaming streaming;

    StreamingEndpoints(Account account, Streaming streaming) {
        this.account = account;
        this.streaming = streaming;
    }

    /** A reply that is lost closes the connection. */
    void serve(HttpExchange exchange) throws IOException {
        try (exchange) {
            byte[] body = exchange.getRequestBody().readAllBytes();
            int status = 200;
            Object reply;
            try {
                byte[] plain = decompress(exchange, body);
                reply = account.locked(() -> answer(exchange, plain));
            } catch (SqlError e) {
                status = e.code >= 400 && e.code < 600 ? e.code : 500;
                reply = Wire.JSON.createObjectNode().put("code", e.state).put("message", e.getMessage());
            }
            if (reply != null) {
                byte[] bytes = reply.toString().getBytes(StandardCharsets.UTF_8);
                exchange.getResponseHeaders()
                        .set("Content-Type", reply instanceof String ? "text/plain" : "application/json");
                exchange.sendResponseHeaders(status, bytes.length);
                exchange.getResponseBody().write(bytes);
            }
        }
    }

    private Object answer(HttpExchange exchange, byte[] body) {
        String method = exchange.getRequestMethod();
        String path = exchange.getRequestURI().getRawPath();
        String bearer = header(exchange, "Authorization").replaceFirst("^Bearer ", "");
        String host = "127.0.0.1:" + exchange.getLocalAddress().getPort();
        String type = header(exchange, "X-Snowflake-Authorization-Token-Type");
        if (method.equals("GET") && path.equals("/v2/streaming/hostname")) {
            return call(streaming.tokens.ofCredential(type, bearer), null, "HOSTNAME", run -> host);
        }
        if (method.equals("POST") && path.equals("/oauth/token")) {
            ScopedTokens.Bearer caller = streaming.tokens.ofCredential(type, bearer);
            Map<String, String> form = Endpoints.parameters(new String(body, StandardCharsets.UTF_8));
            return call(caller, null, "TOKEN", run -> streaming.tokens.issue(caller, type, form, host));
        }
        ScopedTokens.Bearer caller = streaming.tokens.ofScoped(bearer);
        Matcher parts = Stream.of(CHANNEL, ROWS, STATUS)
                .map(pattern -> pattern.matcher(path))
                .filter(Matcher::matches)
                .findFirst()
                .orElseThrow(() -> new SqlError(404, "NOT_FOUND", "There is no such endpoint."));
        Streaming.Address address = new Streaming.Address(part(parts, 1), part(parts, 2), part(parts, 3));
        String pipe = Logins.stored(address.pipe());
        String channel = parts.pattern() == STATUS ? "" : part(parts, 4).toUpperCase(Locale.ROOT);
        BiFunction<String, Function<Run, Object>, Object> calling =
                (verb, work) -> call(caller, address.database(), (verb + " " + pipe + " " + channel).strip(), work);
        if (parts.pattern() == STATUS && method.equals("POST")) {
            return calling.apply("STATUS", run -> streaming.statuses(run, address, json(body)));
        } else if (parts.pattern() == ROWS && method.equals("POST")) {
            if (!header(exchange, "Content-Type").equals("application/x-ndjson")) {
                throw new SqlError(415, "ERR_INVALID_REQUEST", "Rows must be application/x-ndjson.");
            }
            Map<String, String> query =
                    Endpoints.parameters(exchange.getRequestURI().getRawQuery());
            return calling.apply("APPEND", run -> streaming.append(run, address, channel, query, body));
        } else if (parts.pattern() == CHANNEL && method.equals("PUT")) {
            return calling.apply("OPEN", run -> streaming.open(run, address, channel, json(body)));
        } else if (parts.pattern() == CHANNEL && method.equals("DELETE")) {
            return calling.apply("CLOSE", run -> streaming.drop(run, address, channel, json(body)));
        }
        throw new SqlError(405, "METHOD_NOT_ALLOWED", "The endpoint does not take " + method + ".");
    }

    private Object call(ScopedTokens.Bearer caller, String database, String text, Function<Run, Object> work) {
        Run run = streaming.begin(caller.user(), caller.role(), database, text);
        Object reply = run.serve(() -> work.apply(run));
        return run.replyLost ? null : reply;
    }

    private static byte[] decompress(HttpExchange exchange, byte[] body) {
        if (body.length > MOST_BYTES) {
            throw new SqlError(413, "ERR_PAYLOAD_TOO_LARGE", "A request can have at most 4 MB.");
        }
        try (InputStream plain = switch (header(exchange, "Content-Encoding")) {
            case "" -> new ByteArrayInputStream(body);
            case "gzip" -> new GZIPInputStream(new ByteArrayInputStream(body));
            case "zstd" -> new ZstdInputStream(new ByteArrayInputStream(body));
            default -> throw new IOException("the encoding is unknown");
        }) {
            return plain.readAllBytes();
        } catch (IOException e) {
            throw new SqlError(400, "ERR_INVALID_REQUEST", "The body cannot be decompressed: " + e.getMessage());
        }
    }

    private static JsonNode json(byte[] body) {
        try {
            return Wire.JSON.readTree(body);
        } catch (JacksonException e) {
            throw new SqlError(400, "ERR_INVALID_REQUEST", "The body is not JSON.");
        }
    }

    private static String part(Matcher path, int group) {
        return URLDecoder.decode(path.group(group).replace("+", "%2B"), StandardCharsets.UTF_8);
    }

    private static String header(HttpExchange exchange, String name) {
        return Objects.toString(exchange.getRequestHeaders().getFirst(name), "");
    }
}
