{{/* One TOML value. Helm's toToml can write a whole number, such as a chat's id, as a float. JSON does not. */}}
{{- define "sayso.toml" -}}
{{- if kindIs "map" . -}}
{{- $pairs := list -}}
{{- range $key, $value := . -}}
{{- $pairs = append $pairs (printf "%s = %s" (toJson $key) (include "sayso.toml" $value)) -}}
{{- end -}}
{ {{ join ", " $pairs }} }
{{- else -}}
{{ toJson . }}
{{- end -}}
{{- end -}}

{{- define "sayso.config" -}}
{{- $tables := deepCopy .Values.config -}}
{{- range $name, $channel := .Values.channels -}}
{{- $table := deepCopy $channel.settings -}}
{{- range $channel.secretKeys -}}
{{- $_ := set $table . (dict "file" (printf "/run/secrets/channel/%s" .)) -}}
{{- end -}}
{{- $_ := set $tables (printf "channels.%s" (toJson $name)) $table -}}
{{- end -}}
{{- range $name, $table := $tables }}
[{{ $name }}]
{{- range $key, $value := $table }}
{{ toJson $key }} = {{ include "sayso.toml" $value }}
{{- end }}
{{ end -}}
{{- end -}}
