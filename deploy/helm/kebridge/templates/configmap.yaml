apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "kebridge.metadata" . | nindent 2 }}
data:
  config.json: {{ include "kebridge.config" . | quote }}
