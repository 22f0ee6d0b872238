package io.firn.source.mysql;

import io.firn.support.MySqlServer;
import org.junit.jupiter.api.Tag;

@Tag("mysql")
class MySqlDiscoveryTest extends DiscoverySuite {

    MySqlDiscoveryTest() {
        super(MySqlServer.mysql());
    }
}
