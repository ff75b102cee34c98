{{- range $name, $channel := .Values.channels }}
{{- $worker := mergeOverwrite (deepCopy $.Values.worker) $channel }}
{{- $component := printf "channel-%s" $name }}
{{- include "sayso.role" (dict
  "root" $ "component" $component "args" (list "serve" "channel" $name)
  "replicas" $worker.replicas "resources" $worker.resources
  "persistence" (ternary $worker.persistence dict (eq (lower (trim $channel.settings.type)) "matrix"))
  "secrets" (dict "channel" $channel.existingSecret)
  "env" (dict "SAYSO_WEBHOOKS__LISTEN" (ternary "0.0.0.0:7464" "off" (eq $channel.callbacks true)))
  "ports" (ternary (dict "callbacks" 7464) dict (eq $channel.callbacks true))
) }}
{{- if $channel.callbacks }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "sayso.metadata" (list $ $component) | nindent 2 }}
spec:
  selector:
    {{- include "sayso.selector" (list $ $component) | nindent 4 }}
  ports:
    - {name: callbacks, port: 7464, targetPort: callbacks}
{{- end }}
{{- end }}
