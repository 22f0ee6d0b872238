{{/* What the values schema cannot say, or cannot explain. */}}
{{- define "firn.refusals" -}}
{{- if not .Values.database.url }}
{{- fail "database.url is required: pods share their locks through PostgreSQL, and an embedded database would give each its own. Write it as jdbc:postgresql://host:5432/database." }}
{{- end }}
{{- if regexMatch "(?i)[?&]password=|//[^/?]*@" .Values.database.url }}
{{- fail "database.url holds a login, which whoever can read the Deployment would see. Put it in the Secret that database.secret.name names." }}
{{- end }}
{{- if not (regexMatch "[?&]sslmode=|^jdbc:postgresql://(localhost|127(\\.[0-9]+){3}|\\[::1])(:[0-9]+)?/" .Values.database.url) }}
{{- fail "database.url has no sslmode, so its password and data could travel unverified or in plain text. Add sslmode=verify-full&sslrootcert= and the path of your provider's CA, as docs/deployment.md shows, or write out a weaker sslmode." }}
{{- end }}
{{- range list "database" "adminToken" "encryptionKey" }}
{{- if not (index $.Values .).secret.name }}
{{- fail (printf "%s.secret.name is required. Create the Secret first, as docs/deployment.md shows." .) }}
{{- end }}
{{- end }}

{{- if and (values .Values.oidc | compact) (not (and .Values.oidc.issuer .Values.oidc.audience)) }}
{{- fail "oidc needs both oidc.issuer and oidc.audience, so that a token made for another service is refused." }}
{{- end }}

{{- with .Values.warehouse }}
{{- if and .existingClaim (not .enabled) }}
{{- fail "warehouse.existingClaim has no effect without warehouse.enabled. Set that too, or leave the claim out." }}
{{- end }}
{{- if and .enabled (gt (int $.Values.replicaCount) 1) (ne .accessMode "ReadWriteMany") }}
{{- fail (printf "%d replicas cannot share a warehouse whose accessMode is %s. Use ReadWriteMany, keep the tables in S3, or set replicaCount to 1." (int $.Values.replicaCount) .accessMode) }}
{{- end }}
{{- if and .enabled .existingClaim }}
{{- /* Finds nothing without a cluster. */}}
{{- with lookup "v1" "PersistentVolumeClaim" $.Release.Namespace .existingClaim }}
{{- if not (has $.Values.warehouse.accessMode .spec.accessModes) }}
{{- fail (printf "The claim %s has the access modes %v, and warehouse.accessMode says %s. Several replicas need a ReadWriteMany claim." .metadata.name .spec.accessModes $.Values.warehouse.accessMode) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- range $own := include "firn.env" . | fromYamlArray }}
{{- range $.Values.extraEnv }}
{{- if eq .name $own.name }}
{{- fail (printf "extraEnv sets %s, which the chart sets itself. Use the chart's values instead: helm show values lists them." .name) }}
{{- end }}
{{- end }}
{{- end }}

{{- if and .Values.serviceAccount.annotations (not .Values.serviceAccount.create) }}
{{- fail "serviceAccount.annotations has no effect without serviceAccount.create. Annotate your own service account instead." }}
{{- end }}
{{- if and .Values.ingress.enabled (not .Values.ingress.hosts) }}
{{- fail "ingress.enabled needs at least one name in ingress.hosts." }}
{{- end }}
{{- if and .Values.ingress.enabled (not .Values.ingress.allowPlainHttp) }}
{{- $covered := list }}
{{- range .Values.ingress.tls }}
{{- /* An entry without hosts applies to all of them. */}}
{{- $covered = concat $covered (.hosts | default $.Values.ingress.hosts) }}
{{- end }}
{{- range .Values.ingress.hosts }}
{{- if not (or (has . $covered) (has (regexReplaceAll "^[^.]+" . "*") $covered)) }}
{{- fail (printf "ingress.tls does not cover %s, so tokens and passwords would travel in plain text. Add the host to ingress.tls, or set ingress.allowPlainHttp if TLS ends elsewhere." .) }}
{{- end }}
{{- end }}
{{- end }}
{{- if and (ne .Values.service.type "ClusterIP") (not .Values.service.allowPlainHttp) }}
{{- fail (printf "service.type %s would take tokens and passwords in plain text from outside the cluster. Use an ingress with TLS, or set service.allowPlainHttp if TLS ends elsewhere." .Values.service.type) }}
{{- end }}
{{- with .Values.networkPolicy }}
{{- if and .enabled $.Values.serviceMonitor.enabled (not .metricsFrom) }}
{{- fail "serviceMonitor.enabled needs networkPolicy.metricsFrom, or the policy would block the scrape. Name Prometheus's namespace or pods there." }}
{{- end }}
{{- if and (not .enabled) (or .apiFrom .metricsFrom) }}
{{- fail "networkPolicy.apiFrom and metricsFrom have no effect without networkPolicy.enabled. Set that too, or leave them out." }}
{{- end }}
{{- end }}
{{- if lt (sub .Values.terminationGracePeriodSeconds .Values.preStopDelaySeconds) 30 }}
{{- fail "terminationGracePeriodSeconds must exceed preStopDelaySeconds by 30, or a pod may be killed before it has handed its runs over." }}
{{- end }}
{{- end }}
