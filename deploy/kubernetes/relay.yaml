apiVersion: apps/v1
kind: Deployment
metadata:
  name: gradewire-relay
  labels: &labels
    app.kubernetes.io/name: gradewire
    app.kubernetes.io/component: relay
spec:
  # One relay merges all the partitions by time. More would share them, and make more games late.
  replicas: 1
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
      containers:
        - name: relay
          image: gradewire
          args: [relay, --from, "$(RELAY_TOPIC)", --map, /etc/gradewire/mapping.toml]
          env:
            - name: RELAY_TOPIC
              valueFrom:
                configMapKeyRef: {name: gradewire-relay, key: topic}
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
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
            periodSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: mapping, mountPath: /etc/gradewire, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: mapping, configMap: {name: gradewire-relay}}
---
apiVersion: v1
kind: Service
metadata:
  name: gradewire-relay
spec:
  # One address for each relay, ready or not, for Prometheus to find by name.
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: gradewire
    app.kubernetes.io/component: relay
  ports:
    - {name: http, port: 8000, targetPort: http}
