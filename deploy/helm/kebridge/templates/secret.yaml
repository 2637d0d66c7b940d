{{- if .Values.secrets }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "kebridge.metadata" . | nindent 2 }}
data:
  {{- range $key, $value := .Values.secrets }}
  {{- if not (kindIs "string" $value) }}
  {{- fail (printf "secrets.%s is not text, and YAML may have changed it; put it in quotes, or use --set-string" $key) }}
  {{- end }}
  {{ $key | quote }}: {{ $value | b64enc | quote }}
  {{- end }}
{{- end }}
