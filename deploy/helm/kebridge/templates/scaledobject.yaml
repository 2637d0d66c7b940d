{{- if .Values.autoscaling.enabled }}
{{- $scaling := .Values.autoscaling }}
{{- $config := dict }}
{{- $pipelines := list }}
{{- if kindIs "map" .Values.config }}
{{- $config = .Values.config }}
{{- $pipelines = $config.pipelines | default list }}
{{- $unknown := $scaling.pipelines }}
{{- range $pipelines }}
{{- $unknown = omit $unknown (toString .name) }}
{{- end }}
{{- range $name, $_ := $unknown }}
{{- fail (printf "autoscaling.pipelines.%s is not among config.pipelines; correct the name" $name) }}
{{- end }}
{{- else }}
{{- range $name, $_ := $scaling.pipelines }}
{{- $pipelines = append $pipelines (dict "name" $name) }}
{{- end }}
{{- end }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "kebridge.metadata" . | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ include "kebridge.name" . }}
  minReplicaCount: {{ $scaling.minReplicas }}
  maxReplicaCount: {{ $scaling.maxReplicas }}
  triggers:
    {{- $groups := dict }}
    {{- range $pipelines | default (list dict) }}
    {{- $name := .name | default "" | toString }}
    {{- $source := merge dict (.sourceConfig | default dict) ($config.sourceConfig | default dict) }}
    {{- $trigger := dict
      "bootstrapServers" (get $source "bootstrap.servers" | default (get $source "metadata.broker.list") | join ",")
      "consumerGroup" (get $source "group.id")
      "lagThreshold" $scaling.lagThreshold
      "offsetResetPolicy" "earliest"
      "excludePersistentLag" true }}
    {{- range list $scaling.trigger (get $scaling.pipelines $name | default dict) }}
    {{- range $key, $value := . }}
    {{- $_ := set $trigger $key $value }}
    {{- end }}
    {{- end }}
    {{- range list "bootstrapServers" "consumerGroup" }}
    {{- if or (not (get $trigger .)) (contains "${" (get $trigger . | toString)) }}
    {{- fail (printf "autoscaling.%s.%s cannot be taken from config; set it" (empty $name | ternary "trigger" (print "pipelines." $name)) .) }}
    {{- end }}
    {{- end }}
    {{- $group := printf "%v/%v" $trigger.bootstrapServers $trigger.consumerGroup }}
    {{- with get $groups $group }}
    {{- fail (printf "the pipelines %s and %s scale on one group; set consumerGroup under autoscaling.pipelines, and not under autoscaling.trigger" . $name) }}
    {{- end }}
    {{- $_ := set $groups $group $name }}
    - type: kafka
      {{- with $name }}
      name: {{ . | quote }}
      {{- end }}
      metadata:
        {{- /* KEDA takes text only, and toString would write a million as 1e+06. */}}
        {{- range $key, $value := $trigger }}
        {{ $key }}: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
        {{- end }}
      {{- with $scaling.authenticationRef }}
      authenticationRef:
        name: {{ . | quote }}
      {{- end }}
    {{- end }}
{{- end }}
