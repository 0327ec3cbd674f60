# This file has not been run with Docker. It has only passed `docker compose config`.
# It needs POSTGRES_PASSWORD, STEPGRAPH_ADMIN_KEY and STEPGRAPH_SECRET_KEY in the environment. Make each once with
# `openssl rand -hex 32`, and keep them. Then: docker compose up --build --scale worker=3
name: stepgraph

x-instance: &instance
  build:
    context: ../..
    dockerfile: examples/docker/Dockerfile
  environment:
    DATABASE_URL: postgres://stepgraph:${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}@postgres:5432/stepgraph
    STEPGRAPH_ADMIN_KEY: ${STEPGRAPH_ADMIN_KEY:?make one with openssl rand -hex 32}
    STEPGRAPH_SECRET_KEY: ${STEPGRAPH_SECRET_KEY:?make one with openssl rand -hex 32}
    STEPGRAPH_PUBLIC_URL: ${STEPGRAPH_PUBLIC_URL:-}
    STEPGRAPH_ALLOW_HOSTS: ${STEPGRAPH_ALLOW_HOSTS:-}
    STEPGRAPH_GRACE_MS: "30000"
  # Above STEPGRAPH_GRACE_MS, with time for the hand-over. Docker's own 10 seconds would cut calls off.
  stop_grace_period: 50s
  # Process 1 ignores a signal that it has no handler for, and the server has none until its database is open.
  init: true
  restart: unless-stopped
  depends_on:
    postgres:
      condition: service_healthy

services:
  postgres:
    image: postgres:17
    # Room for the API and eight workers.
    command: ["postgres", "-c", "max_connections=200"]
    environment:
      POSTGRES_USER: stepgraph
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that runs during the first setup answers on the socket.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "stepgraph"]
      interval: 2s
      retries: 30
    restart: unless-stopped

  api:
    <<: *instance
    command: ["serve", "--host", "0.0.0.0", "--role", "api"]
    ports:
      # For this machine only. Put a proxy with TLS in front: the key travels in a header.
      - 127.0.0.1:4000:4000

  worker:
    <<: *instance
    command: ["serve", "--role", "worker"]
    deploy:
      replicas: 2

volumes:
  database:
