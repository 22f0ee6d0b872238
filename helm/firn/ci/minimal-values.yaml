# The least that an installation needs.
database:
  url: jdbc:postgresql://postgres:5432/firn?sslmode=require
  secret: {name: firn-database}
adminToken:
  secret: {name: firn-keys}
encryptionKey:
  secret: {name: firn-keys}
