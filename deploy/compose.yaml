# Kafka, Flink and conro on one machine. Only Kafka and Flink's page are published, and only on loopback.
#   CONRO_WORKDIR=$PWD/w docker compose -f deploy/compose.yaml up --build
x-conro: &conro
  image: conro
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  volumes:
    - ${CONRO_WORKDIR:?name the workdir}:/workdir

x-flink: &flink
  image: flink:1.20-java17
  volumes:
    - flink:/tmp/shared
  depends_on: [volume]
  environment:
    FLINK_PROPERTIES: |
      jobmanager.rpc.address: jobmanager
      taskmanager.numberOfTaskSlots: 2
      state.checkpoints.dir: file:///tmp/shared/checkpoints
      state.savepoints.dir: file:///tmp/shared/savepoints

services:
  kafka:
    image: apache/kafka:4.1.0
    ports: ["127.0.0.1:9092:9092"]
    volumes:
      - kafka:/var/lib/kafka/data
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1

  volume:  # Flink does not run as root
    image: flink:1.20-java17
    entrypoint: [chown, "flink:flink", /tmp/shared]
    volumes:
      - flink:/tmp/shared

  jobmanager:
    <<: *flink
    command: jobmanager
    ports: ["127.0.0.1:8081:8081"]

  taskmanager:
    <<: *flink
    command: taskmanager

  workers:  # Flink reaches its Python workers on localhost
    <<: *conro
    command: [--worker_pool]
    network_mode: service:taskmanager

  job-server:
    image: apache/beam_flink1.20_job_server:2.79.0
    command: [--flink-master=jobmanager:8081, --job-host=job-server, --artifacts-dir=/tmp/shared/artifacts]
    volumes:
      - flink:/tmp/shared

  stream:
    <<: *conro
    depends_on: [kafka, jobmanager, workers, job-server]
    restart: on-failure:5  # until the others are up
    entrypoint: [conro, stream, --workdir=/workdir, --brokers=kafka:19092, --]
    command:
      - --runner=PortableRunner
      - --job_endpoint=job-server:8099
      - --artifact_endpoint=job-server:8098
      - --environment_type=EXTERNAL
      - --environment_config=localhost:50000
      - --parallelism=2

volumes:
  kafka:
  flink:
