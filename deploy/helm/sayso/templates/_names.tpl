{{/* Takes (list $ component). A channel's name may hold what Kubernetes refuses, and a hash then keeps it apart. */}}
{{- define "sayso.name" -}}
{{- printf "%s-%s" (first .).Release.Name (last .) | include "sayso.dnsLabel" -}}
{{- end -}}

{{- define "sayso.dnsLabel" -}}
{{- $safe := regexReplaceAll "[^a-z0-9-]" (lower .) "-" | trunc 52 | trimAll "-" -}}
{{- if eq $safe . }}{{ . }}{{ else }}{{ trunc 43 $safe }}-{{ sha256sum . | trunc 8 }}{{ end -}}
{{- end -}}

{{- define "sayso.release" -}}
app.kubernetes.io/name: sayso
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* Takes (list $ component). */}}
{{- define "sayso.selector" -}}
{{ include "sayso.release" (first .) }}
app.kubernetes.io/component: {{ include "sayso.dnsLabel" (last .) }}
{{- end -}}

{{/* Selects the pods of every role, and not Redis's. */}}
{{- define "sayso.roles" -}}
matchLabels:
  {{- include "sayso.release" . | nindent 2 }}
matchExpressions:
  - {key: app.kubernetes.io/component, operator: NotIn, values: [redis]}
{{- end -}}

{{/* Takes (list $ component). */}}
{{- define "sayso.metadata" -}}
{{- $ := first . -}}
name: {{ include "sayso.name" . }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "sayso.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $.Release.Service }}
{{- end -}}
