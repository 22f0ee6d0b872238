package io.firn.snowflakedouble;

import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.http.urlconnection.UrlConnectionHttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;

/** The one S3 server behind every external stage. */
final class Buckets implements AutoCloseable {
    private final URI endpoint;
    private final S3Client client;

    Buckets(URI endpoint, String accessKey, String secretKey) {
        if (!Set.of("127.0.0.1", "localhost", "[::1]").contains(String.valueOf(endpoint.getHost()))) {
            throw new IllegalArgumentException("The S3 endpoint must be on loopback, but is " + endpoint);
        }
        this.endpoint = endpoint;
        this.client = S3Client.builder()
                .endpointOverride(endpoint)
                .region(Region.US_EAST_1)
                .forcePathStyle(true)
                // Not every S3 server reads chunks and trailing checksums.
                .serviceConfiguration(s3 -> s3.chunkedEncodingEnabled(false))
                .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
                .credentialsProvider(StaticCredentialsProvider.create(AwsBasicCredentials.create(accessKey, secretKey)))
                .httpClientBuilder(UrlConnectionHttpClient.builder())
                .build();
    }

    boolean isAt(String address) {
        return address.equals(endpoint.getAuthority()) || address.equals(endpoint.toString());
    }

    List<Stage.File> list(String bucket, String base, String prefix) {
        return call(() ->
                client
                        .listObjectsV2Paginator(
                                request -> request.bucket(bucket).prefix(base + prefix))
                        .contents()
                        .stream()
                        .filter(object -> !object.key().endsWith("/"))
                        .map(object -> new Stage.File(
                                object.key().substring(base.length()),
                                object.size(),
                                String.valueOf(object.eTag()).replace("\"", ""),
                                object.lastModified()))
                        .toList());
    }

    /** Returns the object's user metadata. */
    Map<String, String> download(String bucket, String key, Path copy) {
        return call(() -> client.getObject(request -> request.bucket(bucket).key(key), copy))
                .metadata();
    }

    void upload(String bucket, String key, Path file) {
        call(() -> client.putObject(request -> request.bucket(bucket).key(key), file));
    }

    void delete(String bucket, String key) {
        call(() -> client.deleteObject(request -> request.bucket(bucket).key(key)));
    }

    @Override
    public void close() {
        client.close();
    }

    private static <T> T call(Supplier<T> request) {
        try {
            return request.get();
        } catch (SdkException e) {
            throw new SqlError(91003, "22000", "Failure using stage area. Cause: [" + e.getMessage() + "]");
        }
    }
}
