{{- if .Values.autoscaling.enabled }}
{{- $source := dict }}
{{- if kindIs "map" .Values.config }}
{{- $source = .Values.config.sourceConfig | default dict }}
{{- end }}
{{- $trigger := dict
  "bootstrapServers" (get $source "bootstrap.servers" | default (get $source "metadata.broker.list") | join ",")
  "consumerGroup" (get $source "group.id")
  "lagThreshold" .Values.autoscaling.lagThreshold
  "offsetResetPolicy" "earliest"
  "excludePersistentLag" true }}
{{- range $key, $value := .Values.autoscaling.trigger }}
{{- $_ := set $trigger $key $value }}
{{- end }}
{{- range list "bootstrapServers" "consumerGroup" }}
{{- if or (not (get $trigger .)) (contains "${" (get $trigger . | toString)) }}
{{- fail (printf "autoscaling.trigger.%s cannot be taken from config; set it" .) }}
{{- end }}
{{- end }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "kebridge.metadata" . | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ include "kebridge.name" . }}
  minReplicaCount: {{ .Values.autoscaling.minReplicas }}
  maxReplicaCount: {{ .Values.autoscaling.maxReplicas }}
  triggers:
    - type: kafka
      metadata:
        {{- /* KEDA takes text only, and toString would write a million as 1e+06. */}}
        {{- range $key, $value := $trigger }}
        {{ $key }}: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
        {{- end }}
      {{- with .Values.autoscaling.authenticationRef }}
      authenticationRef:
        name: {{ . | quote }}
      {{- end }}
{{- end }}
