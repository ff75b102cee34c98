{{/* What every pod has. Takes (list $ uid). */}}
{{- define "sayso.pod" -}}
{{- $values := (first .).Values -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ last . }}
  runAsGroup: {{ last . }}
  fsGroup: {{ last . }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with $values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $key, $value := pick $values "nodeSelector" "tolerations" "priorityClassName" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "sayso.confined" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end -}}

{{/* Takes (list $ component persistence). The claim outlives the release. */}}
{{- define "sayso.claim" -}}
{{- $persistence := last . -}}
{{- if not $persistence.existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "sayso.metadata" (initial .) | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  {{- with $persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote $persistence.size }}}
{{- end }}
{{- end -}}

{{/*
One role. Takes a dict of root, component, args, replicas and resources, and optionally of env, ports,
secrets (a folder of /run/secrets, to a Secret's name) and persistence (which makes it one pod with a volume).
*/}}
{{- define "sayso.role" -}}
{{- $values := .root.Values -}}
{{- $id := list .root .component -}}
{{- $replicas := ternary 1 (int .replicas) (not (empty .persistence)) -}}
{{- $secrets := dict "fleet" $values.existingSecret -}}
{{- range $folder, $secret := .secrets }}{{ if $secret }}{{ $_ := set $secrets $folder $secret }}{{ end }}{{ end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "sayso.metadata" $id | nindent 2 }}
spec:
  replicas: {{ $replicas }}
  strategy:
    {{- if .persistence }}
    type: Recreate
    {{- else }}
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
  selector:
    matchLabels:
      {{- include "sayso.selector" $id | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "sayso.selector" $id | nindent 8 }}
      annotations:
        checksum/config: {{ include "sayso.config" .root | sha256sum | quote }}
        {{- with $values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "sayso.pod" (list .root 10001) | nindent 6 }}
      terminationGracePeriodSeconds: {{ int $values.terminationGracePeriodSeconds }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "sayso.selector" $id | nindent 14 }}
      containers:
        - name: sayso
          {{- $repository := required "Set image.repository to where you pushed deploy/Dockerfile's image." $values.image.repository }}
          image: {{ printf "%s:%s" $repository ($values.image.tag | default .root.Chart.AppVersion) | quote }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          args: {{ toJson .args }}
          env:
            - {name: SAYSO_REDIS__URL__FILE, value: /run/secrets/fleet/redis_url}
            - {name: SAYSO_SECRETS__KEY__FILE, value: /run/secrets/fleet/key}
            - {name: SAYSO_METRICS__LISTEN, value: "0.0.0.0:7465"}
            {{- range $name, $value := .env }}
            - {name: {{ $name }}, value: {{ quote $value }}}
            {{- end }}
            {{- range $values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 7465}
            {{- range $name, $port := .ports }}
            - {name: {{ $name }}, containerPort: {{ $port }}}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          # Not /readyz: a role rides out an outage of Redis or of a platform, and a restart would not help.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 6
            failureThreshold: 2
          resources: {{ toJson .resources }}
          {{- include "sayso.confined" . | nindent 10 }}
          volumeMounts:
            - {name: config, mountPath: /etc/sayso, readOnly: true}
            - {name: state, mountPath: /var/lib/sayso}
            - {name: tmp, mountPath: /tmp}
            {{- range $folder, $_ := $secrets }}
            - {name: {{ $folder }}, mountPath: /run/secrets/{{ $folder }}, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "sayso.name" (list .root "config") }}}
        - name: state
          {{- if .persistence }}
          persistentVolumeClaim: {claimName: {{ .persistence.existingClaim | default (include "sayso.name" $id) | quote }}}
          {{- else }}
          emptyDir: {sizeLimit: 64Mi}
          {{- end }}
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
        {{- range $folder, $secret := $secrets }}
        - name: {{ $folder }}
          secret: {secretName: {{ quote $secret }}, defaultMode: 288} # 0440
        {{- end }}
{{- with .persistence }}
{{- include "sayso.claim" (append $id .) }}
{{- end }}
{{- if gt $replicas 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "sayso.metadata" $id | nindent 2 }}
spec:
  maxUnavailable: 1
  # Or a platform's outage would keep a node from being drained.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "sayso.selector" $id | nindent 6 }}
{{- end }}
{{- end -}}
