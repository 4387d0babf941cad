# Kafka, Redis and the daemon. Neither server asks for a password, so ports are published on loopback only.
name: stream-miner

services:
  kafka:
    image: apache/kafka:4.4.0
    env_file: stream_miner/local/broker.env
    environment:
      # A broker tells each client where to connect, and that differs for the host and for containers.
      KAFKA_LISTENERS: HOST://:9092,CLIENTS://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,CLIENTS://kafka:19092
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports:
      - 127.0.0.1:9092:9092
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      timeout: 15s
      start_period: 60s
    restart: unless-stopped

  redis:
    image: redis:8
    command: [redis-server, --appendonly, "yes", --save, "", --maxmemory-policy, noeviction]
    ports:
      - 127.0.0.1:6379:6379
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      timeout: 5s
      start_period: 60s
    restart: unless-stopped

  miner:
    build:
      context: .
      dockerfile: deploy/Dockerfile
    command: [run]
    environment:
      STREAM_MINER_KAFKA: kafka:19092
      STREAM_MINER_REDIS: redis://redis:6379
      # Taken from your shell. With one, the page and the API are at http://127.0.0.1:8470 too.
      STREAM_MINER_HTTP_TOKEN:
    ports:
      - 127.0.0.1:8470:8470
    volumes:
      - kernels:/home/miner/.cache
    depends_on:
      kafka:
        condition: service_healthy
      redis:
        condition: service_healthy
    stop_grace_period: 60s
    restart: unless-stopped

volumes:
  kafka:
  kernels:
  redis:
