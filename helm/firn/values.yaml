# Required: database.url, and the names of the Secrets under database, adminToken and encryptionKey.
# The chart makes no Secret, so that none is kept in a release's history.

replicaCount: 2

image:
  # Build the Dockerfile, and push it where the cluster can pull it.
  repository: firn
  # By default the chart's appVersion.
  tag: ""
  # As in sha256:…. If it is set, the tag is not used.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

nameOverride: ""
fullnameOverride: ""

# The control database: PostgreSQL, reached directly and not through a transaction pooler.
database:
  # As in jdbc:postgresql://postgres:5432/firn?sslmode=verify-full&sslrootcert=/etc/firn/database/ca.pem, with the CA's
  # file in extraVolumes. Unless the host is loopback, the URL must have an sslmode.
  url: ""
  secret:
    name: ""
    usernameKey: username
    passwordKey: password

# The first bearer token, which may do everything.
adminToken:
  secret:
    name: ""
    key: admin-token

# 32 bytes in base64, which encrypt the secrets of taps and targets.
encryptionKey:
  secret:
    name: ""
    key: encryption-key
    # The Secret has this key only during a rotation: other encryption keys, with commas between them.
    fallbacksKey: fallback-encryption-keys

# Accepts the JWTs of an OpenID Connect issuer as bearer tokens. docs/security.md has the meanings and defaults.
oidc:
  issuer: ""
  audience: ""
  nameClaim: ""
  roleClaim: ""
  # The values of the role claim that give each role.
  viewers: []
  operators: []
  admins: []

# Names of Secrets whose keys a tap or target may use as ${secret:key}. A changed value needs no restart.
connectionSecrets: []

# How long a silent pod keeps its runs and tables.
leaseTimeout: 30s
# Runs that one pod executes at once.
maxRuns: 4

logging:
  # json or text
  format: json

cors:
  # Origins whose pages may call the API, as in https://dashboard.example.com
  allowedOrigins: []

# Each pod's own files: parts on their way to a target, and what a merge spills. They may be lost at any time.
scratch:
  size: 20Gi
  # With a class, each pod gets a volume of that class for its lifetime, in place of its node's disk.
  storageClassName: ""

# A shared volume for open Iceberg tables on disk; nothing to do with a Snowflake warehouse. Without it, a target-iceberg
# must keep its tables in S3.
warehouse:
  enabled: false
  # Only a single replica may use ReadWriteOnce or ReadWriteOncePod.
  accessMode: ReadWriteMany
  # A claim of your own, with that access mode. Without it the chart makes one, which outlives the release.
  existingClaim: ""
  size: 100Gi
  storageClassName: ""

serviceAccount:
  create: true
  name: ""
  # For a cloud role, as in eks.amazonaws.com/role-arn.
  annotations: {}

# The API and the status page.
service:
  type: ClusterIP
  port: 8080
  annotations: {}
  # Firn speaks plain HTTP, so a NodePort or LoadBalancer needs this. Set it if the load balancer ends TLS.
  allowPlainHttp: false

ingress:
  enabled: false
  className: ""
  annotations: {}
  # Host names. Firn serves from the root of each.
  hosts: []
  # Must cover every host.
  tls: []
  # Allows a host that tls does not cover. Set it if TLS ends elsewhere, as with a certificate named in an annotation.
  allowPlainHttp: false

# Who may connect to the pods. Each list has the form of a NetworkPolicy's "from".
networkPolicy:
  enabled: true
  # The API, which needs a token. Empty allows everyone.
  apiFrom: []
  # The metrics, which need no token and name every tap and table. Empty allows nobody.
  metricsFrom: []

# Metrics are on a port of their own, which neither the service nor the ingress exposes. Name the scraper in
# networkPolicy.metricsFrom.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# A first start migrates the database, while the other replicas wait for it.
startupProbe:
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 150
livenessProbe:
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  periodSeconds: 5
  timeoutSeconds: 5
  failureThreshold: 3

# A stopping pod serves this long, until the cluster has stopped sending it requests. It then hands its runs over.
preStopDelaySeconds: 5
terminationGracePeriodSeconds: 60

resources:
  requests:
    cpu: "1"
    memory: 2Gi
  limits:
    memory: 2Gi

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault
containerSecurityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities:
    drop: [ALL]

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
# By default replicas prefer different nodes.
affinity: {}
topologySpreadConstraints: []

# Any other variable of docs/configuration.md. One that the chart sets itself is refused.
extraEnv: []
# For example a Secret that holds the FIRN_ALERT_ variables.
extraEnvFrom: []
extraInitContainers: []
extraVolumes: []
extraVolumeMounts: []
