# helm install search deploy/helm/kebridge --values deploy/helm/values.pipelines.yaml
image:
  repository: registry.example.com/kebridge
  tag: "0.2.0"

config:
  sourceConfig:
    bootstrap.servers: kafka.streaming.svc:9092
  transformConfig: {}
  sinkConfig:
    node: http://search.logging.svc:9200
  pipelines:
    - name: products
      sourceConfig: {group.id: products, topics: [db.products]}
      transformConfig:
        filters: [{type: debezium}]
      sinkConfig: {defaultIndex: products, documentId: key}
    - name: nginx
      sourceConfig: {bootstrap.servers: "kafka.logging.svc:9092", group.id: nginx, topics: [nginx], valueFormat: text}
      sinkConfig: {defaultIndex: nginx}

resources:
  requests: {memory: 512Mi}
  limits: {memory: 512Mi}

autoscaling:
  enabled: true
  pipelines:
    nginx: {lagThreshold: 1000000}
