# helm install orders deploy/helm/kebridge --values deploy/helm/values.example.yaml
image:
  repository: registry.example.com/kebridge
  tag: "0.2.0"

config:
  sourceConfig:
    bootstrap.servers: kafka.streaming.svc:9092
    group.id: orders-to-search
    topics: [orders]
  transformConfig:
    urgent:
      if: $.priority > 2
  sinkConfig:
    node: https://search.logging.svc:9200
    auth:
      username: kebridge
      password: ${file:/run/secrets/kebridge/password}
    defaultIndex: orders
    documentId: "{{ $.orderId }}"
    bulk:
      bufferBytes: 25165824

# kubectl create secret generic search-login --from-file=password
existingSecrets: [search-login]

serviceMonitor:
  enabled: true

autoscaling:
  enabled: true
  lagThreshold: 1000000
