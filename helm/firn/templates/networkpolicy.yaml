{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "firn.metadata" (dict "root" .) }}
spec:
  podSelector:
    matchLabels:
      {{- include "firn.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8080, protocol: TCP}]
      {{- with .Values.networkPolicy.apiFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- /* A rule with an empty "from" would allow everyone. The probes need no rule, since a pod's node is always allowed. */}}
    {{- with .Values.networkPolicy.metricsFrom }}
    - ports: [{port: 8081, protocol: TCP}]
      from:
        {{- toYaml . | nindent 8 }}
    {{- end }}
{{- end }}
