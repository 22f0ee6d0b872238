package io.firn.e2e;

import static java.util.Objects.requireNonNull;

import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The values that belong to the servers of one test run, such as ports and log positions. A fixture has {@code ${name}} in
 * the place of each.
 */
final class UpgradePlaceholders {

    private record Value(String precededBy, String text, String followedBy) {}

    private static final Pattern PLACEHOLDER = Pattern.compile("\\$\\{([\\w.]+)}");
    private static final Pattern DIGEST = Pattern.compile("\\$\\{digest:([^}]+)}");

    private final Map<String, Value> values = new LinkedHashMap<>();

    /** A value that cannot be mistaken for another, wherever it stands. */
    void add(String name, String text) {
        values.put(name, new Value("", text, ""));
    }

    /** @param precededBy a regular expression for the text before the value, which tells it from an equal number */
    void addNumber(String name, String precededBy, String text) {
        values.put(name, new Value(precededBy, text, "\\b"));
    }

    void port(String server, int port) {
        addNumber(server + ".port", "port\\W+|127\\.0\\.0\\.1:", Integer.toString(port));
    }

    /** Puts placeholders in the place of values. */
    String insertInto(String text) {
        String result = text;
        for (Map.Entry<String, Value> entry : values.entrySet()) {
            Value value = entry.getValue();
            result = result.replaceAll(
                    "(%s)%s%s".formatted(value.precededBy(), Pattern.quote(value.text()), value.followedBy()),
                    "$1" + Matcher.quoteReplacement("${" + entry.getKey() + "}"));
        }
        return result;
    }

    /** Puts values in the place of placeholders, and then the digest of the text in the place of {@code ${digest:text}}. */
    String resolve(String text) {
        String resolved = PLACEHOLDER
                .matcher(text)
                .replaceAll(found -> Matcher.quoteReplacement(requireNonNull(values.get(found.group(1)), found.group())
                        .text()));
        return DIGEST.matcher(resolved).replaceAll(found -> digest(found.group(1)));
    }

    /** The digest that format 1 has in the name of a streaming channel, where it covers the id of the topic. */
    static String digest(String text) {
        return UUID.nameUUIDFromBytes(text.getBytes(StandardCharsets.UTF_8))
                .toString()
                .replace("-", "")
                .substring(0, 12)
                .toUpperCase(Locale.ROOT);
    }
}
