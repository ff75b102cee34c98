{{- include "sayso.role" (dict
  "root" . "component" "sweeper" "args" (list "serve" "sweeper")
  "replicas" .Values.sweeper.replicas "resources" .Values.sweeper.resources
) }}
