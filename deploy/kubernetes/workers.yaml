# Both workers ingest. One mines, and the other stands by.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stream-miner-workers
spec:
  replicas: 2
  # A worker with other mining settings is refused while the old ones run.
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app.kubernetes.io/name: stream-miner
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stream-miner
        app.kubernetes.io/component: worker
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8470"
    spec:
      automountServiceAccountToken: false
      # They would set variables that begin with STREAM_MINER_, as settings do.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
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
              app.kubernetes.io/component: worker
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
          args: [run, --role=all, --config=/etc/stream-miner/settings.toml]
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
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          # Enough for a window of ten million baskets: see Sizing in docs/performance.md.
          resources:
            requests: {cpu: "1", memory: 3Gi}
            limits: {cpu: "4", memory: 3Gi}
          env:
            # The kernels would count the node's cores.
            - name: NUMBA_NUM_THREADS
              valueFrom:
                resourceFieldRef: {resource: limits.cpu}
