# No image is published: build one with `make image`, and push it to your registry.
image:
  repository: kebridge
  tag: latest
  pullPolicy: IfNotPresent
imagePullSecrets: []

# More instances than partitions leaves some idle.
replicas: 1

# config.json, which is required: as YAML here, or as it is with --set-file config=config.json.
# A change restarts the pods one by one. It is kept in a ConfigMap, so put no secret in it.
config:

# Each key of these becomes a file, for "${file:/run/secrets/kebridge/KEY}". The bridge takes up
# a new value by itself. `secrets` makes a Secret, and `existingSecrets` names your own.
secrets: {}
existingSecrets: []

# For "${VAR}" in the config, and KEBRIDGE_LOG_LEVEL.
env: []
envFrom: []
# For schema files and the like.
extraVolumes: []
extraVolumeMounts: []

# Each pipeline has a buffer of its own; see "Sizing" in docs/operations.md.
resources:
  requests: {cpu: 250m, memory: 256Mi}
  limits: {memory: 256Mi}

# Keep it at least 23 seconds above sinkConfig.bulk.drainTimeout.
terminationGracePeriodSeconds: 30

port: 9464
livenessProbe: {periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 3}
readinessProbe: {periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 2}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

serviceAccount:
  # Such as eks.amazonaws.com/role-arn, for a login to MSK or Amazon OpenSearch.
  annotations: {}

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# Needs the Prometheus operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# Scales on the group's lag, or on that of the pipeline that is furthest behind. Needs KEDA.
autoscaling:
  enabled: false
  minReplicas: 1
  maxReplicas: 6
  # The lag that one instance is good for, in records.
  lagThreshold: 100000
  # Settings of KEDA's Kafka trigger. bootstrapServers and consumerGroup come from `config` when
  # that is YAML and has them written out.
  trigger: {}
  # The same for single pipelines, by name, as in {nginx: {lagThreshold: 1000000}}. Unless `config`
  # is YAML, list each pipeline here with its consumerGroup.
  pipelines: {}
  # The name of a TriggerAuthentication.
  authenticationRef: ""
