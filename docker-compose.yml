# docker compose up -d --build, then open http://localhost:8080.
# Your token for making changes: docker compose exec flaketrail cat /data/tokens
name: flaketrail

services:
  postgres:
    image: postgres:17
    command: [postgres, -c, shared_buffers=256MB, -c, work_mem=32MB, -c, jit=off, -c, random_page_cost=1.1]
    # Postgres has no network and so needs no password: only the service shares its socket.
    network_mode: none
    environment:
      POSTGRES_USER: flaketrail
      POSTGRES_HOST_AUTH_METHOD: trust
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C
    volumes:
      - database:/var/lib/postgresql/data
      - socket:/var/run/postgresql
    shm_size: 256m
    healthcheck:
      # By TCP, since the image's first-start server answers on the socket and then stops.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=flaketrail]
      interval: 5s
      timeout: 5s
      retries: 24
    restart: unless-stopped

  flaketrail:
    build:
      context: .
      dockerfile: deploy/Dockerfile
    command: [serve, "--listen=0.0.0.0:8080", --token-file=/data/tokens, --create-token]
    environment:
      FLAKETRAIL_DATABASE_URL: postgres:///flaketrail?host=/var/run/postgresql&user=flaketrail
    env_file:
      # Further FLAKETRAIL_* settings, and credentials.
      - path: .env
        required: false
    ports:
      - ${PUBLISH:-127.0.0.1:8080}:8080
    volumes:
      - data:/data
      - socket:/var/run/postgresql
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    depends_on:
      postgres:
        condition: service_healthy
    healthcheck:
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:8080/readyz"]
      interval: 10s
      timeout: 5s
      start_period: 1m
    stop_grace_period: 1m
    restart: unless-stopped

volumes:
  database:
  data:
  socket:
