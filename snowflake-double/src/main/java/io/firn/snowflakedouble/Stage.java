package io.firn.snowflakedouble;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.time.Instant;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import javax.crypto.Cipher;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** A stage: a folder of this machine, or a prefix in a bucket. */
final class Stage extends Securable {
    /** A file, by its path within the stage. */
    record File(String path, long size, String md5, Instant modified) {}

    String url = "";
    String endpoint;
    String integration;
    String encryption = "SNOWFLAKE_FULL";
    boolean hasCredentials;
    private String masterKey;

    private final Account account;
    private final Path folder;

    Stage(Account account, Account.Place place, long created) {
        super("STAGE", place.name(), place.container(), created);
        this.account = account;
        this.folder = account.directory.resolve("stage" + created);
    }

    static Stage create(Run run, Account.Place place, Options options) {
        Stage stage = new Stage(run.account, place, run.account.tick());
        stage.url = options.text("URL", "");
        stage.endpoint = options.text("ENDPOINT", null);
        stage.integration = options.text("STORAGE_INTEGRATION", null);
        stage.hasCredentials = options.nested("CREDENTIALS").has("AWS_KEY_ID");
        Options encryption = options.nested("ENCRYPTION");
        stage.masterKey = encryption.text("MASTER_KEY", null);
        stage.encryption = stage.masterKey == null
                ? encryption.choice("TYPE", "SNOWFLAKE_FULL", "SNOWFLAKE_SSE", "AWS_SSE_S3", "AWS_SSE_KMS", "NONE")
                : encryption.choice("TYPE", "AWS_CSE");
        options.nested("DIRECTORY");
        if (stage.isExternal()) {
            if (!stage.url.matches("s3(compat)?://[^/]+(/.*)?")) {
                throw SqlError.unsupported("stage URL " + stage.url);
            }
            if (stage.url.startsWith("s3compat") == (stage.endpoint == null)) {
                throw SqlError.invalid("ENDPOINT goes with an s3compat:// URL, and only with one.");
            }
            if (run.account.buckets == null || (stage.endpoint != null && !run.account.buckets.isAt(stage.endpoint))) {
                throw SqlError.invalid("Endpoint " + Objects.toString(stage.endpoint, "s3")
                        + " not allowed: the double reads only the one given to useS3.");
            }
        }
        if (stage.integration != null) {
            Integration.requireAllowed(run, stage.integration, stage.url);
        }
        // COPY must name its own format here, so that of the stage is never consulted.
        options.nested("FILE_FORMAT");
        options.applyTo(stage, run.viewpoint());
        return stage;
    }

    static SqlError notFound(String path) {
        return new SqlError(100112, "22000", "Remote file '" + path + "' was not found.");
    }

    boolean isExternal() {
        return !url.isEmpty();
    }

    /** The file's name as LIST and COPY show it. */
    String display(File file) {
        return (isExternal()
                        ? url.replaceAll("/?$", "") + "/"
                        : name.isEmpty() ? "" : name.toLowerCase(Locale.ROOT) + "/")
                + file.path();
    }

    List<File> list(String prefix) {
        if (isExternal()) {
            return account.buckets.list(bucket(), key(""), prefix);
        }
        return filesUnder(folder)
                .filter(path -> folder.relativize(path).toString().startsWith(prefix))
                .sorted()
                .map(this::describe)
                .flatMap(Optional::stream)
                .toList();
    }

    void fetch(File file, Path copy) {
        if (isExternal()) {
            Map<String, String> metadata = account.buckets.download(bucket(), key(file.path()), copy);
            if (masterKey != null) {
                decrypt(copy, metadata);
            }
        } else {
            try {
                Files.createLink(copy, folder.resolve(file.path()));
            } catch (IOException e) {
                throw notFound(file.path());
            }
        }
    }

    void store(String path, Path source) {
        if (isExternal()) {
            account.buckets.upload(bucket(), key(path), source);
        } else {
            int name = path.lastIndexOf('/') + 1;
            Path target = folderFor(path.substring(0, name)).resolve(path.substring(name));
            Disk.run(() -> Files.copy(source, target, StandardCopyOption.REPLACE_EXISTING));
        }
    }

    void delete(File file) {
        if (isExternal()) {
            account.buckets.delete(bucket(), key(file.path()));
        } else {
            Disk.delete(folder.resolve(file.path()));
        }
    }

    /** The folder into which the driver is to copy files for the path. */
    Path folderFor(String path) {
        Path target = folder.resolve(path.replaceAll("^/+", "")).normalize();
        if (isExternal() || !target.startsWith(folder)) {
            throw new SqlError(91003, "0A000", "GET and PUT commands are not supported with this stage or path.");
        }
        Disk.run(() -> Files.createDirectories(target));
        return target;
    }

    @Override
    void discard(Account owningAccount) {
        Disk.delete(folder);
    }

    /** Opens S3's client-side encryption envelope, in which the master key encrypts the key of the file. */
    private void decrypt(Path file, Map<String, String> metadata) {
        Base64.Decoder base64 = Base64.getDecoder();
        try {
            Cipher keys = Cipher.getInstance("AES/ECB/PKCS5Padding");
            keys.init(Cipher.DECRYPT_MODE, new SecretKeySpec(base64.decode(masterKey), "AES"));
            Cipher content = Cipher.getInstance("AES/CBC/PKCS5Padding");
            content.init(
                    Cipher.DECRYPT_MODE,
                    new SecretKeySpec(keys.doFinal(base64.decode(metadata.getOrDefault("x-amz-key", ""))), "AES"),
                    new IvParameterSpec(base64.decode(metadata.getOrDefault("x-amz-iv", ""))));
            Files.write(file, content.doFinal(Files.readAllBytes(file)));
        } catch (IOException | GeneralSecurityException | IllegalArgumentException e) {
            throw new SqlError(100089, "22000", "Failed to decrypt. Check file key and master key.");
        }
    }

    /** Unlike {@link Files#walk}, this does not mind that another session removes files meanwhile. */
    private static Stream<Path> filesUnder(Path path) {
        String[] names = path.toFile().list();
        return names == null
                ? Stream.of(path).filter(Files::isRegularFile)
                : Arrays.stream(names).map(path::resolve).flatMap(Stage::filesUnder);
    }

    private Optional<File> describe(Path path) {
        try {
            byte[] bytes = Files.readAllBytes(path);
            String md5 =
                    HexFormat.of().formatHex(MessageDigest.getInstance("MD5").digest(bytes));
            return Optional.of(new File(
                    folder.relativize(path).toString(),
                    bytes.length,
                    md5,
                    Files.getLastModifiedTime(path).toInstant()));
        } catch (NoSuchFileException e) {
            return Optional.empty();
        } catch (IOException | GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    private String bucket() {
        return url.split("/")[2];
    }

    String key(String path) {
        String base = url.replaceFirst("[^/]+//[^/]+/?", "");
        return (base.isEmpty() || base.endsWith("/") ? base : base + "/") + path;
    }
}
