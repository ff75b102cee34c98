apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "sayso.metadata" (list . "config") | nindent 2 }}
data:
  {{- dict "config.toml" (include "sayso.config" . | trim | printf "%s\n") "policy.toml" .Values.policy | toYaml | nindent 2 }}
