# The targets and taps that UpgradeRecorder registers with the release of format 1. Most rely on that release's
# defaults. A tap whose id ends in the state of an attempt is killed in that state.
targets:
  lake:
    type: target-iceberg
    db_conn:
      warehouse: s3://upgrade-v1/lake
      <<: &s3
        aws_access_key_id: test-access-key
        aws_secret_access_key: test-secret-key
        s3_region_name: us-east-1
        s3_endpoint_url: http://127.0.0.1:${s3.port}
  dwh:
    type: target-snowflake
    db_conn:
      account: firn-test
      url: http://127.0.0.1:${snowflake.port}
      user: upgrade
      role: loader
      warehouse: loading
      dbname: upgrade_v1
      private_key: "${snowflake.private_key}"
      stage: public.parts
      s3_bucket: upgrade-v1
      s3_key_prefix: parts/
      <<: *s3

taps:
  shop:
    <<: &postgres
      type: tap-postgres
      db_conn: {host: 127.0.0.1, port: "${postgres.port}", dbname: upgrade_v1, user: postgres, password: test-superuser-password}
    target: lake
    schemas:
      - source_schema: shop
        tables:
          - &customers
            table_name: customers
            replication_method: LOG_BASED
            exclude_columns: [notes]
            transformations: [{column: email, type: HASH}]
          - &logins
            table_name: logins
            replication_method: INCREMENTAL
            replication_key: at
            transformations: [{column: phone, type: HASH-SKIP-FIRST-2}]
          - {table_name: countries}
          - {table_name: "*", replication_method: LOG_BASED, exclude_tables: [scratch]}
  log_prepared: &log
    <<: *postgres
    target: lake
    schemas: [{source_schema: shop, tables: [*customers]}]
  log_uploaded: *log
  log_staged: *log
  log_submitted: *log
  log_committed_submitted: *log
  log_published: *log
  first_load_staged: *log
  incremental_staging_created:
    <<: *postgres
    target: lake
    schemas: [{source_schema: shop, tables: [*logins]}]
  full_table_uploaded:
    <<: *postgres
    target: lake
    schemas: [{source_schema: shop, tables: [{<<: *customers, replication_method: FULL_TABLE}]}]
  refused:
    <<: *postgres
    target: lake
    on_unrepresentable: fail
    schemas: [{source_schema: lab, tables: [{table_name: readings}]}]
  infinite_cursor:
    <<: *postgres
    target: lake
    on_unrepresentable: adjust
    schemas: [{source_schema: lab, tables: [{table_name: permits, replication_method: INCREMENTAL, replication_key: until}]}]
  soft_delete: &soft_delete
    <<: *log
    target: dwh
    hard_delete: false
  soft_delete_uploaded: *soft_delete
  soft_delete_staged: *soft_delete
  converted:
    <<: *log
    target: dwh

  stock: &stock
    type: tap-mysql
    target: lake
    db_conn: {engine: mariadb, host: 127.0.0.1, port: "${mariadb.port}", dbname: upgrade_v1, user: root, password: test-root-password}
    schemas: [{source_schema: upgrade_v1, tables: [{table_name: items, replication_method: LOG_BASED}]}]
  stock_staged: *stock

  crm: &crm
    type: tap-singer
    target: lake
    schemas: [{source_schema: default, tables: [{table_name: deals, transformations: [{column: email, type: HASH}]}]}]
  crm_staged: *crm

  clicks: &clicks
    type: tap-kafka
    target: lake
    db_conn: {bootstrap_servers: "127.0.0.1:${kafka.port}", topic: upgrade_clicks}
  clicks_staged: *clicks
  carts: &carts
    type: tap-kafka
    target: lake
    db_conn: {bootstrap_servers: "127.0.0.1:${kafka.port}", topic: upgrade_carts, primary_keys: {cart_id: /cart_id}}
  carts_uploaded: *carts
  views: &views
    type: tap-kafka
    target: dwh
    db_conn: {bootstrap_servers: "127.0.0.1:${kafka.port}", topic: upgrade_views}
  views_channel_ahead: *views
