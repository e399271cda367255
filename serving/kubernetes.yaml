# kubectl apply -k serving
#
# It needs a volume claim, gnmt-models, that holds en-fr/1 and that every node can read.
# compose.yaml gives the reasons for the flags that the two share.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gnmt
spec:
  # No replicas: each apply would undo the autoscaler's choice.
  selector:
    matchLabels: {app: gnmt}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    metadata:
      labels: {app: gnmt}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8501"
        prometheus.io/path: /metrics
    spec:
      nodeSelector: {kubernetes.io/arch: amd64}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: gnmt}
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      terminationGracePeriodSeconds: 185
      containers:
        - name: gnmt
          image: tensorflow/serving:2.20.0
          command: [tensorflow_model_server]
          args:
            - --port=8500
            - --rest_api_port=8501
            - --model_config_file=/config/models.config
            - --monitoring_config_file=/config/monitoring.config
            - --enable_batching=true
            - --batching_parameters_file=/config/batching.config
            - --tensorflow_intra_op_parallelism=1
            - --grpc_max_threads=256
            - --rest_api_num_threads=256
            - --rest_api_timeout_in_ms=120000
            # TensorFlow would count the node's cores, not the pod's.
            - --tensorflow_inter_op_parallelism=$(CORES)
            # gRPC clients keep a connection for ever. This makes them reconnect, so that they find
            # new pods and leave old ones; calls under way still finish.
            - --grpc_channel_arguments=grpc.max_connection_age_ms=30000
          env:
            - name: CORES
              valueFrom:
                resourceFieldRef: {resource: requests.cpu}
          ports:
            - {name: grpc, containerPort: 8500}
            - {name: http, containerPort: 8501}
          # Memory is for two versions, as one replaces the other. No CPU limit: CORES bounds the
          # searches, and throttling would only add latency.
          resources:
            requests: {cpu: 2, memory: 4Gi}
            limits: {memory: 4Gi}
          # /metadata is 404 unless a version can serve. The status URL is 200 even after a failed load.
          startupProbe:
            httpGet: {path: /v1/models/en-fr/metadata, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /v1/models/en-fr/metadata, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          # Probes share the requests' threads, so this outwaits the slowest request.
          livenessProbe:
            httpGet: {path: /v1/models/en-fr/metadata, port: http}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 6
          # The server cannot drain itself. Wait for connections to age out and requests to finish.
          lifecycle:
            preStop:
              exec: {command: [sleep, "180"]}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
            - {name: config, mountPath: /config, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: gnmt-models, readOnly: true}
        - name: config
          configMap: {name: gnmt-config}
        - name: tmp
          emptyDir: {sizeLimit: 64Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: gnmt
spec:
  selector: {app: gnmt}
  ports:
    - {name: grpc, port: 8500, targetPort: grpc, appProtocol: kubernetes.io/h2c}
    - {name: http, port: 8501, targetPort: http, appProtocol: http}
---
# The Service above balances connections, so all of a gRPC channel's calls reach one pod. To spread
# them, dial dns:///gnmt-pods:8500 with the round_robin policy.
apiVersion: v1
kind: Service
metadata:
  name: gnmt-pods
spec:
  clusterIP: None
  selector: {app: gnmt}
  ports:
    - {name: grpc, port: 8500, targetPort: grpc, appProtocol: kubernetes.io/h2c}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: gnmt
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: gnmt}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        # Low, since a new pod may take a minute to load and a full one shows little over 100%.
        target: {type: Utilization, averageUtilization: 60}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gnmt
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: gnmt}
