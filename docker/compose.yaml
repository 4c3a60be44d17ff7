# corpusmill on Airflow with Celery workers: see docs/deployment.md.
# `make test-cluster` runs these services' commands, settings and health checks as processes.
name: corpusmill

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?run docker/make_secrets.py}
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run docker/make_secrets.py}

x-settings: &settings
  <<: *s3-keys
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"
  CORPUSMILL_RECIPES: /recipes
  CORPUSMILL_SCRATCH: /opt/airflow/scratch
  CORPUSMILL_SCRATCH_GB: ${CORPUSMILL_SCRATCH_GB:-20}
  AIRFLOW__API__BASE_URL: http://127.0.0.1:${UI_PORT:-8080}
  AIRFLOW__API__INSTANCE_NAME: corpusmill
  AIRFLOW__API__SECRET_KEY: ${API_SECRET_KEY:?run docker/make_secrets.py}
  AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?run docker/make_secrets.py}
  AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?run docker/make_secrets.py}@redis:6379/0
  # A task starts a process for each core, so a worker takes one at a time.
  AIRFLOW__CELERY__WORKER_CONCURRENCY: "1"
  # Redis hands out a task again after this long, though it still runs. Training may take days.
  AIRFLOW__CELERY_BROKER_TRANSPORT_OPTIONS__VISIBILITY_TIMEOUT: "1209600"
  AIRFLOW__CORE__AUTH_MANAGER: airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
  AIRFLOW__CORE__EXECUTOR: CeleryExecutor
  AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?run docker/make_secrets.py}
  AIRFLOW__CORE__LOAD_EXAMPLES: "false"
  AIRFLOW__CORE__PARALLELISM: "128"
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://airflow:${POSTGRES_PASSWORD:?run docker/make_secrets.py}@postgres:5432/airflow
  # A task's log outlives its worker.
  AIRFLOW__LOGGING__REMOTE_LOGGING: "true"
  AIRFLOW__LOGGING__REMOTE_BASE_LOG_FOLDER: s3://corpus/airflow-logs
  AIRFLOW__LOGGING__REMOTE_LOG_CONN_ID: task_logs
  AIRFLOW_CONN_TASK_LOGS: aws://

x-health: &health
  interval: 30s
  timeout: 30s
  retries: 5
  start_period: 2m
  start_interval: 5s

x-airflow: &airflow
  image: corpusmill
  pull_policy: never
  environment: *settings
  volumes:
    - type: bind
      source: ${RECIPES:-./recipes}
      target: /recipes
      read_only: true
      bind: {create_host_path: false}
  restart: unless-stopped
  depends_on:
    init: {condition: service_completed_successfully}

services:
  postgres:
    image: postgres:15.14-bookworm
    environment:
      POSTGRES_USER: airflow
      POSTGRES_DB: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run docker/make_secrets.py}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, airflow]
    restart: unless-stopped

  redis:
    image: redis:7.2.11-bookworm
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?run docker/make_secrets.py}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run docker/make_secrets.py}
    healthcheck:
      <<: *health
      test: [CMD, redis-cli, -e, -u, "redis://127.0.0.1:6379", ping]
    restart: unless-stopped

  s3:
    image: chrislusf/seaweedfs:4.18
    # Only the S3 port asks for a key, so SeaweedFS's other ports stay inside the container.
    command:
      - server
      - -s3
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
      - -master.telemetry=false
      - -master.volumePreallocate=false
      - -master.volumeSizeLimitMB=1024
    environment: *s3-keys
    volumes: ["s3:/data"]
    ports: ["127.0.0.1:${S3_PORT:-8333}:8333"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
    restart: unless-stopped

  init:
    <<: *airflow
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        EXTRAS: ${EXTRAS:-cluster,train,semantic}
    pull_policy: build
    command:
      - bash
      - -ec
      - |
        airflow db migrate
        airflow users create --username admin --password "$$ADMIN_PASSWORD" --role Admin \
          --firstname admin --lastname admin --email admin@example.com
        python -c 'import s3fs; s3fs.S3FileSystem().makedirs("corpus", exist_ok=True)'
    environment:
      <<: *settings
      ADMIN_PASSWORD: ${ADMIN_PASSWORD:?run docker/make_secrets.py}
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
      s3: {condition: service_healthy}

  api-server:
    <<: *airflow
    command: [airflow, api-server]
    ports: ["127.0.0.1:${UI_PORT:-8080}:8080"]
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/api/v2/version"]

  scheduler:
    <<: *airflow
    command: [airflow, scheduler]
    healthcheck:
      <<: *health
      test: [CMD, airflow, jobs, check, --local, --job-type, SchedulerJob]

  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]
    healthcheck:
      <<: *health
      test: [CMD, airflow, jobs, check, --local, --job-type, DagProcessorJob]

  triggerer:
    <<: *airflow
    command: [airflow, triggerer]
    healthcheck:
      <<: *health
      test: [CMD, airflow, jobs, check, --local, --job-type, TriggererJob]

  worker:
    <<: *airflow
    command: [airflow, celery, worker]
    deploy:
      replicas: ${WORKERS:-2}
    environment:
      <<: *settings
      # A stop signal goes to Celery alone, which lets its task finish.
      DUMB_INIT_SETSID: "0"
    stop_grace_period: 5m
    healthcheck:
      <<: *health
      test:
        - CMD-SHELL
        - celery --app airflow.providers.celery.executors.celery_executor.app inspect ping --timeout 10 --destination "celery@$$HOSTNAME"
    depends_on:
      api-server: {condition: service_healthy}

volumes:
  postgres:
  s3:
