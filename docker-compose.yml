# cp .env.example .env, fill it in, then: docker compose up --detach --scale worker=3
name: goalq

x-environment: &environment
  GOALQ_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
  GOALQ_LOG_FORMAT: ${GOALQ_LOG_FORMAT:-json}

x-check: &check
  interval: 30s
  timeout: 20s
  start_period: 60s

x-goalq: &goalq
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    redis: {condition: service_healthy}

services:
  redis:
    image: redis:8-alpine
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?set it in .env}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    ports: ["127.0.0.1:${REDIS_PORT:-6379}:6379"]
    volumes: ["redis:/data"]
    restart: unless-stopped
    healthcheck:
      <<: *check
      interval: 5s
      # While it loads its data, Redis replies with an error and redis-cli still exits with 0.
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]

  worker:
    <<: *goalq
    command: [goalq, worker, --concurrency, "${WORKER_THREADS:-16}"]
    env_file: .env
    environment: *environment
    volumes: ["${APP_DIR:-./app}:/app:ro"]
    # Calls under way get this long to finish.
    stop_grace_period: ${DRAIN_PERIOD:-5m}
    healthcheck:
      <<: *check
      test: [CMD, goalq, ping]

  api:
    <<: *goalq
    command: [goalq, serve, --host, 0.0.0.0, --port, "8000"]
    env_file: .env
    environment:
      <<: *environment
      GOALQ_API_KEYS: ${GOALQ_API_KEYS:?set it in .env}
      GOALQ_FLOWER_URL: ${GOALQ_FLOWER_URL:-http://127.0.0.1:${FLOWER_PORT:-5555}}
    volumes: ["${APP_DIR:-./app}:/app:ro"]
    ports: ["127.0.0.1:${API_PORT:-8000}:8000"]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, &get "import sys, urllib.request as r; r.build_opener(r.ProxyHandler({})).open(sys.argv[1])", "http://127.0.0.1:8000/healthz"]

  # It gets no env_file, and so no model key.
  flower:
    <<: *goalq
    command: [goalq, flower, --host, 0.0.0.0, --port, "5555"]
    environment:
      <<: *environment
      GOALQ_FLOWER_PASSWORD: ${GOALQ_FLOWER_PASSWORD:?set it in .env}
    ports: ["127.0.0.1:${FLOWER_PORT:-5555}:5555"]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, *get, "http://127.0.0.1:5555/healthcheck"]

volumes:
  redis:
