{{- $archiver := .Values.archiver -}}
{{- include "sayso.role" (dict
  "root" . "component" "archiver" "args" (list "serve" "archiver")
  "resources" $archiver.resources "persistence" $archiver.persistence
  "secrets" (dict "archiver" $archiver.existingSecret)
  "env" (dict
    "SAYSO_AUDIT__DIR" "/var/lib/sayso/audit"
    "SAYSO_AUDIT__SIGNING_KEY__FILE" "/run/secrets/archiver/signing_key"
  )
) }}
