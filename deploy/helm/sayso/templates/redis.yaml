{{- if .Values.redis.enabled }}
{{- $redis := .Values.redis }}
{{- $id := list . "redis" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "sayso.metadata" $id | nindent 2 }}
spec:
  selector:
    {{- include "sayso.selector" $id | nindent 4 }}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "sayso.metadata" $id | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ include "sayso.name" $id }}
  selector:
    matchLabels:
      {{- include "sayso.selector" $id | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "sayso.selector" $id | nindent 8 }}
    spec:
      {{- include "sayso.pod" (list . 999) | nindent 6 }}
      containers:
        - name: redis
          image: {{ quote $redis.image }}
          args: [
            redis-server, --port, "6379", --dir, /data, --aclfile, /run/secrets/redis/users.acl,
            --appendonly, "yes", --appendfsync, always,
            --maxmemory, {{ quote $redis.maxmemory }}, --maxmemory-policy, noeviction
          ]
          ports:
            - {name: redis, containerPort: 6379}
          livenessProbe:
            tcpSocket: {port: redis}
            periodSeconds: 10
            failureThreshold: 6
          readinessProbe:
            exec:
              command: [sh, -c, 'REDISCLI_AUTH=`cat /run/secrets/redis/password` redis-cli -p 6379 ping | grep -x PONG']
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson $redis.resources }}
          {{- include "sayso.confined" . | nindent 10 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: redis, mountPath: /run/secrets/redis, readOnly: true}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: {{ $redis.persistence.existingClaim | default (include "sayso.name" $id) | quote }}}
        - name: redis
          secret: {secretName: {{ quote $redis.existingSecret }}, defaultMode: 288} # 0440
{{- include "sayso.claim" (append $id $redis.persistence) }}
{{- end }}
