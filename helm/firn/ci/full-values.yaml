# Every optional part.
replicaCount: 3
image: {repository: example/firn, tag: "1.0"}
imagePullSecrets: [{name: pull}]
database:
  url: jdbc:postgresql://postgres:5432/firn?sslmode=require
  secret: {name: firn-database, usernameKey: user, passwordKey: pass}
adminToken:
  secret: {name: firn-keys}
encryptionKey:
  secret: {name: firn-keys}
connectionSecrets: [shop, snowflake]
cors:
  allowedOrigins: ["https://a.example.com", "https://b.example.com"]
oidc:
  issuer: https://login.example.com
  audience: firn
  nameClaim: email
  roleClaim: groups
  viewers: [analysts, support]
  operators: [on-call]
  admins: [platform]
scratch: {size: 200Gi, storageClassName: fast}
warehouse: {enabled: true, storageClassName: shared}
serviceAccount:
  annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::123456789012:role/firn"}
service:
  port: 80
  annotations: {team: data}
ingress:
  enabled: true
  className: internal
  annotations: {team: data}
  hosts: [firn.example.com]
  tls: [{secretName: firn-tls, hosts: [firn.example.com]}]
networkPolicy:
  apiFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress}}}]
  metricsFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
serviceMonitor:
  enabled: true
  labels: {release: prometheus}
podAnnotations: {team: data}
podLabels: {team: data}
priorityClassName: batch
nodeSelector: {pool: data}
tolerations: [{key: data, operator: Exists}]
affinity:
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 1, preference: {matchExpressions: [{key: disk, operator: In, values: [ssd]}]}}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: topology.kubernetes.io/zone
    whenUnsatisfiable: ScheduleAnyway
    labelSelector: {matchLabels: {app.kubernetes.io/name: firn}}
extraEnv: [{name: FIRN_RETRIES, value: "6"}, {name: FIRN_SINGER_TAPS_DIR, value: /opt/taps}]
extraEnvFrom: [{secretRef: {name: firn-alerts}}]
extraInitContainers:
  - {name: taps, image: example/taps, command: [cp, -a, /taps/., /opt/taps], volumeMounts: [{name: taps, mountPath: /opt/taps}]}
extraVolumes: [{name: taps, emptyDir: {}}]
extraVolumeMounts: [{name: taps, mountPath: /opt/taps, readOnly: true}]
