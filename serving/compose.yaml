# docker compose -f serving/compose.yaml up
#
# For other models, set MODELS to the folder that holds them, and name them in models.config or in a
# copy at MODELS_CONFIG. Relative paths start from this file's folder.
name: gnmt

services:
  gnmt:
    image: tensorflow/serving:2.20.0
    platform: linux/amd64
    # The image's own entry point adds flags for a single model.
    entrypoint: [tensorflow_model_server]
    command:
      - --port=8500
      - --rest_api_port=8501
      - --model_config_file=/config/models.config
      - --monitoring_config_file=/config/monitoring.config
      - --enable_batching=true
      - --batching_parameters_file=/config/batching.config
      # For networks of up to 512 units; remove it for wider ones. Searches still use every core.
      - --tensorflow_intra_op_parallelism=1
      # A waiting request holds a thread, so the default of four a core would keep batches small.
      - --grpc_max_threads=256
      - --rest_api_num_threads=256
      # 10,000 rows can take longer than the default of 30 s.
      - --rest_api_timeout_in_ms=120000
    # The server has no authentication.
    ports:
      - 127.0.0.1:8500:8500
      - 127.0.0.1:8501:8501
    volumes:
      - type: bind
        source: ${MODELS:-../saved_models}
        target: /models
        read_only: true
        # Given a mistyped path, fail rather than wait for a model in a new, empty folder.
        bind: {create_host_path: false}
      - type: bind
        source: ${MODELS_CONFIG:-./models.config}
        target: /config/models.config
        read_only: true
        bind: {create_host_path: false}
      - ./batching.config:/config/batching.config:ro
      - ./monitoring.config:/config/monitoring.config:ro
    # The port opens once every model is loaded and warm. The image has no curl.
    healthcheck:
      test: [CMD, bash, -c, ": < /dev/tcp/127.0.0.1/8501"]
      interval: 10s
      start_period: 5m
    # The server does not handle SIGTERM, so as process 1 it would ignore it.
    init: true
    restart: unless-stopped
    user: "65534:65534"
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
