# docker compose up --build --scale ray-worker=4
# The two secrets come from the environment or from .env: see docs/cluster.md.

x-service: &service
  build: .
  user: sweep
  init: true
  restart: unless-stopped

x-health: &health
  interval: 10s
  timeout: 10s
  retries: 12

x-ray-environment: &ray-environment
  RAY_AUTH_MODE: token
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it in .env, see docs/cluster.md}
  RAY_USAGE_STATS_ENABLED: "0"
  RAY_USAGE_STATS_REPORT_URL: http://127.0.0.1:9/ # `ray start` reports once even when disabled

services:
  postgres:
    image: postgres:15
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, see docs/cluster.md}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow]

  mlflow:
    <<: *service
    command:
      - mlflow
      - server
      - --backend-store-uri=postgresql://mlflow@postgres/mlflow
      - --artifacts-destination=artifacts
      - --host=0.0.0.0
      - --port=5000
      - --workers=2
      - --allowed-hosts=mlflow:5000,localhost,localhost:*,127.0.0.1,127.0.0.1:* # any tunnel's port
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env, see docs/cluster.md}
      MLFLOW_DISABLE_TELEMETRY: "true"
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
      MLFLOW_MODEL_CATALOG_URI: ""
    ports:
      - 127.0.0.1:5000:5000
    volumes:
      - artifacts:/home/sweep/artifacts
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5000/health')"]

  ray-head:
    <<: *service
    # The head runs each job's driver, and leaves the trials to the workers.
    command: [ray, start, --block, --head, --port=6379, --num-cpus=0, --dashboard-host=0.0.0.0]
    environment:
      <<: *ray-environment
      # Jobs write to the database in bulk, and put their files where the server looks for them.
      MLFLOW_TRACKING_URI: postgresql://mlflow@postgres/mlflow
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env, see docs/cluster.md}
      SR_ARTIFACTS: /home/sweep/artifacts
    shm_size: 2gb
    ports:
      - 127.0.0.1:8265:8265
    volumes:
      - results:/home/sweep/sr-sweep
      - artifacts:/home/sweep/artifacts
    depends_on:
      mlflow: {condition: service_healthy} # it makes the tables
    healthcheck:
      <<: *health
      test: [CMD, ray, job, list, --address=http://127.0.0.1:8265]

  ray-worker:
    <<: *service
    command: [ray, start, --block, --address=ray-head:6379, "--num-cpus=${WORKER_CPUS:-1}"]
    environment: *ray-environment
    shm_size: 2gb
    volumes:
      - kernels:/home/sweep/.cache
    depends_on:
      ray-head: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, ray, health-check, --address=ray-head:6379]

volumes:
  database:
  artifacts:
  results:
  kernels:
