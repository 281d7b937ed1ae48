# Comordo behind a TLS proxy, on PostgreSQL and Redis. See ../deployment.md.
name: comordo

x-comordo: &comordo
  build: { context: ../.., dockerfile: docs/deploy/Dockerfile }
  init: true
  restart: unless-stopped
  environment:
    COMORDO_HOSTS: ${COMORDO_HOSTS:?Set it to the public host name}
    COMORDO_SECRET_KEY: ${COMORDO_SECRET_KEY:?Set it to a long random text}
    COMORDO_METRICS_TOKEN: ${COMORDO_METRICS_TOKEN:-}
    DATABASE_URL: postgres://comordo:${POSTGRES_PASSWORD:?Set it to random letters and digits}@postgres/comordo
    EMAIL_URL: ${EMAIL_URL:-}
    REDIS_URL: redis://redis/0
    STORAGE_URL: file:///shared
  volumes: [files:/shared]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

services:
  proxy:
    image: caddy:2
    command: caddy reverse-proxy --from ${COMORDO_HOSTS} --to web:8000
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    volumes: [certificates:/data]
    depends_on: [web]

  web:
    <<: *comordo
    command: web --host 0.0.0.0
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/healthz')"]
      start_period: 1m

  worker:
    <<: *comordo
    command: worker

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment: { POSTGRES_USER: comordo, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD}" }
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, comordo]
      interval: 3s
      retries: 20

  redis:
    image: redis:7
    command: [redis-server, --save, ""]
    restart: unless-stopped

volumes:
  certificates:
  database:
  files:
