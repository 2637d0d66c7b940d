{{- define "kebridge.name" -}}
{{- ternary .Release.Name (printf "%s-kebridge" .Release.Name) (contains "kebridge" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "kebridge.selector" -}}
app.kubernetes.io/name: kebridge
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "kebridge.labels" -}}
{{ include "kebridge.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{- define "kebridge.metadata" -}}
name: {{ include "kebridge.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "kebridge.labels" . | nindent 2 }}
{{- end }}

{{- /* Never through tpl: the config's own templates have the same braces. */}}
{{- define "kebridge.config" -}}
{{- $config := required "config is missing; pass --set-file config=config.json, or write it in your values" .Values.config }}
{{- if kindIs "string" $config }}{{ $config }}{{ else }}{{ toPrettyJson $config }}{{ end }}
{{- end }}
