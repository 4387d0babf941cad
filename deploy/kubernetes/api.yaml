# The page and the API, apart from the workers, so that they stay up while those restart.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stream-miner-api
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: stream-miner
      app.kubernetes.io/component: api
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stream-miner
        app.kubernetes.io/component: api
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8470"
    spec:
      automountServiceAccountToken: false
      # They would set variables that begin with STREAM_MINER_, as settings do.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: stream-miner
              app.kubernetes.io/component: api
      volumes:
        - name: settings
          projected:
            defaultMode: 0440
            sources:
              - configMap: {name: stream-miner}
              - secret: {name: stream-miner}
        - name: kernels
          emptyDir: {sizeLimit: 256Mi}
      containers:
        - name: stream-miner
          image: stream-miner
          args: [run, --role=serve, --config=/etc/stream-miner/settings.toml]
          ports:
            - {name: http, containerPort: 8470}
          volumeMounts:
            - {name: settings, mountPath: /etc/stream-miner, readOnly: true}
            - {name: kernels, mountPath: /home/miner/.cache}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          # Once started, a pod answers from the last update that it read. On /readyz, an outage of Redis
          # would take every pod out of the service.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {cpu: "2", memory: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: stream-miner
spec:
  selector:
    app.kubernetes.io/name: stream-miner
    app.kubernetes.io/component: api
  ports:
    - {name: http, port: 8470, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stream-miner-api
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: stream-miner
      app.kubernetes.io/component: api
