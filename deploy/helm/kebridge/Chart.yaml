apiVersion: v2
name: kebridge
description: Moves Kafka messages into Elasticsearch or OpenSearch
type: application
version: 0.2.0
kubeVersion: ">=1.27.0-0"
