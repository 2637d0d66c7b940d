# Kafka, Elasticsearch, Kibana and kebridge on one machine, to try things out. Nothing here asks
# for a password, so the ports are open on loopback only.
#
#   docker compose -f deploy/compose.yaml up --build --detach
#   curl 'localhost:9200/events/_search?q=declined'
#   echo '{"hello":"world"}' | docker compose -f deploy/compose.yaml exec -T kafka \
#     /opt/kafka/bin/kafka-console-producer.sh --bootstrap-server kafka:19092 --topic events
#   curl 'localhost:9200/events/_search?q=world'
#   docker compose -f deploy/compose.yaml exec kebridge kebridge status
name: kebridge

services:
  kafka:
    image: apache/kafka:4.4.0
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0

  create-topic:
    image: apache/kafka:4.4.0
    depends_on: [kafka]
    restart: on-failure
    command: >-
      /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092
      --create --if-not-exists --topic events --partitions 6

  samples:
    image: apache/kafka:4.4.0
    depends_on:
      create-topic:
        condition: service_completed_successfully
    volumes: ["./events.jsonl:/events.jsonl:ro"]
    command:
      - sh
      - -c
      - /opt/kafka/bin/kafka-console-producer.sh --bootstrap-server kafka:19092 --topic events </events.jsonl

  elasticsearch:
    image: elasticsearch:8.19.7
    ports: ["127.0.0.1:9200:9200"]
    environment:
      discovery.type: single-node
      xpack.security.enabled: "false"
      ES_JAVA_OPTS: -Xms1g -Xmx1g

  kibana:
    image: kibana:8.19.7
    ports: ["127.0.0.1:5601:5601"]
    depends_on: [elasticsearch]
    environment:
      ELASTICSEARCH_HOSTS: http://elasticsearch:9200

  kebridge:
    build: ..
    depends_on:
      create-topic:
        condition: service_completed_successfully
      # No health check: kebridge waits for the engine by itself.
      elasticsearch:
        condition: service_started
    volumes: ["./compose.config.json:/etc/kebridge/config.json:ro"]
    ports: ["127.0.0.1:9464:9464"]
    restart: unless-stopped
    mem_limit: 256m
    stop_grace_period: 45s
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
