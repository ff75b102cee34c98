{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "sayso.metadata" (list . "roles") | nindent 2 }}
spec:
  podSelector:
    {{- include "sayso.roles" . | nindent 4 }}
  policyTypes: [Ingress]
  ingress:
    {{- range $port, $from := dict "7463" $policy.gatewayFrom "7464" $policy.callbacksFrom "7465" $policy.metricsFrom }}
    - ports: [{port: {{ $port }}}]
      {{- with $from }}
      from: {{ toJson . }}
      {{- end }}
    {{- end }}
{{- $redis := ternary (include "sayso.selector" (list . "redis") | fromYaml) $policy.redisPodLabels .Values.redis.enabled }}
{{- if $redis }}
---
# Whoever can write to Redis can approve.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "sayso.metadata" (list . "redis") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ toJson $redis }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            {{- include "sayso.roles" . | nindent 12 }}
        - podSelector:
            matchLabels: {{ toJson $redis }}
{{- end }}
{{- end }}
