package io.firn.target.snowflake;

/** Reads a table's policies for the guards and the publisher of one session. */
record PolicyReader(Session session, Catalog catalog) {}
