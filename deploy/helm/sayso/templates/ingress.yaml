{{- $ingress := .Values.ingress }}
{{- if $ingress.enabled }}
{{- $host := required "Set ingress.host." $ingress.host }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "sayso.metadata" (list . "gateway") | nindent 2 }}
  annotations: {{ toJson $ingress.annotations }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $host }}]
      {{- with $ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          {{- range $name, $channel := .Values.channels }}
          {{- if $channel.callbacks }}
          - path: /channels/{{ $name }}
            pathType: Exact
            backend:
              service: {name: {{ include "sayso.name" (list $ (printf "channel-%s" $name)) }}, port: {name: callbacks}}
          {{- end }}
          {{- end }}
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "sayso.name" (list . "gateway") }}, port: {name: gateway}}
{{- end }}
