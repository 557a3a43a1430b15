# The whole stack on one machine, with every port on loopback: docker compose up --build
# Set GRADEWIRE_TOKEN first to allow writes over HTTP.

x-gradewire: &gradewire
  build: .
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 45s
  depends_on:
    kafka: {condition: service_healthy}
    redis: {condition: service_healthy}

x-servers: &servers
  GRADEWIRE_KAFKA: kafka:19092
  GRADEWIRE_REDIS: redis://redis:6379

services:
  worker:
    <<: *gradewire
    command: [worker]
    environment: *servers

  api:
    <<: *gradewire
    command: [api]
    environment:
      <<: *servers
      GRADEWIRE_TOKEN: ${GRADEWIRE_TOKEN:-}
      GRADEWIRE_PUBLIC_READS: ${GRADEWIRE_PUBLIC_READS:-true}
      # A proxy on the host reaches the API from Docker's own network, and says who its client is.
      FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-127.0.0.1,10.0.0.0/8,172.16.0.0/12,192.168.0.0/16}
    ports: ["127.0.0.1:8000:8000"]

  # Feeds the service from your own topic: docker compose --profile relay up. See docs/relay.md.
  relay:
    <<: *gradewire
    profiles: [relay]
    command: [relay, --from, "${RELAY_TOPIC:-site-games}", --map, /etc/gradewire/mapping.toml]
    environment:
      GRADEWIRE_KAFKA: kafka:19092
      GRADEWIRE_REGISTRY: ${GRADEWIRE_REGISTRY:-}
    volumes: ["./deploy/kubernetes/mapping.toml:/etc/gradewire/mapping.toml:ro"]

  kafka:
    # Kafka 4.3.0 to 4.4.0 can leave a transaction hanging when a broker restarts (KAFKA-20734).
    image: apache/kafka:4.2.2
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:19093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://:19093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # With no replica to recover from, only the disk can keep a result through a power cut.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "localhost:19092"]
      interval: 15s
      timeout: 15s
      start_period: 60s

  redis:
    image: redis:7.4-alpine
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 60s

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    depends_on: [prometheus]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/gradewire.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/datasources.yml:/etc/grafana/provisioning/datasources/gradewire.yml:ro
      - ./deploy/grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/gradewire.yml:ro
      - ./deploy/grafana/gradewire.json:/etc/grafana/dashboards/gradewire.json:ro
      - grafana:/var/lib/grafana

volumes:
  kafka:
  redis:
  prometheus:
  grafana:
