# Two servers that share Postgres and Redis, on localhost:8000 and localhost:8001.
#
#   for name in ANTIPHON_SECRET_KEY ANTIPHON_BOOTSTRAP_KEY; do
#     echo "$name=$(openssl rand -hex 32)"
#   done >> .env
#   docker compose up --build
name: antiphon

x-server: &server
  build: .
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  environment:
    ANTIPHON_DATABASE_URL: postgresql://antiphon@/antiphon?host=/run/postgresql
    ANTIPHON_REDIS_URL: redis://redis:6379
    ANTIPHON_SECRET_KEY: ${ANTIPHON_SECRET_KEY:?put the output of `openssl rand -hex 32` in .env, and keep it}
    ANTIPHON_BOOTSTRAP_KEY: ${ANTIPHON_BOOTSTRAP_KEY:?put the output of `openssl rand -hex 32` in .env; it is your API key}
    # These are passed on only when they are set, in the shell or in .env.
    ANTIPHON_MODEL:
    ANTIPHON_PUBLIC_URL:
    ANTIPHON_ALLOWED_ORIGINS:
    ANTIPHON_OUTBOUND_ALLOW:
    ANTIPHON_PREVIOUS_SECRET_KEY:
    ANTIPHON_TRANSCRIPTION_MODEL:
    OPENAI_API_KEY:
    OPENAI_BASE_URL:
    ANTHROPIC_API_KEY:
    ANTHROPIC_BASE_URL:
    GEMINI_API_KEY:
  volumes: [postgres-socket:/run/postgresql, files:/data]  # both servers must reach every file
  networks: [default, bus]

services:
  server-1:
    <<: *server
    ports: ["127.0.0.1:8000:8000"]

  server-2:
    <<: *server
    ports: ["127.0.0.1:8001:8000"]

  # It has no network, and so needs no password: the servers reach it by a socket in a volume.
  postgres:
    image: postgres:18
    restart: unless-stopped
    network_mode: none
    shm_size: 256mb
    environment:
      POSTGRES_USER: antiphon
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes:
      - postgres-data:/var/lib/postgresql
      - postgres-socket:/var/run/postgresql
    healthcheck:
      # By TCP, which the image's temporary first-run server does not offer.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, antiphon]
      interval: 2s
      retries: 30

  # It carries signals and holds nothing, so it saves nothing.
  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --save, ""]
    networks: [bus]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

networks:
  bus: { internal: true }

volumes:
  files:
  postgres-data:
  postgres-socket:
