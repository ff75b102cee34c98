{{- $monitoring := .Values.monitoring }}
{{- $metadata := merge (include "sayso.metadata" (list . "roles") | fromYaml) (dict "labels" $monitoring.labels) }}
{{- if $monitoring.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{ toJson $metadata }}
spec:
  selector:
    {{- include "sayso.roles" . | nindent 4 }}
  podMetricsEndpoints:
    - port: metrics
{{- end }}
{{- with $monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ toJson $metadata }}
spec:
  groups: {{ (fromYaml .).groups | required "monitoring.rules must be the text of a rule file. Use --set-file." | toJson }}
{{- end }}
