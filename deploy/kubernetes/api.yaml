apiVersion: apps/v1
kind: Deployment
metadata:
  name: gradewire-api
  labels: &labels
    app.kubernetes.io/name: gradewire
    app.kubernetes.io/component: api
spec:
  replicas: 2
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      # Otherwise a Service named gradewire-something sets GRADEWIRE_ variables of its own.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: *labels
      containers:
        - name: api
          image: gradewire
          args: [api]
          env:
            # The addresses whose X-Forwarded-For is believed. Narrow this to your ingress's, if you know them.
            - name: FORWARDED_ALLOW_IPS
              value: 10.0.0.0/8,100.64.0.0/10,172.16.0.0/12,192.168.0.0/16,fc00::/7,127.0.0.0/8
          envFrom:
            - configMapRef: {name: gradewire}
            - secretRef: {name: gradewire, optional: true}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          # Not /readyz, which fails while Redis is down. Writes need only Kafka, and must go on.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            periodSeconds: 5
          # Requests still arrive for a moment after the pod has left the Service.
          lifecycle:
            preStop:
              exec: {command: [sleep, "10"]}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gradewire-api
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: gradewire
      app.kubernetes.io/component: api
---
apiVersion: v1
kind: Service
metadata:
  name: gradewire-api
spec:
  selector:
    app.kubernetes.io/name: gradewire
    app.kubernetes.io/component: api
  ports:
    - {name: http, port: 8000, targetPort: http}
---
apiVersion: v1
kind: Service
metadata:
  name: gradewire-api-pods
spec:
  # One address for each API, for Prometheus to find by name.
  clusterIP: None
  selector:
    app.kubernetes.io/name: gradewire
    app.kubernetes.io/component: api
  ports:
    - {name: http, port: 8000, targetPort: http}
